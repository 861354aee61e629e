# @package _global_
task:
  name: train
  _target_: plantsynth.tasks.train.train
  repeatable: false
  callbacks: # every training has these, before those of its experiment
    seeds:
      _target_: plantsynth.callbacks.seeds.DerivedSeeds
      seed: ${seed}
    budget:
      _target_: plantsynth.callbacks.budget.Budget
      minutes: ${oc.select:budget.minutes,null}
      rounds: ${oc.select:budget.rounds,1}
    compiling:
      _target_: plantsynth.callbacks.compiling.CompiledNetworks
      enabled: ${trainer.fast_steps}
      minutes: ${..budget.minutes}
    capturing:
      _target_: plantsynth.callbacks.capturing.CapturedSteps
      enabled: ${trainer.fast_steps}
    progress_bar:
      _target_: plantsynth.callbacks.progress_bar.BudgetProgressBar
    checkpoints:
      _target_: plantsynth.callbacks.checkpoints.RunCheckpoints
      rounds: ${..budget.rounds}
      save_minutes: ${trainer.save_minutes}
