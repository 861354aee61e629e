# @package _global_
study:
  synthetic_tiles: 22000
  test_tiles: 2227
