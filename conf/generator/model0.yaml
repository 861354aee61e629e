# CycleGAN's own generator. The paper's other ten change its switches.
_target_: plantsynth.networks.resnet_generator.ResnetGenerator
_partial_: true
width: 64
downsamplings: 2
skips: false # each through CBAM
join_norm: true # norm and ReLU after each skip is joined
pixel_shuffle: false
atrous: false
atrous_zeros: true # the authors' padding of the atrous block; false reflects
shared_block: false # one set of weights for all the residual steps
residual_steps: 9
leak: 0.0 # of the residual block's ReLU
fewest_channels: 4 # in the decoder; a bare pixel shuffle divides them by four
