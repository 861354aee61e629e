# @package _global_
budget:
  default:
    steps: 4
    epochs: null
  rounds: 2

data:
  size: 32

generator:
  widths: [32, 32]
  blocks: 1
  dropout: 0.0

model:
  encoder:
    name: test_resnet
    pretrained: false
  classifier:
    width: 8
  batch_size: 12
  learning_rate: 0.005
  sample_steps: 6

extractor:
  name: random
  size: 32

callbacks:
  samples:
    columns: 6
  traversal:
    steps: 3
    count: 16
  recognition:
    per_class: 8
    per_class_during_training: 4
  fid_kid:
    count: 24
  neighbours:
    count: 12
