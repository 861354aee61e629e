"""Drawn roots and seedlings, soils, separation and compositing."""
