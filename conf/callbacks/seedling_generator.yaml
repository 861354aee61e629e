samples:
  _target_: plantsynth.callbacks.plant_grids.SpeciesGrid
  columns: 16
traversal:
  _target_: plantsynth.callbacks.plant_grids.Traversal
  steps: 9
  count: 2048 # samples behind the correlations
recognition:
  _target_: plantsynth.callbacks.recognition.SampleRecognition
  judge: ${judge}
  per_class: 10000
  per_class_during_training: 200
fid_kid:
  _target_: plantsynth.callbacks.fid_kid.PlantFidKid
  extractor: ${extractor}
  count: 2000 # at most
neighbours:
  _target_: plantsynth.callbacks.neighbours.Neighbours
  count: 1000 # at most
