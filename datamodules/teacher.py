"""A trained classifier that labels further photos for another model's training."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from plantsynth.common.progress import bar
from plantsynth.common.ranks import batches
from plantsynth.data.plant_frames import Frame
from plantsynth.data.plants import UNLABELLED, Plants
from plantsynth.data.provenance import ImageSet
from plantsynth.data.species import translated
from plantsynth.inference.classifying import Classifier
from plantsynth.inference.roles import ClassifierModel
from plantsynth.runs.checkpoints import read_checkpoint, restore_model

BATCH_SIZE = 64


class Teacher:
    """The model of `data.teacher`.

    Args:
        run: A classifier's run folder or checkpoint.
        classes: Those of the model that is taught.
    """

    def __init__(self, run: str, classes: list[str]) -> None:
        checkpoint = read_checkpoint(run)
        self.model = restore_model(checkpoint, ClassifierModel, torch.device("cpu"))
        self.frame = Classifier(self.model, checkpoint).frame
        self.seen = ImageSet(checkpoint["seen"])
        label_of = translated(self.model.classes, classes, f"data.teacher={run}")
        labels = (label_of[name] for name in self.model.classes)
        self.labels = np.array([UNLABELLED if label is None else label for label in labels])

    def label(self, plants: Plants, load: Callable[[Frame], Plants]) -> Plants:
        """The plants with its labels, less those that it cannot see or takes for another class.

        `load` gives the same photos, and perhaps more, in any frame.
        """
        if not len(plants):
            return plants
        views = load(self.frame)
        row_of = {views.files[index]: index for index in views.chosen}
        plants = plants[[row for row, i in enumerate(plants.chosen) if plants.files[i] in row_of]]
        views = replace(views, chosen=np.array([row_of[plants.files[i]] for i in plants.chosen]))
        labels = np.empty(len(plants), int)
        for rows in bar("labelling", batches(len(plants), BATCH_SIZE)):
            logits = self.model.recognise(views.pixels[views.chosen[rows]], remember=True)
            labels[rows] = self.labels[logits.argmax(1).numpy()]
        return plants.relabelled(labels)[np.flatnonzero(labels != UNLABELLED)]
