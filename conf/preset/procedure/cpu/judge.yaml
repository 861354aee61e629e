# @package _global_
budget:
  default:
    steps: 600
    epochs: null
  rounds: 4

data:
  size: 64

model:
  network:
    name: resnet18.a1_in1k
  learning_rate: 0.002
