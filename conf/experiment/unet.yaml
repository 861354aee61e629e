# @package _global_
defaults:
  - /budget
  - override /data: root_tiles
  - override /callbacks: segmenter

fold: 0
budget:
  default:
    epochs: ${by_preset:100,null,null}
    steps: ${by_preset:null,3000,4}

model:
  _target_: plantsynth.lightning_modules.improved_unet.UNetSegmenter
  network:
    _target_: plantsynth.networks.unet.ImprovedUNet
    _partial_: true
    encoder: ${by_preset:vgg16.tv_in1k,resnet18.a1_in1k,test_resnet}
    pretrained: ${by_preset:true,true,false}
    widths: ${by_preset:[512,256,128,64],[48,24],[16,16]}
    batch_norm: ${by_preset:false,true,true}
  batch_size: ${by_preset:2,8,2}
  frozen_batch_size: ${by_preset:4,8,4}
  frozen_share: ${by_preset:0.5,0.02,0.5} # of the epochs
  optimizer: ${by_preset:adam,muon,adam}
  learning_rate: ${by_preset:1e-4,3e-3,5e-3}
  dice_weight: ${by_preset:0,1,1} # of a Dice loss, beside the cross-entropy
