import pytest
import torch
from plantsynth.lightning_modules.flow_sampler import integrate

MEAN, SPREAD = 0.7, 0.4


def ideal(noisy, time):
    """E[x | x_t], for independent pixels from N(MEAN, SPREAD²)."""
    variance = (time * SPREAD) ** 2 + (1 - time) ** 2
    return MEAN + time * SPREAD**2 / variance * (noisy - time * MEAN)


def noise(count):
    return torch.randn(count, 3, 16, 16, generator=torch.Generator().manual_seed(0))


def test_an_ideal_network_gives_back_its_distribution():
    samples = integrate(ideal, noise(200), 24)
    assert samples.mean().item() == pytest.approx(MEAN, abs=0.01)
    assert samples.std().item() == pytest.approx(SPREAD, rel=0.1)
    # Noise that was reused carelessly would make whole images lighter or darker.
    assert samples.mean((1, 2, 3)).std().item() == pytest.approx(SPREAD / 768**0.5, rel=0.2)


@pytest.mark.parametrize("steps", [1, 2, 12])
def test_an_image_does_not_depend_on_its_batch(steps):
    start = noise(5)
    torch.testing.assert_close(
        integrate(ideal, start, steps)[3:], integrate(ideal, start[3:], steps)
    )
    assert torch.equal(start, noise(5))
