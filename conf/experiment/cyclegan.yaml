# @package _global_
defaults:
  - override /data: root_textures
  - override /generator: model1
  - override /callbacks: root_generator
  - override /procedure: cyclegan
