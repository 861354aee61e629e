# @package _global_
defaults:
  - /budget
  - /extractor

data:
  root: ???

study:
  _target_: plantsynth.studies.seedlings.plan_seedlings
  parts: [judges, generators, usefulness] # also scarce, guidance and sizes
  splits: null # all of them
  generators: [wacgan, wacgan_info, seedling_flow]
  useful_generator: seedling_flow # whose samples the classifiers train on
  scarce_per_class: 20
  guidances: [1.0, 1.25, 1.5, 2.0, 3.0]
  jobs: {} # overrides for one experiment or task, as in study.jobs.judge.budget.steps=500
