# @package _global_
budget:
  default:
    steps: 2000
  rounds: 4

data:
  tile: 96
  patch: 64

generator:
  width: 32

model:
  discriminator:
    width: 24
  batch_size: 8
  learning_rate: 0.001

extractor:
  name: resnet18.a1_in1k
  size: 128

callbacks:
  fid_kid:
    count: 400
