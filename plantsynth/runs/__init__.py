"""Configs, run folders, checkpoints and the processes that run jobs."""
