# @package _global_
defaults:
  - /budget
  - /extractor
  - override /data: root_textures
  - override /generator: paired
  - override /callbacks: root_generator

fold: 0
budget:
  default:
    steps: ${by_preset:20000,2000,4}

data:
  enlarge: 1.0
  turns: true
  patch: ${by_preset:96,64,32}

model:
  _target_: plantsynth.lightning_modules.root_paired.RootPaired
  generator: ${generator}
  discriminator:
    _target_: plantsynth.networks.critics.TextureCritic
    _partial_: true
    width: ${by_preset:48,24,8}
  batch_size: ${by_preset:16,8,4}
  optimizer: muon # or adam
  learning_rate: ${by_preset:4e-4,1e-3,1e-3}
  betas: [0, 0.99]
  shading_weight: 0.5
