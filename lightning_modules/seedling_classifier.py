"""A classifier from few labels: a frozen backbone, self-training, and a calibrated linear head."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from lightning.pytorch.utilities.types import OptimizerConfig
from torch import Tensor, nn

from plantsynth.common.errors import check_count, check_range
from plantsynth.common.progress import say
from plantsynth.common.ranks import batches, sharded
from plantsynth.data.folds import stratified_parts
from plantsynth.data.images import Pixels, resize
from plantsynth.data.plants import UNLABELLED, Plants
from plantsynth.data.tensors import to_pixels
from plantsynth.inference.features import CachedFeatures, describe
from plantsynth.inference.roles import ClassifierModel
from plantsynth.metrics.calibration import fitted_temperature
from plantsynth.metrics.confusion import confusion_matrix, macro_accuracy
from plantsynth.networks.plant_encoder import PlantEncoder
from plantsynth.networks.whitening import Whitening

from .base import Batch, Factory, TrainingModule, built
from .schedules import cosine
from .self_training import SelfTraining, ridge_regression

FOLDS = 5  # of the cross-validation that calibrates
FIRST_TEMPERATURE = 0.1


class SeedlingClassifier(ClassifierModel, TrainingModule):
    """Before the first step it describes every photo and labels the unlabelled ones. The steps
    then fit the head to those labels, and to any synthetic plants, by least squares.

    Args:
        encoder: A `PlantEncoder`, or a factory for one.
        components: How many principal components of its features the head gets.
        ridge: The penalty on the head's squared weights.
        self_training: The number of rounds; 0 labels no unlabelled photo.
        learning_rate: Of Adam.
        common: `batch_size`, and the DataModule's `model_arguments`.
    """

    margin = 1.0
    temperature: Tensor
    checked: Tensor  # how many labelled photos the temperature rests on
    # A row for each photo that a batch can name.
    features: Tensor
    targets: Tensor
    weights: Tensor

    def __init__(
        self,
        encoder: Factory | nn.Module,
        components: int,
        ridge: float,
        self_training: int,
        learning_rate: float,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        check_count("model.components", components)
        check_range("model.ridge", ridge, 1e-4)
        check_count("model.self_training", self_training, 0)
        network = built(encoder, size=self.size)
        assert isinstance(network, PlantEncoder)
        self.encoder, self.whitening = network, Whitening(network.features, components)
        self.head = nn.Linear(components, len(self.classes), bias=False)
        self.ridge, self.rounds, self.learning_rate = ridge, self_training, learning_rate
        self.register_buffer("temperature", torch.tensor(FIRST_TEMPERATURE))
        self.register_buffer("checked", torch.tensor(0))
        for name in ("features", "targets", "weights"):
            self.register_buffer(name, torch.empty(0), persistent=False)
        self.cached: CachedFeatures | None = None
        self.cross_validated: float | None = None

    @property
    def is_calibrated(self) -> bool:
        return bool(self.checked)

    def on_fit_start(self) -> None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        self.cached = None  # a checkpoint has just replaced the weights
        described = self._described(data.real)
        if not self.step:
            self._whiten(described)
        with torch.no_grad():
            features = self.whitening(described.to(self.device)).cpu()
        true = torch.tensor(np.concatenate([plants.labels for plants in data.real]))
        training = SelfTraining(features, len(self.classes), self.ridge, self.rounds)
        labels = training.completed(true, true == UNLABELLED)
        self._calibrate(training, true, data.train.groups())
        self.penalty = self.ridge / len(labels)
        weights = training.balanced(labels, true)
        if data.synthetic:
            made = torch.tensor(data.synthetic.labels)
            extra = self.whitening(self._described([data.synthetic]).to(self.device)).cpu()
            features, labels = torch.cat([features, extra]), torch.cat([labels, made])
            weights = torch.cat([weights, training.balanced(made, made)])
            self.cross_validated = None  # it is of a head without them
        self.features, self.weights = features.to(self.device), weights.to(self.device)
        self.targets = training.targets(labels).to(self.device)

    def _described(self, sets: Sequence[Plants]) -> Tensor:
        parts = [plants[rows] for plants in sets for rows in batches(len(plants), 64)]

        def of(plants: Plants) -> Tensor:
            return self._describe(plants.pixels[plants.chosen], remember=True)

        return torch.cat(sharded("describing photos", of, parts))

    @torch.no_grad()
    def _whiten(self, described: Tensor) -> None:
        """A head from `init=` goes on giving the same scores on the new components."""
        described, has_trained = described.to(self.device), bool(self.whitening.projection.any())
        scores = self.head(self.whitening(described)).cpu()
        self.whitening.fit(described)
        if has_trained:
            features, ones = self.whitening(described).cpu(), torch.ones(len(scores))
            self.head.weight.copy_(ridge_regression(features, scores, ones, 1e-3).T)

    def _calibrate(self, training: SelfTraining, true: Tensor, groups: list[str]) -> None:
        """On each fold of the labelled photos, which come first, by a model made without it."""
        folds = torch.full_like(true, -1)
        labels = true[: len(groups)].tolist()
        folds[: len(groups)] = torch.tensor(stratified_parts(labels, groups, FOLDS, seed=0))
        scores, truths = [], []
        for fold in range(FOLDS):
            known = true.where(folds != fold, UNLABELLED)
            guessed = training.completed(known, true == UNLABELLED)
            head = training.fitted(guessed, training.balanced(guessed, known))
            is_checked = (folds == fold) & torch.isin(true, known)  # not a class's only photo
            scores.append(training.features[is_checked] @ head)
            truths.append(true[is_checked])
        logits, truth = torch.cat(scores), torch.cat(truths)
        self.checked.fill_(len(truth))
        if len(truth):
            self.temperature.fill_(fitted_temperature(logits, truth))
            matrix = confusion_matrix(truth, logits.argmax(1), len(self.classes))
            self.cross_validated = macro_accuracy(matrix)

    def on_train_start(self) -> None:
        super().on_train_start()
        if self.cross_validated is not None:
            say(f"Macro accuracy in cross-validation: {self.cross_validated:.1%}")

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        rows = batch["rows"]
        errors = (self.head(self.features[rows]).float() - self.targets[rows]).square().sum(1)
        loss = (self.weights[rows] * errors).mean() + self.penalty * self.head.weight.square().sum()
        self.log_losses(loss=loss)
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> Tensor:
        """Returns the logits."""
        logits = self.test_step(batch, batch_idx)
        loss = nn.functional.cross_entropy(logits.to(self.device), batch["label"])
        self.log("val/loss", loss, batch_size=len(logits), sync_dist=True)
        return logits

    def on_test_start(self) -> None:
        """Fills the cache with a progress bar, and with the ranks sharing the work."""
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if data is not None and len(data.test):
            self._described([data.test])

    def test_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self.recognise(batch["pixels"].cpu().numpy(), remember=True)

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(images)

    def classify(self, images: Tensor) -> Tensor:
        return self.recognise(to_pixels(images)).to(images.device)

    def recognise(self, squares: Pixels, remember: bool = False) -> Tensor:
        described = self._describe(squares, remember).to(self.device)
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            return (self.head(self.whitening(described)) / self.temperature).cpu()

    def _describe(self, squares: Pixels, remember: bool) -> Tensor:
        squares = np.stack([resize(square, self.size, self.size) for square in squares])
        if not remember:
            return describe(self.encoder, squares)
        self.cached = self.cached or CachedFeatures(self.encoder)
        return self.cached(squares)

    def configure_optimizers(self) -> OptimizerConfig:
        return self.scheduled(
            torch.optim.Adam(self.head.parameters(), self.learning_rate, fused=True)
        )

    def rate_factor(self, progress: float) -> float:
        return cosine(progress)

    def networks(self) -> dict[str, nn.Module]:
        return {"encoder": self.encoder, "head": self.head}
