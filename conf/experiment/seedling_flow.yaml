# @package _global_
defaults:
  - override /data: seedlings
  - override /generator: flow
  - override /callbacks: seedling_generator
  - override /procedure: seedling_flow
