_target_: plantsynth.networks.wacgan.WacGANGenerator
_partial_: true
width: 64
