# Each entry overrides those above it, and the command line overrides them all.
defaults:
  - _self_
  - trainer: default
  - logger: wandb
  - task: train
  - data: null
  - generator: null
  - callbacks: null
  - procedure: none
  - optional preset/procedure: null
  - optional preset/study: paper/${study}
  - preset: paper
  - experiment: null
  - study: none

out: null # runs/<the overrides>
seed: 0
labels: {} # free text for W&B and reports, as in +labels.note=night
optimized_metric: null # the val/ score that hydra/sweeper=optuna compares

sweep:
  parallel: 1 # jobs at a time, or `gpus` for one on each GPU
