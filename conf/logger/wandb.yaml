name: wandb
mode: auto # online if logged in, else offline
project: plantsynth
entity: null
group: null # in a sweep or study, its folder's name
