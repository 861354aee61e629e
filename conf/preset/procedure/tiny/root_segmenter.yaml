# @package _global_
budget:
  default:
    steps: 4
  rounds: 2

data:
  tile: 64
  pool_megapixels: 1

model:
  network:
    widths: [8, 16]
    blocks: 1
  batch_size: 4
  learning_rate: 0.01
