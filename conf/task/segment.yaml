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
dpi: null # gives traits in mm in place of pixels
diameter_ranges: null # where one range ends and the next begins; [0.5,1,2] mm, or [5,10,20] px
