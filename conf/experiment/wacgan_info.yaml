# @package _global_
defaults:
  - override /data: seedlings
  - override /generator: wacgan
  - override /callbacks: seedling_generator
  - override /procedure: wacgan_info

data:
  grasses: false # as in the paper
