# @package _global_
budget:
  default:
    steps: 3000
    epochs: null
  rounds: 4

data:
  tile: 96
  rooted_share: 0.7

model:
  network:
    encoder: resnet18.a1_in1k
    widths: [48, 24]
    batch_norm: true
  batch_size: 8
  frozen_batch_size: 8
  frozen_share: 0.02
  optimizer: muon
  learning_rate: 0.003
  dice_weight: 1
