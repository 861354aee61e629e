# Each pair is a range, drawn from anew for every tile.
_target_: plantsynth.synthesis.compositing.Blend
zoom: [0.4, 2.5] # varies the roots' width
bend: 6.0 # pixels of smooth warping, which gives new shapes
edge: [0.4, 1.2] # blur of the outline, in pixels
opacity: [0.6, 1.0]
cover: 0.5 # the chance that soil hides parts of the roots
contrast: [0.7, 2.5] # of root against soil, relative to that on the root's own soil
least_contrast: 20 # in grey levels, before opacity and cover; more on a cluttered soil
distractors: 0.5 # the chance of specks and cracks that are not root
