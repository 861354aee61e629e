# @package _global_
defaults:
  - override /data: root_tiles
  - override /callbacks: segmenter
  - override /procedure: unet
