# @package _global_
study:
  samples_per_class: 8
