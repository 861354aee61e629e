# @package _global_
budget:
  default:
    steps: 4
  rounds: 2

data:
  tile: 96
  patch: 32

generator:
  width: 8

model:
  discriminator:
    width: 8
  batch_size: 4
  learning_rate: 0.001

extractor:
  name: random
  size: 32

callbacks:
  fid_kid:
    count: 12
