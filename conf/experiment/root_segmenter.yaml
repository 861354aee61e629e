# @package _global_
defaults:
  - override /data: root_mixture
  - override /callbacks: root_segmenter
  - override /procedure: root_segmenter
