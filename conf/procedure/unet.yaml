# @package _global_
defaults:
  - /budget

fold: 0
budget:
  default:
    epochs: 100
    steps: null

model:
  _target_: plantsynth.lightning_modules.improved_unet.UNetSegmenter
  network:
    _target_: plantsynth.networks.unet.ImprovedUNet
    _partial_: true
    encoder: vgg16.tv_in1k
    pretrained: true
    widths: [512,256,128,64]
    batch_norm: false
  batch_size: 2
  frozen_batch_size: 4
  frozen_share: 0.5 # of the epochs
  optimizer: adam
  learning_rate: 1e-4
  dice_weight: 0 # of a Dice loss, beside the cross-entropy
