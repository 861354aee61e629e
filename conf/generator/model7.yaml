defaults:
  - model0

shared_block: true
pixel_shuffle: true
