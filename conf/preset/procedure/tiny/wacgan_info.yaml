# @package _global_
budget:
  default:
    steps: 4
  rounds: 2

data:
  size: 32

generator:
  width: 4

model:
  discriminator:
    width: 4
  batch_size: 6
  critic_steps: 2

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
