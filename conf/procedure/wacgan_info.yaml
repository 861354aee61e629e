# @package _global_
defaults:
  - /budget
  - /extractor

split: 0
judge: null # a judge's run, of the same split
budget:
  default:
    steps: 30000

data:
  size: 128

model:
  _target_: plantsynth.lightning_modules.wacgan_info.WacGANInfo
  generator: ${generator}
  discriminator:
    _target_: plantsynth.networks.wacgan.WacGANCritic
    _partial_: true
    width: 16
    dropout: 0.5
  batch_size: 64
  noise_size: 128
  info_codes: 2
  critic_steps: 5
  optimizer: adam # or muon
  averaged: false # samples come from a running average of the generator's weights
  learning_rate: 1e-3
  critic_learning_rate: 2e-4
  betas: [0.5, 0.9]
  decay: false # the rates fall to zero over the second half
  penalty_weight: 10
  penalty_norm: column # the authors' code; `image` is the paper's formula
  class_weight: 7.5
  info_weight: 15
  fake_class_weight: 1.0 # of the samples in the critic's class loss
