root: ???
tile: 256
scale: 1.0 # applied to images and masks before tiling
group: auto # or image, region, or a regular expression on the file name
folds: 5
fold: ${fold}
split_seed: 0 # apart from `seed`, so that runs with other seeds stay paired
train_share: 1.0 # of the training images
root_colour: auto # white or black, where the masks leave it open
seed: ${seed}
workers: null # none on a CPU, up to six for each GPU
