# @package _global_
defaults:
  - /budget

split: null # 0; with data.synthetic, the first whose test images its generator never saw
budget:
  default:
    epochs: 40
    steps: null

data:
  trains: judge
  balanced: true
  augment: strong
  synthetic: null # a folder from task=generate
  synthetic_share: 0.2 # of each batch
  pretrain_share: 0.0 # if set: synthetic alone for this share of the training, then real alone

model:
  _target_: plantsynth.lightning_modules.judge.Judge
  network:
    _target_: plantsynth.networks.pretrained.Backbone
    _partial_: true
    name: resnet101.tv_in1k
    pretrained: true
    size: ${data.size} # for networks that take one size only, such as a ViT
  batch_size: 32
  learning_rate: 2e-4
  weight_decay: 0.05
  label_smoothing: 0.1
