# @package _global_
budget:
  default:
    steps: 2400
  rounds: 4

data:
  tile: 64
  pool_megapixels: 24

model:
  network:
    widths: [16, 32, 64]
  learning_rate: 0.008
