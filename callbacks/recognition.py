"""How often a judge recognises the species: of real images, and of a generator's samples."""

from collections.abc import Sequence

import torch
from plantsynth.datamodules.base import SplitDataModule
from torch import Tensor

from plantsynth.common.errors import UserError, check_count
from plantsynth.common.hardware import inference
from plantsynth.common.progress import say
from plantsynth.common.ranks import batches, sharded
from plantsynth.data.plants import Plants
from plantsynth.data.provenance import ImageSet
from plantsynth.inference.roles import ClassifierModel, SeedlingGeneratorModel
from plantsynth.inference.sampling import BATCH_SIZE, confidence
from plantsynth.metrics.confusion import confusion_matrix, macro_accuracy, recalls
from plantsynth.metrics.filtering import filtering_curve
from plantsynth.plots.charts import filtering_chart
from plantsynth.runs.checkpoints import read_checkpoint, restore_model
from plantsynth.training.evaluation import Evaluation, Scene

from .confusion import log_confusion
from .samples import scored_labels, scored_samples


class RealRecognition(Evaluation[ClassifierModel, Plants]):
    """A classifier's scores on the real test part."""

    def prepare(self, model: ClassifierModel, data: SplitDataModule[Plants]) -> None:
        _check_alike(model, data, "the checkpoint")

    def evaluate(self, scene: Scene[ClassifierModel, Plants]) -> dict[str, float]:
        plants, classes = scene.data.test, scene.model.classes
        answers = _answers(scene.model, plants)
        matrix = confusion_matrix(torch.tensor(plants.labels), answers, len(classes))
        if scene.final:
            items = zip(scene.data.test_items(), plants.labels, answers, strict=True)
            rows = [item | {"truth": classes[t], "predicted": classes[p]} for item, t, p in items]
            scene.log.table("test_images", list(rows))
        log_confusion(scene.log, "confusion", matrix, classes, "Real test images")
        return _scores(matrix, classes)


class SampleRecognition(Evaluation[SeedlingGeneratorModel, Plants]):
    """The judge's scores on samples, and what filtering by the generator's confidence does."""

    def __init__(self, judge: str | None, per_class: int, per_class_during_training: int) -> None:
        check_count("callbacks.recognition.per_class", per_class)
        self.path, self.counts = judge, {True: per_class, False: per_class_during_training}
        self.judge: ClassifierModel | None = None

    def prepare(self, model: SeedlingGeneratorModel, data: SplitDataModule[Plants]) -> None:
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

    def evaluate(self, scene: Scene[SeedlingGeneratorModel, Plants]) -> dict[str, float]:
        if self.judge is None:
            return {}
        model, classes = scene.model, scene.model.classes
        judge = self.judge.to(model.device)

        def judged(rows: slice) -> tuple[Tensor, Tensor, Tensor]:
            images, labels = scored_samples(scene, rows), scored_labels(model, rows)
            return labels, _recognised(judge, images), confidence(model, images, labels)

        count = self.counts[scene.final] * len(classes)
        results = sharded("judging samples", judged, batches(count, BATCH_SIZE))
        intended, recognised, confidences = map(torch.cat, zip(*results, strict=True))
        matrix = confusion_matrix(intended, recognised, len(classes))
        log_confusion(scene.log, "confusion", matrix, classes, "Samples")
        curve = filtering_curve(intended, recognised, confidences, len(classes))
        scene.log.table("filtering", list(curve))
        scene.log.picture("filtering", filtering_chart({"samples": [curve]}))

        scores = _scores(matrix, classes)
        if scene.final:  # at the generator's size, on images that the judge has not seen
            plants = scene.data.train
            real = confusion_matrix(
                torch.tensor(plants.labels), _answers(judge, plants), len(classes)
            )
            scores["judge/real_macro_accuracy"] = macro_accuracy(real)
            scene.notes["judged_per_class"] = self.counts[True]
        return scores


def _check_alike(
    model: ClassifierModel | SeedlingGeneratorModel, data: SplitDataModule[Plants], name: str
) -> None:
    for fact in ("classes", "framing"):
        if (theirs := getattr(model, fact)) != (ours := data.model_arguments()[fact]):
            raise UserError(f"{name} has {fact} {theirs}, but the data has {ours}")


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
