# @package _global_
budget:
  default:
    steps: 6000
  rounds: 4

data:
  size: 48
  balanced: true

generator:
  width: 24

model:
  discriminator:
    dropout: 0.0
  batch_size: 32
  critic_steps: 1
  optimizer: muon
  averaged: true
  learning_rate: 0.006
  critic_learning_rate: 0.006
  decay: true
  fake_class_weight: 0.0

extractor:
  name: resnet18.a1_in1k
  size: 128

callbacks:
  samples:
    columns: 12
  traversal:
    steps: 7
    count: 256
  recognition:
    per_class: 128
    per_class_during_training: 28
  fid_kid:
    count: 576
  neighbours:
    count: 252
