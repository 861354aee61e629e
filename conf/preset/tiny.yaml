# @package _global_
# Seconds, for tests. It downloads nothing.
defaults:
  - override /preset/procedure: tiny/${procedure}
  - override /preset/study: tiny/${study}

preset:
  name: tiny
