# @package _global_
defaults:
  - override /data: seedling_photos
  - override /callbacks: judge
  - override /procedure: seedling_classifier
