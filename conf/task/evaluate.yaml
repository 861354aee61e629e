# @package _global_
task:
  name: evaluate
  _target_: plantsynth.tasks.evaluate.evaluate
  repeatable: false

# The checkpoint's data, model and callbacks keys, and split and judge, can be overridden.
checkpoint: ???
data:
  root: ???
