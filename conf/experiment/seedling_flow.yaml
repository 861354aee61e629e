# @package _global_
defaults:
  - /budget
  - /extractor
  - override /data: seedlings
  - override /generator: flow
  - override /callbacks: seedling_generator

split: 0
judge: null # a judge's run, of the same split
budget:
  default:
    steps: ${by_preset:10000,5000,4}
    epochs: ${by_preset:300,100,null} # on few images, a longer training learns to copy them

data:
  balanced: true
  augment: none # the model turns each plant into its standard pose

model:
  _target_: plantsynth.lightning_modules.seedling_flow.SeedlingFlow
  generator: ${generator}
  classifier: # behind min_confidence
    _target_: plantsynth.networks.small_classifier.SmallClassifier
    _partial_: true
    width: ${by_preset:32,16,8}
  batch_size: ${by_preset:64,32,12}
  learning_rate: ${by_preset:1e-3,3e-3,5e-3}
  optimizer: muon # or adam
  class_dropout: 0.1
  time_mean: -0.8 # of the logit of t; below zero favours the noisy end
  guidance: 1.5 # 1 is none; more buys accuracy with diversity
  sample_steps: ${by_preset:24,12,6}
