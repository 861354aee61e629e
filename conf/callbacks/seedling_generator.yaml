samples:
  _target_: plantsynth.callbacks.plant_grids.SpeciesGrid
  columns: ${by_preset:16,12,6}
traversal:
  _target_: plantsynth.callbacks.plant_grids.Traversal
  steps: ${by_preset:9,7,3}
  count: ${by_preset:2048,256,16} # samples behind the correlations
recognition:
  _target_: plantsynth.callbacks.recognition.SampleRecognition
  judge: ${judge}
  per_class: ${by_preset:10000,128,8}
  per_class_during_training: ${by_preset:200,28,4}
fid_kid:
  _target_: plantsynth.callbacks.fid_kid.PlantFidKid
  extractor: ${extractor}
  count: ${by_preset:2000,576,24} # at most
neighbours:
  _target_: plantsynth.callbacks.neighbours.Neighbours
  count: ${by_preset:1000,252,12} # at most
