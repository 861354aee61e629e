# @package _global_
task:
  name: segment
  _target_: plantsynth.tasks.segment.segment
  repeatable: false

checkpoint: ???
images: ???
scale: null # at which the network looks; that of its training
tile: 512 # at most
overlap: 32
root_colour: white # black gives RhizoVision's black roots on white
