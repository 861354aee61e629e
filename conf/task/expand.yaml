# @package _global_
defaults:
  - /composite: blend

task:
  name: expand
  _target_: plantsynth.tasks.expand.expand
  repeatable: false

checkpoint: null # without one, real roots are cut out of the labelled folder `masks`
masks: null # a mask, a folder of masks, or a labelled folder; without any, roots are drawn
soils: ??? # bare soil, or images with roots, with or without their masks
count: 1000
part: train # leaves out what the generator held out; or test, or all
tile: null # the generator's, or else 256; for drawn roots, less if the images have no such square of soil
scale: null # of the masks; the generator's, or else 1
soil_scale: null # as `scale`
root_colour: auto # as data.root_colour
ignore_colour: null
