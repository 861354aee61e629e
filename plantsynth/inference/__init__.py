"""A trained model applied: tiling, stitching, sampling and rendering."""
