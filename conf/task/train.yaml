# @package _global_
task:
  name: train
  _target_: plantsynth.tasks.train.train
  repeatable: false
