# @package _global_
defaults:
  - /budget
  - override /preset: tiny

study:
  _target_: plantsynth.studies.demo.plan_demo
  jobs:
    root_paired: {budget: {default: {steps: 600}}, generator: {width: 16}}
    unet: {budget: {default: {steps: 120}}, model: {batch_size: 4, frozen_share: 0}}
    judge: {budget: {default: {steps: 150}}}
    seedling_flow: {budget: {default: {steps: 700}}, generator: {widths: [48, 48]}}
