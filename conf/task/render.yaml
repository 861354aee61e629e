# @package _global_
defaults:
  - /composite: paste

task:
  name: render
  _target_: plantsynth.tasks.render.render
  repeatable: false

checkpoint: ???
masks: ???
soils: ???
scale: null # at which the generator paints; that of its training
soil_scale: 1.0
root_colour: auto # as data.root_colour
ignore_colour: null
grs_format: jpg # or png
