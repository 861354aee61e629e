# @package _global_
# For commands that train nothing.
