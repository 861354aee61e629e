scores:
  _target_: plantsynth.callbacks.confusion.SegmentationScores
  tiles_during_training: 500
