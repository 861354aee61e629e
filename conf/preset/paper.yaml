# @package _global_
# The papers' sizes and schedules. The files in conf/ hold these, so this preset changes nothing.
preset:
  name: paper
