# @package _global_
task:
  name: inspect
  _target_: plantsynth.tasks.inspect.inspect
  repeatable: true
