"""A trained classifier applied to new photos."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from plantsynth.common.errors import UserError
from plantsynth.data.images import Pixels
from plantsynth.data.plant_frames import Frame
from plantsynth.inference.roles import ClassifierModel


class Prediction(NamedTuple):
    """A photo's class.

    Args:
        name: The likeliest class. Empty if the model needs a cut-out, and no plant was found.
        confidence: The probability that it is right.
        probabilities: Of every class, by its name.
    """

    name: str
    confidence: float
    probabilities: dict[str, float]


class Classifier:
    """A model, with the frame of its training and its calibration.

    Args:
        model: Restored from the checkpoint.
        checkpoint: Of a plantsynth run.
    """

    def __init__(self, model: ClassifierModel, checkpoint: Mapping[str, Any]) -> None:
        if "data" not in checkpoint["config"]:
            raise UserError(f"{checkpoint['path']} does not record what it was trained on")
        background = checkpoint["config"]["data"]["background"]
        self.frame = Frame(int(model.size * model.margin), model.framing, background)
        self.model, self.temperature = model, checkpoint.get("temperature", 1.0)
        self.is_calibrated = model.is_calibrated or "temperature" in checkpoint

    def predict(self, squares: Sequence[Pixels | None], remember: bool = False) -> list[Prediction]:
        """`squares` are what `frame.of` gave. `remember` is as the model's `recognise` takes it."""
        predictions = [Prediction("", 0.0, {})] * len(squares)
        found = {row: square for row, square in enumerate(squares) if square is not None}
        if found:
            logits = self.model.recognise(np.stack(list(found.values())), remember)
            calibrated = (logits / self.temperature).softmax(1).tolist()
            for row, values in zip(found, calibrated, strict=True):
                probabilities = dict(zip(self.model.classes, values, strict=True))
                name = max(probabilities, key=probabilities.__getitem__)
                predictions[row] = Prediction(name, probabilities[name], probabilities)
        return predictions
