"""Imported by the server that a sweep's jobs fork from, so that no job repeats these imports."""

import gc
from importlib import import_module

from plantsynth.common.garbage import freeze_objects

MODULES = (
    *("plantsynth.tasks.train", "plantsynth.api", "torch._dynamo", "timm", "albumentations"),
    *("matplotlib.figure", "matplotlib.backends.backend_agg"),
)

gc.disable()
for name in MODULES:
    import_module(name)
freeze_objects()  # or each job would search them for garbage, and so copy their pages
gc.enable()
