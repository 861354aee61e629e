# For commands that are not a study.
