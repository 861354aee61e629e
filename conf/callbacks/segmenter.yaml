scores:
  _target_: plantsynth.callbacks.confusion.SegmentationScores
  tiles_during_training: ${by_preset:500,150,4}
