defaults:
  - root_folds
  - /composite@fresh.composite: blend
  - _self_

_target_: plantsynth.datamodules.root_tiles.RootTiles
augment: strong # colour and scale besides turns; or `turns` alone
zoom: [0.6, 1.67] # the range of scales in `strong`
rooted_share: null # of real tiles, chosen to hold a root; null takes all alike
synthetic: null # a folder from task=expand
synthetic_share: 0.15 # of each batch; null pools a folder's tiles with the real ones
fresh: # synthetic tiles composed during training, from the training masks
  soils: null
  soil_scale: null # as data.scale
  checkpoint: null # a root generator; without one, real roots are cut out
