defaults:
  - _self_
  - preset: paper
  - trainer: default
  - logger: wandb
  - task: train
  - data: null
  - generator: null
  - callbacks: null
  - experiment: null
  - study: null

out: null # runs/<the overrides>
seed: 0
labels: {} # free text for W&B and reports, as in +labels.note=night

sweep:
  parallel: 1 # jobs at a time, or `gpus` for one on each GPU
