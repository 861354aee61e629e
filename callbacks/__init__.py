"""Scores and figures, drawn during training and after it."""
