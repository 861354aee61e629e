# @package _global_
defaults:
  - wacgan_info

model:
  info_codes: 0
