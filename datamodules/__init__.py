"""From a folder of images to splits and batches."""
