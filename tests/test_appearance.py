import numpy as np
import torch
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
