"""Seedling photos in leave-p-out splits: what every seedling DataModule reads and records."""

from abc import ABC
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from plantsynth.common.errors import UserError, check_choice, check_count, check_range
from plantsynth.common.progress import say
from plantsynth.data.inventory import tally
from plantsynth.data.origins import Synthetic, read_synthetic
from plantsynth.data.photos import ClassKeys
from plantsynth.data.plant_frames import NO_PLANT, Frame
from plantsynth.data.plant_splits import LeavePOut
from plantsynth.data.plant_store import GRASSES, SHOWN_PHOTOS, load_store, load_unlabelled
from plantsynth.data.plants import Plants
from plantsynth.data.provenance import ImageSet
from plantsynth.data.synthetic_plants import load_synthetic_plants
from plantsynth.plots.grids import grid

from .base import SplitDataModule
from .keys import take_fields

Loader = Callable[[Frame], Plants]


class SeedlingSplits(SplitDataModule[Plants], ABC):
    """The parts of a dataset, its unlabelled photos, and synthetic ones.

    Args:
        root: A folder or a zip of photos.
        size: The side of a sample, in pixels.
        framing: `fit`, `true_size`, `random_size`, or `auto` for the true size where it is known.
        background: `remove` cuts each plant out, and `keep` takes its photo whole.
        grasses: False reads the Plant Seedlings Dataset as the paper's nine species, by their
            EPPO codes. Any other dataset keeps all its classes either way.
        group: Which photos show one plant: `auto`, `image`, or a regular expression.
        unlabelled: A further folder or zip of photos, whose classes are not known.
        synthetic: A folder that `task=generate` or `task=scenes` wrote.
        synthetic_share: Its share of each batch.
        **keys: The arguments of `ClassKeys`, `LeavePOut` and `SplitDataModule`.
    """

    margin = 1.0  # the side of the stored squares, relative to `size`

    def __init__(
        self,
        root: str,
        size: int,
        framing: str = "auto",
        background: str = "remove",
        grasses: bool = False,
        group: str = "image",
        unlabelled: str | None = None,
        synthetic: str | None = None,
        synthetic_share: float = 0.0,
        **keys: Any,
    ) -> None:
        self.class_keys, self.splitting = take_fields(ClassKeys, keys), take_fields(LeavePOut, keys)
        super().__init__(**keys)
        check_choice("data.framing", framing, ("auto", "fit", "true_size", "random_size"))
        check_choice("data.background", background, ("remove", "keep"))
        check_choice("data.grasses", grasses, (True, False))
        check_count("data.size", size, 16, 1024)
        check_range("data.synthetic_share", synthetic_share, 0, 1)
        if not isinstance(root, str | Path):
            raise UserError(
                "data.root must be one folder or zip; only root folders can be combined"
            )
        self.root, self.size, self.grasses, self.group = Path(root), size, grasses, group
        self.frame = Frame(int(size * self.margin), framing, background)
        self.unlabelled_folder, self.synthetic_folder = unlabelled, synthetic
        self.synthetic_share = synthetic_share
        self.made: Synthetic | None = None
        self.synthetic: Plants | None = None
        self.pool: list[Plants] = []  # the photos that are used without their labels
        self.unused: dict[str, list[str]] = {}  # unlabelled photos, by the reason

    def read(self) -> None:
        """The labelled photos and the synthetic ones."""
        store = load_store(
            self.root, self.class_keys, self.frame, self.size, self.grasses, self.group
        )
        say(store.tally())
        self.store, self.frame = store, store.frame
        self.behind = {"the model of init=": self.inherited}  # what other models have seen
        if self.synthetic_folder:
            folder = Path(self.synthetic_folder)
            self.made = read_synthetic(folder, "generate", "scenes")
            self.synthetic = load_synthetic_plants(folder, self.made.rows, store.plants, self.frame)
            self.behind[f"the generator behind {folder}"] = self.made.seen

    def divide(self, trained_on: ImageSet | None) -> None:
        if trained_on is None:
            who = " or ".join(name for name, seen in self.behind.items() if seen)
            self.parts = parts = self.splitting.divide(self.store, self.upstream(), who)
        else:
            self.parts = parts = self.splitting.unseen(self.store, trained_on)
        self.train, self.val, self.test = parts.train, parts.val, parts.test
        say(
            f"Split {parts.split}, with {self.frame.framing} framing: {len(self.train)} for "
            f"training, {len(self.val)} for validation and {len(self.test)} held out"
        )

    def unlabelled_photos(self) -> Iterator[tuple[Plants, Loader]]:
        """From each source, those that training may use, and how to get them in another frame.

        They are the training side's spare photos, the dataset's unlabelled ones, and the folder's.
        """
        yield self.parts.spare, self._labelled_in
        sources: list[tuple[Path, ClassKeys | None]] = []
        if self.store.unlabelled:
            sources.append((self.root, self.class_keys))
        if self.unlabelled_folder:
            sources.append((Path(self.unlabelled_folder), None))
        scored = ImageSet([*self.test.spans(), *self.val.spans()])
        known = ImageSet([*self.parts.train.spans(), *self.parts.spare.spans()])
        for root, keys in sources:
            load = partial(load_unlabelled, root, keys, like=self.store.plants, group=self.group)
            plants, left_out = load(self.frame)
            for reason, others, by_plant in (
                ("shows a held-out photo or plant", scored, True),
                ("a copy of a photo that is used already", known, False),
            ):
                hits = np.array([others.touches([s], by_plant) for s in plants.spans()], bool)
                if hits.any():
                    left_out[reason] = plants[np.flatnonzero(hits)].names()
                plants = plants[np.flatnonzero(~hits)]
            say(tally(root, {"unlabelled image(s) to learn from": plants}, left_out))
            for reason, names in left_out.items():
                self.unused[reason] = self.unused.get(reason, []) + names
            known |= ImageSet(plants.spans())
            yield plants, partial(_first_of, load)

    def _labelled_in(self, frame: Frame) -> Plants:
        keys = self.class_keys
        return load_store(self.root, keys, frame, self.size, self.grasses, self.group).plants

    def upstream(self) -> ImageSet:
        return ImageSet(span for seen in self.behind.values() for span in seen)

    def model_arguments(self) -> dict[str, Any]:
        return {"classes": self.train.classes, "size": self.size, "framing": self.frame.framing}

    def summary(self) -> dict[str, Any]:
        return (
            self.store.summary()
            | self.parts.summary()
            | {
                "pool_images": sum(map(len, self.pool)),
                "synthetic": self.made.method if self.made else None,
                "synthetic_images": len(self.synthetic or ()),
            }
        )

    def splits(self) -> dict[str, Any]:
        # Labels of the grasses, which another model may have had, say nothing of our classes.
        grasses = {span.digest for span in self.store.left_out_as(GRASSES).spans()}
        labels = self.seen().label_ids((span.digest, [span]) for span in self.store.plants.spans())
        files = self.store.files()
        return self.parts.lists() | {
            "pool": [name for plants in self.pool for name in plants.names()],
            "left_out_of_pool": self.unused,
            "left_out": files["left_out"],
            "labels": [label for label in labels if label not in grasses],
            "files": files,
        }

    def test_items(self) -> list[dict[str, str]]:
        pairs = zip(self.test.chosen, self.test.groups(), strict=True)
        return [{"image": self.test.files[index], "group": group} for index, group in pairs]

    def seen(self) -> ImageSet:
        pool = (span for plants in self.pool for span in plants.spans(labelled=False))
        return ImageSet([*self.parts.seen(), *pool, *self.upstream()])

    def held_out(self) -> ImageSet:
        return ImageSet([*self.test.spans(), *self.parts.withheld.spans()])

    def previews(self) -> dict[str, Any]:
        name = "cutouts" if self.frame.background == "remove" else "photos"
        pictures = {name: grid(*self.store.contact_sheet())}
        failed = self.store.left_out_as(NO_PLANT).by_class()
        if shown := {n: p for n, p in zip(self.train.classes, failed, strict=True) if len(p)}:
            rows = [plants.pixels[plants.chosen[:SHOWN_PHOTOS]] for plants in shown.values()]
            pictures["no_plant_found"] = grid(rows, list(shown))
        return pictures


def _first_of(load: Callable[[Frame], tuple[Plants, Any]], frame: Frame) -> Plants:
    return load(frame)[0]
