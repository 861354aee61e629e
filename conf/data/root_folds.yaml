root: ??? # a folder, or several as [A,B]
images: null # a folder or glob under root, where the images are not found by themselves
masks: null # the same for the masks
unlabelled: null # a further folder of images without masks
tile: 256
scale: 1.0 # applied to images and masks before tiling
group: auto # or image, region, or a regular expression on the file's path
study: null # a name that sets these tubes apart from another study's with the same numbers
folds: 5
fold: ${fold}
split_seed: 0 # apart from `seed`, so that runs with other seeds stay paired
train_share: 1.0 # of the training images
val_share: 0.1 # of those, for val/ scores
labelled: null # keep only this many training masks; the other images become unlabelled
root_colour: auto # or rarer, or the masks' colours for roots: white, 128, 12-112-40, [red,blue]
ignore_colour: null # their colours for pixels that count as neither root nor soil
seed: ${seed}
workers: null # none on a CPU, up to six for each GPU
