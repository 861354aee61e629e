# @package _global_
defaults:
  - /budget
  - /extractor
  - override /data: root_textures
  - override /generator: model1
  - override /callbacks: root_generator

fold: 0
budget:
  default:
    epochs: ${by_preset:200,null,null}
    steps: ${by_preset:null,1500,4}

model:
  _target_: plantsynth.lightning_modules.cyclegan.CycleGAN
  generator: ${generator}
  discriminator:
    _target_: plantsynth.networks.patch_critic.PatchCritic
    _partial_: true
    width: ${by_preset:64,16,2}
  batch_size: ${by_preset:16,1,1}
  learning_rate: ${by_preset:2e-4,5e-4,2e-4}
  betas: [0.5, 0.999]
  cycle_weight: 10
  identity_weight: 5
  pool_size: ${by_preset:50,50,2}
  mask_noise: 0.0
