# @package _global_
budget:
  default:
    steps: 4
    epochs: null
  rounds: 2

data:
  tile: 96

generator:
  width: 2
  residual_steps: 2

model:
  discriminator:
    width: 2
  batch_size: ${trainer.devices} # one image on each
  pool_size: 2
  mask_noise: 0.6

extractor:
  name: random
  size: 32

callbacks:
  fid_kid:
    count: 12
