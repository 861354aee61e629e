# @package _global_
defaults:
  - /budget

fold: 0
budget:
  default:
    steps: 10000
    epochs: null

model:
  _target_: plantsynth.lightning_modules.root_segmenter.SelfTrainingSegmenter
  network:
    _target_: plantsynth.networks.light_unet.LightUNet
    _partial_: true
    widths: [32, 64, 128, 128]
    blocks: 2
  batch_size: 16
  frozen_batch_size: ${.batch_size}
  frozen_share: 0 # of the training, for a network with a pretrained encoder
  optimizer: muon
  learning_rate: 0.003
  dice_weight: 0.5 # of a Dice loss, beside the cross-entropy
  self_training:
    enabled: true
    start: 0.4 # as a share of the budget
