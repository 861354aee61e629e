"""Hydra's config groups."""
