# @package _global_
defaults:
  - /budget
  - /extractor

fold: 0
budget:
  default:
    steps: 20000

data:
  enlarge: 1.0
  turns: true
  patch: 96

model:
  _target_: plantsynth.lightning_modules.root_paired.RootPaired
  generator: ${generator}
  discriminator:
    _target_: plantsynth.networks.critics.TextureCritic
    _partial_: true
    width: 48
  batch_size: 16
  optimizer: muon # or adam
  learning_rate: 4e-4
  betas: [0, 0.99]
  shading_weight: 0.5
