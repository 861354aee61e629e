# @package _global_
defaults:
  - cpu/wacgan_info

# With no codes to keep its samples apart, one critic step lets each class collapse to one plant.
model:
  critic_steps: 3
  batch_size: 16
