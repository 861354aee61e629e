import numpy as np
import torch
from lightning import Trainer
from plantsynth.lightning_modules.appearance import measure_plants

from plantsynth.api import load_experiment
from plantsynth.data.plants import Plants
from plantsynth.networks.plant_encoder import PlantEncoder


def test_a_turned_plant_has_the_same_appearance_and_another_colour_has_not():
    pixels = np.zeros((3, 48, 48, 3), np.uint8)
    pixels[0, 20:28, 8:40] = pixels[1, 8:40, 20:28] = 60, 160, 40
    pixels[2, 20:28, 8:40] = 160, 200, 40
    plants = Plants(pixels, np.zeros(3, int), [""] * 3, [""] * 3, ["a"], 32, np.arange(3))
    torch.manual_seed(0)
    _, (level, upright, yellow) = measure_plants(
        plants, PlantEncoder("test_resnet", False, 32, [0]), 1
    )
    assert torch.dist(level, upright) < 0.1 * torch.dist(level, yellow)


def test_a_sample_starts_from_a_plant_of_its_own_class(plants):
    model = load_experiment("experiment=seedling_flow", "preset=tiny", f"data.root={plants}").model
    model.seen_counts[:] = 2
    model.seen_appearances[1, :2], model.seen_sizes[1, :2] = (
        torch.tensor([[10.0], [20.0]]),
        torch.tensor([0.25, 0.5]),
    )
    noise, controls = model.draw_latents(torch.ones(32).long(), torch.Generator().manual_seed(0))
    appearances = noise[:, -model.appearance :]
    assert set(controls[:, 1].tolist()) == {0.25, 0.5} and appearances.std(1).min() > 0.1
    torch.testing.assert_close(appearances.mean(1), 40 * controls[:, 1], atol=0.5, rtol=0)


def test_the_encoder_is_pretrained_wherever_it_is_used(arguments, trained):
    """No checkpoint holds its weights, so `init=` cannot stand in for their download."""
    words = "model.encoder.pretrained=true", f"init={trained('seedling_flow')}"
    model = load_experiment(*arguments("seedling_flow"), *words).model
    assert model.make_encoder.keywords["pretrained"]


def test_a_resumed_flow_keeps_the_appearances_that_it_trained_on(arguments, trained):
    file = trained("seedling_flow") / "checkpoints/last.ckpt"
    experiment = load_experiment(*arguments("seedling_flow"), "model.encoder.name=test_convnext")
    trainer = Trainer(max_steps=5, logger=False, enable_checkpointing=False, limit_val_batches=0)
    trainer.fit(experiment.model, datamodule=experiment.data, ckpt_path=file, weights_only=True)
    stored = torch.load(file)
    assert stored["appearances"].any()
    assert torch.equal(experiment.model.appearances.cpu(), stored["appearances"])
    assert torch.equal(
        experiment.model.seen_appearances.cpu(), stored["state_dict"]["seen_appearances"]
    )
