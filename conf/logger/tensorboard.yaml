_target_: lightning.pytorch.loggers.TensorBoardLogger
save_dir: null # the run folder
name: tensorboard
version: "" # one folder of events, however often the job is resumed
default_hp_metric: false
