_target_: plantsynth.datamodules.seedlings.Seedlings
root: ???
trains: generator # on the parts that test the same split's judge
size: 128
background: remove # or keep
framing: auto # fit, or true_size within 400 px
parts: 4
left_out: 0.5 # the p of leave-p-out
split: ${split}
split_seed: 0 # apart from `seed`, so that runs with other seeds stay paired
per_class: null # train on at most this many real images of each class
balanced: false # draw every class equally often
augment: turns # or strong
seed: ${seed}
workers: null # none on a CPU, up to six for each GPU
