samples:
  _target_: plantsynth.callbacks.root_samples.RootSamples
  count: 10
fid_kid:
  _target_: plantsynth.callbacks.fid_kid.RootFidKid
  extractor: ${extractor}
  count: 1000 # at most
rating_sheet:
  _target_: plantsynth.callbacks.rating_sheet.RatingSheet
