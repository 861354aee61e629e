# @package _global_
defaults:
  - /budget

split: null # 0; with data.synthetic, the first whose test images its generator never saw
budget:
  default:
    steps: 300
    epochs: null
  rounds: 1

data:
  size: 224

model:
  _target_: plantsynth.lightning_modules.seedling_classifier.SeedlingClassifier
  encoder:
    _target_: plantsynth.networks.plant_encoder.PlantEncoder
    _partial_: true
    name: vit_small_patch14_dinov2.lvd142m
    pretrained: true
    layers: [-7, -4, -2, -1] # the middle one keeps the colour and texture that the last ones drop
  components: 256
  ridge: 0.3
  self_training: 6 # rounds; 0 labels no unlabelled photo
  batch_size: 512
  learning_rate: 0.03
