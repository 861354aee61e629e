# @package _global_
defaults:
  - /budget
  - override /data: seedlings
  - override /callbacks: judge

split: null # 0; with data.synthetic, the first whose test images its generator never saw
budget:
  default:
    epochs: ${by_preset:40,null,null}
    steps: ${by_preset:null,600,4}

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
    name: ${by_preset:resnet101.tv_in1k,resnet18.a1_in1k,test_resnet}
    pretrained: ${by_preset:true,true,false}
  batch_size: ${by_preset:32,32,12}
  learning_rate: ${by_preset:2e-4,2e-3,5e-3}
  weight_decay: 0.05
  label_smoothing: 0.1
