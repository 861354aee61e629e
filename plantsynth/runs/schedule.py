"""How far a training has come, for learning rates and whatever else follows the budget."""

from lightning import Trainer


def training_progress(trainer: Trainer) -> float:
    """From 0 to 1: the share of the steps that is done, or of the minutes if that is larger."""
    steps = trainer.estimated_stepping_batches
    by_steps = trainer.global_step / steps if steps > 0 else 0.0
    by_time = (getattr(each, "time_share", 0.0) for each in trainer.callbacks)  # type: ignore[attr-defined]
    return min(1.0, max([by_steps, *by_time]))
