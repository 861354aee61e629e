# @package _global_
# For commands that are not a study.
