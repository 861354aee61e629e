# @package _global_
study:
  synthetic_tiles: 2000
  test_tiles: 200
