# @package _global_
defaults:
  - /budget
  - /extractor

split: 0
judge: null # a judge's run, of the same split
budget:
  default:
    steps: 10000
    epochs: 300 # on few images, a longer training learns to copy them

data:
  balanced: true
  augment: none # the model turns each plant into its standard pose

model:
  _target_: plantsynth.lightning_modules.seedling_flow.SeedlingFlow
  generator: ${generator}
  encoder: # describes each training plant's appearance, once
    _target_: plantsynth.networks.plant_encoder.PlantEncoder
    _partial_: true
    name: vit_small_patch14_dinov2.lvd142m
    pretrained: true
    layers: [-1]
  appearance: 16 # components of its features that the generator is told; 0 needs no encoder
  remembered: 512 # plants of each class, from whose size and appearance samples start
  classifier: # behind min_confidence
    _target_: plantsynth.networks.small_classifier.SmallClassifier
    _partial_: true
    width: 32
  batch_size: 64
  learning_rate: 1e-3
  optimizer: muon # or adam
  class_dropout: 0.1
  time_mean: -0.8 # of the logit of t; below zero favours the noisy end
  guidance: 1.5 # 1 is none; more buys accuracy with diversity
  sample_steps: 24
