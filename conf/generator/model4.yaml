defaults:
  - model0

shared_block: true
downsamplings: 4
skips: true
leak: 0.01
