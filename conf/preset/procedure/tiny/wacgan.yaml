# @package _global_
defaults:
  - tiny/wacgan_info
