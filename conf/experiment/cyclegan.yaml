# @package _global_
defaults:
  - /budget
  - /extractor
  - override /data: root_textures
  - override /generator: model1
  - override /callbacks: root_generator

fold: 0
budget:
  default:
    epochs: ${by_preset:200,null,null}
    steps: ${by_preset:null,1800,4}

# In minutes, the paper's settings draw flat colour. `cpu` departs from them to reach texture.
model:
  _target_: plantsynth.lightning_modules.cyclegan.CycleGAN
  generator: ${generator}
  discriminator:
    _target_: plantsynth.networks.critics.${by_preset:PatchCritic,TextureCritic,PatchCritic}
    _partial_: true
    width: ${by_preset:64,16,2}
  batch_size: ${by_preset:16,1,1}
  optimizer: ${by_preset:adam,muon,adam}
  learning_rate: ${by_preset:2e-4,2e-3,2e-4}
  betas: [0.5, 0.999]
  cycle_weight: ${by_preset:10,5,10}
  identity_weight: ${by_preset:5,2.5,5}
  pool_size: ${by_preset:50,50,2}
  mask_noise: ${by_preset:0,0.6,0.6} # grain inside the mask, for the generator to shape
