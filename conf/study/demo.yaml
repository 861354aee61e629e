# @package _global_
defaults:
  - /budget
  - override /preset: tiny

study:
  _target_: plantsynth.studies.demo.plan_demo
  jobs:
    root_segmenter: {budget: {default: {steps: 200}, rounds: 1}}
    seedling_flow: {budget: {default: {steps: 500}, rounds: 1}, generator: {widths: [48, 48]}}
