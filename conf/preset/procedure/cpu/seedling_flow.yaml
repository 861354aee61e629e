# @package _global_
budget:
  default:
    steps: 3500
    epochs: 100
  rounds: 2

data:
  size: 96

generator:
  widths: [64, 96, 128]
  blocks: 1
  patch: 6
  dropout: 0.0

model:
  classifier:
    width: 16
  batch_size: 32
  learning_rate: 0.003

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
