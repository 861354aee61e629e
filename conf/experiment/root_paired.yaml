# @package _global_
defaults:
  - override /data: root_textures
  - override /generator: paired
  - override /callbacks: root_generator
  - override /procedure: root_paired
