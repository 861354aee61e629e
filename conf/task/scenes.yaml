# @package _global_
defaults:
  - /data/seedlings

task:
  name: scenes
  _target_: plantsynth.tasks.scenes.scenes
  repeatable: false

soils: ??? # a photo, a folder or a zip
count: 500
size: 512 # the side of a picture
plants: [3, 12] # the least and the most in a picture
plant_size: [0.12, 0.35] # as shares of the picture's side
overlap: 0.4 # the most of a plant that others may hide

# Generated plants...
checkpoint: null
per_class: 256 # at most this many are drawn, and each is used at many turns

# ...or real cut-outs.
split: all # a number takes only the photos that this split's classifier trains on
data:
  root: null
  trains: judge
  framing: fit
  val_share: 0.0
