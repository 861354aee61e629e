_target_: plantsynth.networks.paired_generator.PairedGenerator
_partial_: true
width: 48
