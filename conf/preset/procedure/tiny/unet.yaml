# @package _global_
budget:
  default:
    steps: 4
    epochs: null
  rounds: 2

data:
  tile: 96
  rooted_share: 0.7

model:
  network:
    encoder: test_resnet
    pretrained: false
    widths: [16, 16]
    batch_norm: true
  learning_rate: 0.005
  dice_weight: 1
