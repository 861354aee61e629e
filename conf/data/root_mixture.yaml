defaults:
  - root_tiles
  - _self_

_target_: plantsynth.datamodules.root_mixture.RootMixture
tile: 128 # as the network sees it; images with wide roots are shrunk first
rooted_share: 0.6
real_only: false # true gives the control: labelled tiles alone
pool_megapixels: 100 # of the unlabelled images, as the network sees them
drawn:
  share: 0.7 # of the tiles that are not used as they are labelled; 0 draws no roots
  distractors: 0.3 # of those, that also get a crack, scratch, grains, droplets or tape
  fit: true # false draws pale roots of all widths, whatever the data shows
