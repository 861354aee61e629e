# @package _global_
defaults:
  - override /data: seedlings
  - override /callbacks: judge
  - override /procedure: judge

data:
  grasses: false # as in the paper
