# @package _global_
budget:
  default:
    steps: 4
    epochs: null
  rounds: 2

data:
  size: 32

model:
  network:
    name: test_resnet
    pretrained: false
  batch_size: 12
  learning_rate: 0.005
