root: ???
labels: null # a CSV file that gives each photo's class, in place of class folders
label_column: null # its column of classes, where several could be
classes: null # the folders that are classes, as [a,b], where that is not clear
grasses: true # false reads the Plant Seedlings Dataset as the paper's nine species, by EPPO code
unlabelled: null # a further folder or zip of photos, whose classes are not known
group: auto # which photos show one plant; or image, or a regular expression on the file's path
trains: generator # on the parts that test the same split's judge
size: 128
background: remove # or keep
framing: auto # fit, random_size, or true_size within 400 px
parts: 4
left_out: 0.5 # the p of leave-p-out
split: ${split}
split_seed: 0 # apart from `seed`, so that runs with other seeds stay paired
val_share: 0.1 # of the training side, for val/ scores
per_class: null # use the labels of at most this many images of each class
draw: 0 # which images those are
seed: ${seed}
workers: null # none on a CPU, up to six for each GPU
