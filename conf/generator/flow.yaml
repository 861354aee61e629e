_target_: plantsynth.networks.flow_unet.FlowUNet
_partial_: true
widths: ${by_preset:[96,160,224,288],[64,96,128],[32,32]}
blocks: ${by_preset:2,1,1} # on each level, going down and going up
patch: 4
dropout: ${by_preset:0.2,0.0,0.0}
