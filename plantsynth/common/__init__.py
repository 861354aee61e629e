"""Errors, files, progress, devices and seeds, as every other folder uses them."""
