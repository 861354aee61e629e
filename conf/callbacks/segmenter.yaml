scores:
  _target_: plantsynth.callbacks.segmentation.SegmentationScores
  tolerance: 5 # px between two centrelines that match
