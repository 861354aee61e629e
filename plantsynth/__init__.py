"""Train a generator on a few labelled plant images, and measure whether its output helps."""

import os

# Both libraries call home unless told otherwise before they are imported.
os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")
os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
# Large tensors on huge pages: otherwise faulting them in takes a quarter of a CPU's time.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
