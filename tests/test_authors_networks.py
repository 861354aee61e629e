"""The root paper's networks compute what the authors' own do, from the same weights."""

from functools import cache

import numpy as np
import pytest
import torch
from hydra.utils import instantiate

from plantsynth.runs.composer import Composer

# ruff: noqa: E501
# Measured on the networks of jiwd123/improved_cyclegan and jiwd123/improved_unet, in fp64.
OUTPUTS = {
    "model0": "-0.6297508 -0.1584392 0.3619704 0.2560146 0.5538412 0.1559255 -0.8286213 0.2979724",
    "model1": "0.8560786 0.6382779 -0.1740175 0.2512095 0.3182408 -0.51224 -0.5552928 0.0313725",
    "model2": "-0.7168441 0.8551521 0.4918175 -0.105751 0.245857 -0.8687093 -0.7802055 0.6842656",
    "model3": "-0.2049568 -0.8007098 0.4651427 -0.0175193 0.3839784 0.1334234 0.5723423 0.6310311",
    "model4": "-0.282748 0.4585335 -0.5250915 0.5262821 0.4061409 -0.3011924 -0.0333846 0.5354756",
    "model5": "-0.147115 0.3084626 -0.5919307 0.160324 0.8538258 0.2022472 0.5026373 0.4186049",
    "model6": "-0.1093867 0.6756415 -0.5005347 0.0140395 0.2662985 0.3268372 -0.8817725 0.3003363",
    "model7": "0.3157098 0.661869 0.8987773 0.5446804 -0.3319497 -0.0117587 -0.7298445 0.8531515",
    "at_model1": "0.3234615 0.0350766 0.3307059 0.8561251 -0.1705273 -0.1629186 -0.4020032 -0.4646085",
    "at_model3": "0.1966564 -0.2093857 0.7425271 -0.7171537 0.0804177 0.2243643 -0.6056756 0.3055535",
    "at_model4": "-0.3138383 0.6560737 0.1548598 0.2811178 0.5711355 0.4051172 -0.5433218 0.3712258",
    "discriminator": "-0.1960263",
    "improved_unet": "-0.1442907 0.0441372 -0.0915318 -0.0124786 -0.081578 -0.0153874 -0.085638 -0.0265931",
}


def network_called(name):
    if name == "improved_unet":
        return instantiate(
            Composer().resolve(["experiment=unet"])["model"]["network"], pretrained=False
        )()
    generator = [] if name == "discriminator" else [f"generator={name}"]
    model = Composer().resolve(["experiment=cyclegan", *generator])["model"]
    with torch.device("meta"):  # random weights would only be overwritten
        network = instantiate(model["generator" if generator else name])()
    return network.double().to_empty(device="cpu")


@pytest.mark.parametrize("name", OUTPUTS)
def test_outputs(name):
    network = network_called(name).double().eval().requires_grad_(False)
    normal = cache(lambda count: np.random.RandomState(count).standard_normal(count))
    for key, weight in network.named_parameters():
        weight.copy_(torch.from_numpy(normal(weight.numel())).view_as(weight))
        weight.mul_((len(weight) / weight.numel()) ** 0.5 * (0.1 if key.endswith("bias") else 1))
    y = network(torch.tensor(np.random.RandomState(0).uniform(-1, 1, (1, 3, 96, 96))))
    if name != "discriminator":
        y = torch.stack([y[0, i % y.shape[1], 13 * i, 95 - 11 * i] for i in range(8)])
    assert y.tolist() == pytest.approx(list(map(float, OUTPUTS[name].split())), abs=2e-7)
