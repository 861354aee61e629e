# @package _global_
task:
  name: classify
  _target_: plantsynth.tasks.classify.classify
  repeatable: false

checkpoint: ??? # of seedling_classifier, or of a judge
images: ??? # a photo, a folder or a zip
least_certain: 48 # photos in figures/least_certain.png
