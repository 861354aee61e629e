scores:
  _target_: plantsynth.callbacks.segmentation.SegmentationScores
