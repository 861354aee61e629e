# @package _global_
defaults:
  - wacgan_info
  - override /procedure: wacgan
