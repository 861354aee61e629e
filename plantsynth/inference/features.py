"""A frozen encoder's features of photos, worked out once for each and kept in the cache."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from plantsynth.common.files import atomic, cache_folder
from plantsynth.common.hardware import has_bfloat16, inference
from plantsynth.data.cutout import find_plant, is_segmented
from plantsynth.data.images import Pixels
from plantsynth.data.tensors import to_signed
from plantsynth.networks.plant_encoder import PlantEncoder

FORMAT = 1  # of all that decides a photo's features, besides weights, layers and precision
GREY = 77  # behind a cut-out; a pretrained network tells dark leaves from black less well
CPU_BATCH = 8  # larger ones do not fit a core's cache


def describe(encoder: PlantEncoder, photos: Pixels) -> Tensor:
    """A row of features for each photo or cut-out, in fp32 and on the CPU."""
    masks = np.stack([find_plant(photo) for photo in photos])
    is_cut_out = np.array([is_segmented(photo) for photo in photos])[:, None, None]
    photos = np.where((is_cut_out & ~masks)[..., None], np.uint8(GREY), photos)
    device = encoder.mean.device
    images, weights = to_signed(photos, device), torch.tensor(masks[:, None], device=device).float()
    size = CPU_BATCH if device.type == "cpu" else len(photos)
    was_training = encoder.training
    with inference(device):
        rows = list(map(encoder.eval(), images.split(size), weights.split(size)))
    encoder.train(was_training)
    return torch.cat(rows).cpu()


class CachedFeatures:
    """`describe`, with a file for each photo, so that an interrupted job loses nothing.

    Args:
        encoder: Its weights must not change from now on.
    """

    def __init__(self, encoder: PlantEncoder) -> None:
        settings = FORMAT, encoder.layers, has_bfloat16(encoder.mean.device)
        digest = hashlib.sha256(repr(settings).encode())
        for weights in encoder.state_dict().values():
            digest.update(weights.cpu().contiguous().numpy().data)
        self.encoder, self.folder = encoder, cache_folder() / "features" / digest.hexdigest()[:16]

    def __call__(self, photos: Pixels) -> Tensor:
        files = [self._file(photo) for photo in photos]
        rows = {file: row for file in files if (row := _read(file)) is not None}
        if new := [index for index, file in enumerate(files) if file not in rows]:
            for index, row in zip(new, describe(self.encoder, photos[new]), strict=True):
                rows[files[index]] = row
                with atomic(files[index], durable=False) as stream:
                    np.save(stream, row.numpy())
        return torch.stack([rows[file] for file in files])

    def _file(self, photo: Pixels) -> Path:
        return self.folder / f"{hashlib.sha256(photo.tobytes()).hexdigest()[:24]}.npy"


def _read(file: Path) -> Tensor | None:
    with suppress(OSError, ValueError, EOFError):
        return torch.from_numpy(np.load(file))
    return None
