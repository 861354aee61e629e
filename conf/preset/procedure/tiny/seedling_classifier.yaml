# @package _global_
budget:
  default:
    steps: 12

data:
  size: 32

model:
  encoder:
    name: test_resnet
    pretrained: false
    layers: [0, 1]
  components: 48
  batch_size: 24
  learning_rate: 0.1
