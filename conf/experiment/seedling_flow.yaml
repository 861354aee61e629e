# @package _global_
defaults:
  - override /data: seedlings
  - override /generator: flow
  - override /callbacks: seedling_generator
  - override /procedure: seedling_flow

data:
  grasses: ${is_null:${judge}} # every class, unless the paper's judge is to score it
