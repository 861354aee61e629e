defaults:
  - seedling_splits
  - _self_

_target_: plantsynth.datamodules.seedlings.Seedlings
teacher: null # a classifier's run; it labels the unlabelled photos, which join the training
balanced: false # draw every class equally often
augment: turns # or strong
