# @package _global_
defaults:
  - /budget
  - /extractor
  - override /data: seedlings
  - override /generator: wacgan
  - override /callbacks: seedling_generator

split: 0
judge: null # a judge's run, of the same split
budget:
  default:
    steps: ${by_preset:30000,3000,4}

data:
  size: ${by_preset:128,32,32}

model:
  _target_: plantsynth.lightning_modules.wacgan_info.WacGANInfo
  generator: ${generator}
  discriminator:
    _target_: plantsynth.networks.wacgan.WacGANCritic
    _partial_: true
    width: ${by_preset:16,16,4}
    dropout: ${by_preset:0.5,0.0,0.5}
  batch_size: ${by_preset:64,32,6}
  noise_size: 128
  info_codes: 2
  critic_steps: ${by_preset:5,2,2}
  learning_rate: 1e-3
  critic_learning_rate: ${by_preset:2e-4,1e-3,2e-4}
  betas: [0.5, 0.9]
  decay: ${by_preset:false,true,false} # the rates fall to zero over the second half
  penalty_weight: 10
  penalty_norm: column # the authors' code; `image` is the paper's formula
  class_weight: 7.5
  info_weight: 15
  fake_class_weight: ${by_preset:1.0,0.0,1.0} # of the samples in the critic's class loss
