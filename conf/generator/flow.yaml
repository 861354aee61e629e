_target_: plantsynth.networks.flow_unet.FlowUNet
_partial_: true
widths: [96,160,224,288]
blocks: 2 # on each level, going down and going up
patch: 4
dropout: 0.2
