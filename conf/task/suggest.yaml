# @package _global_
task:
  name: suggest
  _target_: plantsynth.tasks.suggest.suggest
  repeatable: false

checkpoint: ???
images: ???
count: 10
size: 512 # of a crop, in the image's pixels
scale: null # at which the network looks; that of its training
