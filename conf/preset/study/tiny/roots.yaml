# @package _global_
study:
  synthetic_tiles: 24
  test_tiles: 8
