# @package _global_
defaults:
  - /budget
  - /extractor

fold: 0
budget:
  default:
    epochs: 200
    steps: null

model:
  _target_: plantsynth.lightning_modules.cyclegan.CycleGAN
  generator: ${generator}
  discriminator:
    _target_: plantsynth.networks.critics.PatchCritic
    _partial_: true
    width: 64
  batch_size: 16
  optimizer: adam
  learning_rate: 2e-4
  betas: [0.5, 0.999]
  cycle_weight: 10
  identity_weight: 5
  pool_size: 50
  mask_noise: 0 # grain inside the mask, for the generator to shape
