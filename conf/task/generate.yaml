# @package _global_
task:
  name: generate
  _target_: plantsynth.tasks.generate.generate
  repeatable: false

checkpoint: ???
per_class: 1000
min_confidence: 0.0 # the generator's own, from 0 to 1
background: black # or white, transparent, or a folder of soil photos
controls: {} # fixed values, as in controls.u1=0.5 or controls.rotation=90; the rest are random
guidance: null # seedling_flow only; the checkpoint's
