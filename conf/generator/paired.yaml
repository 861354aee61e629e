_target_: plantsynth.networks.paired_generator.PairedGenerator
_partial_: true
width: ${by_preset:48,32,8}
