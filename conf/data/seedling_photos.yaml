defaults:
  - seedling_splits
  - _self_

_target_: plantsynth.datamodules.seedling_photos.SeedlingPhotos
trains: judge
background: keep # or remove
framing: fit
val_share: 0.0 # every label trains; cross-validation calibrates
synthetic: null # a folder from task=generate
synthetic_share: 0.2 # of each batch
