_target_: plantsynth.networks.wacgan.WacGANGenerator
_partial_: true
width: ${by_preset:64,32,4}
