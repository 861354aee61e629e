# The root paper's way: a hard outline and a black shadow.
_target_: plantsynth.synthesis.compositing.Paste
separation: spatial # at the mask's coordinates, or `threshold` on the colours
threshold: otsu # or a level from 0 to 255
shadow_opacity: 0.75
