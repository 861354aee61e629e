accelerator: auto # or cpu, or gpu
devices: 1 # each device gets a whole batch
precision: auto # bf16-mixed where the hardware has it, else 32-true
log_every: 20 # steps
save_minutes: 2 # between two last.ckpt, besides the one after each round
