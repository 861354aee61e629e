# @package _global_
# In minutes, the paper's settings draw flat colour. These depart from them to reach texture.
budget:
  default:
    steps: 1800
    epochs: null
  rounds: 4

data:
  tile: 96

generator:
  width: 8
  residual_steps: 2
  fewest_channels: 16

model:
  discriminator:
    _target_: plantsynth.networks.critics.TextureCritic
    width: 16
  batch_size: 1
  optimizer: muon
  learning_rate: 0.002
  cycle_weight: 5
  identity_weight: 2.5
  mask_noise: 0.6

extractor:
  name: resnet18.a1_in1k
  size: 128

callbacks:
  fid_kid:
    count: 400
