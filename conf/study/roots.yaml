# @package _global_
defaults:
  - /budget
  - /extractor

data:
  root: ???
soils: ???
test: null # labelled real images of another soil
ratings: null # a folder of raters' CSV files

study:
  _target_: plantsynth.studies.roots.plan_roots
  parts: [ablation, weights, separation, shadows, augmentation, recipe] # also segmenter
  seeds: 1 # of each generator in the ablation
  folds: null # all of them; the first also carries the ablation
  generators:
    [model0, model1, model2, model3, model4, model5, model6, model7, at_model1, at_model3, at_model4]
  opacities: [0, 0.1, 0.25, 0.5, 0.75, 0.9]
  soil_scale: null # as data.scale
  test_scale: null # as data.scale
  jobs: {} # overrides for one experiment or task, as in study.jobs.unet.budget.steps=500
