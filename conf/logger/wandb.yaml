# Takes any argument of Lightning's WandbLogger or of wandb.init, such as tags or log_model.
_target_: lightning.pytorch.loggers.WandbLogger
mode: auto # online if logged in and W&B answers, else offline
project: plantsynth
entity: null
name: null # the run folder's
group: null # in a sweep or study, its folder's name
save_dir: null # the run folder
settings:
  silent: true
  console: "off"
  init_timeout: 30 # seconds to wait for W&B before training
  finish_timeout: 60 # seconds to wait for uploads, once results.json is written
