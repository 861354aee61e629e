# @package _global_
task:
  name: report
  _target_: plantsynth.tasks.report.report
  repeatable: true

runs: ???
ratings: null # a folder of the CSV files that rate.html saved
