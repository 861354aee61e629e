defaults:
  - model0

shared_block: true
downsamplings: 4
leak: 0.01
