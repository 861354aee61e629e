# @package _global_
task:
  name: measure
  _target_: plantsynth.tasks.measure.measure
  repeatable: false

masks: ??? # a mask, a folder of masks, or a labelled folder
dpi: null # gives mm in place of pixels
diameter_ranges: null # where one range ends and the next begins; [0.5,1,2] mm, or [5,10,20] px
root_colour: auto
ignore_colour: null
