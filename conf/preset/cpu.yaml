# @package _global_
# A useful result on two cores in minutes.
defaults:
  - override /preset/procedure: cpu/${procedure}
  - override /preset/study: cpu/${study}

preset:
  name: cpu
