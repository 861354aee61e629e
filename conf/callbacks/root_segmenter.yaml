defaults:
  - segmenter
  - _self_

overlays:
  _target_: plantsynth.callbacks.overlays.Overlays
