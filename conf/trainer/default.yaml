# Takes any argument of lightning.Trainer, such as trainer.gradient_clip_val=1.
_target_: lightning.Trainer
accelerator: auto # or cpu, or gpu
devices: 1 # the batch is split between them
precision: auto # bf16-mixed where the hardware has it, else 32-true
benchmark: true
num_sanity_val_steps: 0
enable_model_summary: false

# plantsynth's own.
fast_steps: false # true compiles the networks and captures CUDA graphs; not yet run on a GPU
log_every: 20 # steps; the default of log_every_n_steps
save_minutes: 2 # between two last.ckpt, besides the one after each round
