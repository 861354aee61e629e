defaults:
  - model0

shared_block: true
skips: true
pixel_shuffle: true
