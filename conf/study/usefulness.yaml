# @package _global_
# Needs experiment=NAME, whose keys all apply.
data:
  root: ???
soils: null # for roots: the soils to lay them on; the root-free parts of data.root
test: null # more labelled real images to test on, such as those of another soil

study:
  _target_: plantsynth.studies.usefulness.plan_usefulness
  folds: null # or splits; all of them
  seeds: null # how many for each fold; 1, or 5 if there is only one fold
  generator: null # for a classifier seedling_flow, and for a segmenter real cut-outs
  teacher: null # seedling_classifier labels the unlabelled photos, and gives a second control
  jobs: {} # overrides for one experiment or task, as in study.jobs.unet.budget.steps=500
