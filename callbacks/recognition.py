"""How often a judge recognises the species: of real images, and of a generator's samples."""

from collections.abc import Sequence
from typing import Any

import torch
from lightning import Trainer
from torch import Tensor

from plantsynth.common.errors import UserError, check_count
from plantsynth.common.hardware import inference
from plantsynth.common.progress import say
from plantsynth.common.ranks import batches, sharded
from plantsynth.data.plants import Plants
from plantsynth.data.provenance import ImageSet
from plantsynth.data.species import eppo_codes
from plantsynth.inference.roles import ClassifierModel, SeedlingGeneratorModel
from plantsynth.inference.sampling import BATCH_SIZE, confidence
from plantsynth.metrics.calibration import calibration_error, fitted_temperature
from plantsynth.metrics.confusion import confusion_matrix, macro_accuracy, recalls
from plantsynth.metrics.filtering import filtering_curve
from plantsynth.plots.charts import filtering_chart
from plantsynth.runs.checkpoints import read_checkpoint, restore_model

from .base import DataModule, Scorer, Scoring
from .samples import SampleScorer, scored_labels, scored_samples


class RealRecognition(Scorer[ClassifierModel, Plants]):
    """A classifier's scores on real held-out images.

    For a model that is not calibrated, each checkpoint gets the `temperature` that calibrates it
    on the validation part.
    """

    def prepare(self, model: ClassifierModel, data: DataModule) -> None:
        _check_alike(model, data, "the checkpoint")

    def keep(self, output: Tensor, *_: Any) -> Tensor:
        return output.float().cpu()

    def on_save_checkpoint(self, trainer: Trainer, model: Any, checkpoint: dict[str, Any]) -> None:
        val = trainer.datamodule.val  # type: ignore[attr-defined]
        if not model.is_calibrated and len(val) and trainer.is_global_zero:
            checkpoint["temperature"] = _temperature(model, val)

    def score(self, scoring: Scoring[ClassifierModel, Plants]) -> dict[str, float]:
        logits, classes = torch.cat(scoring.outputs), scoring.model.classes
        # There are fewer answers than labels with limit_test_batches.
        answers, labels = logits.argmax(1), torch.tensor(scoring.held_out.labels[: len(logits)])
        matrix = confusion_matrix(labels, answers, len(classes))
        scoring.confusion(matrix, classes, f"Real images of the {scoring.prefix} set")
        scores = _scores(matrix, classes)
        if scoring.is_test:
            items = zip(scoring.data.test_items(), labels, answers, strict=False)
            rows = [item | {"truth": classes[t], "predicted": classes[p]} for item, t, p in items]
            scoring.figures.table("test_images", list(rows))
            if scoring.model.is_calibrated:
                scores["judge/calibration_error"] = calibration_error(logits, labels)
        return scores


class SampleRecognition(SampleScorer):
    """The judge's scores on samples, and what filtering by the generator's confidence does.

    Args:
        judge: A judge's run folder or checkpoint. Without one there are no scores.
        per_class, per_class_during_training: The samples of each class in a test, and in a
            validation.
    """

    def __init__(self, judge: str | None, per_class: int, per_class_during_training: int) -> None:
        super().__init__()
        check_count("callbacks.recognition.per_class", per_class)
        self.path, self.counts = judge, {True: per_class, False: per_class_during_training}
        self.judge: ClassifierModel | None = None

    def prepare(self, model: SeedlingGeneratorModel, data: DataModule) -> None:
        _check_alike(model, data, "the checkpoint")
        if self.path is None:
            say("No judge=RUN was given, so there will be no recognition accuracy")
            return
        checkpoint = read_checkpoint(self.path)
        self.judge = restore_model(checkpoint, ClassifierModel, torch.device("cpu"))
        _check_alike(self.judge, data, f"judge={self.path}")
        if ImageSet(checkpoint["seen"]).touches(data.train.spans()):
            raise UserError(
                f"judge={self.path} trained on this generator's training images; "
                "use a judge of the same split"
            )

    def score(self, scoring: Scoring[SeedlingGeneratorModel, Plants]) -> dict[str, float]:
        if self.judge is None:
            return {}
        model, classes = scoring.model, scoring.model.classes
        judge = self.judge.to(model.device)

        def judged(rows: slice) -> tuple[Tensor, Tensor, Tensor]:
            images, labels = scored_samples(model, rows), scored_labels(model, rows)
            return labels, _recognised(judge, images), confidence(model, images, labels)

        count = self.counts[scoring.is_test] * len(classes)
        results = sharded("judging samples", judged, batches(count, BATCH_SIZE))
        intended, recognised, confidences = map(torch.cat, zip(*results, strict=True))
        matrix = confusion_matrix(intended, recognised, len(classes))
        scoring.confusion(matrix, classes, "Samples")
        curve = filtering_curve(intended, recognised, confidences, len(classes))
        scoring.figures.table("filtering", list(curve))
        scoring.figures.picture("filtering", filtering_chart({"samples": [curve]}))

        scores = _scores(matrix, classes)
        if scoring.is_test:  # at the generator's size, on images that the judge has not seen
            plants = _with_true_labels(scoring.data)
            real = confusion_matrix(
                torch.tensor(plants.labels), _answers(judge, plants), len(classes)
            )
            scores["judge/real_macro_accuracy"] = macro_accuracy(real)
            self.notes["judged_per_class"] = self.counts[True]
        return scores


def _check_alike(
    model: ClassifierModel | SeedlingGeneratorModel, data: DataModule, name: str
) -> None:
    for key in ("classes", "framing"):
        if (theirs := getattr(model, key)) != (ours := data.model_arguments()[key]):
            hint = "; see data.grasses" if key == "classes" and eppo_codes(ours) else ""
            raise UserError(f"{name} has {key} {theirs}, but the data has {ours}{hint}")


def _with_true_labels(data: DataModule) -> Plants:
    """The dataset's photos among the training images, whatever a teacher called them."""
    side, trained = data.parts.train.joined(data.parts.spare), set(data.train.names())
    return side[[row for row, index in enumerate(side.chosen) if side.files[index] in trained]]


def _temperature(model: ClassifierModel, val: Plants) -> float:
    was_training = model.training
    model.eval()
    logits = [model.recognise(val.pixels[val.chosen[r]]) for r in batches(len(val), BATCH_SIZE)]
    model.train(was_training)
    return fitted_temperature(torch.cat(logits), torch.tensor(val.labels))


def _recognised(judge: ClassifierModel, images: Tensor) -> Tensor:
    with inference(judge.device):
        return judge.classify(images.to(judge.device)).argmax(1).cpu()


def _answers(judge: ClassifierModel, plants: Plants) -> Tensor:
    rows = batches(len(plants), BATCH_SIZE)
    return torch.cat(sharded("judging", lambda each: _recognised(judge, plants.images(each)), rows))


def _scores(matrix: Tensor, classes: Sequence[str]) -> dict[str, float]:
    each = zip(classes, recalls(matrix).tolist(), strict=True)
    by_class = {f"judge/accuracy/{name}": accuracy for name, accuracy in each}
    return {"judge/macro_accuracy": macro_accuracy(matrix), **by_class}
