defaults:
  - root_folds

_target_: plantsynth.datamodules.root_textures.RootTextures
enlarge: 1.12
turns: false # quarter turns, besides mirroring
patch: null # train on squares of this size around root pixels
