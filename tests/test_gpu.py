"""`trainer.fast_steps` on a real GPU, against plain steps. `make gpu-check` runs these."""

import pytest
import torch
from helpers import EXPERIMENTS, checkpoint, probe, run, same_weights, succeed
from plantsynth.callbacks.capturing import CapturedSteps, CudaGraph
from plantsynth.callbacks.compiling import CompiledNetworks
from test_steps import fitted, in_full

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
STEPS = 24


@pytest.fixture
def replays(monkeypatch):
    """Grows by one with each replay."""
    made, replay = [], CudaGraph.replay
    monkeypatch.setattr(CudaGraph, "replay", lambda graph: made.append(replay(graph)))
    return made


def assert_trains_alike(experiment, callbacks, precision):
    """A GPU adds in no fixed order, and Adam magnifies that, so the two runs only stay close."""
    options = {"accelerator": "gpu", "devices": 1, "precision": precision}
    fast, plain = (fitted(experiment, STEPS, *each, **options) for each in (callbacks, []))
    for ours, theirs in zip(fast[1][:10], plain[1], strict=False):
        assert ours == pytest.approx(theirs, rel=0.1, abs=0.1)
    changes = [
        torch.cat([(weights[name] - first).flatten() for name, first in trained(experiment.model)])
        for weights, _ in (fast, plain)
    ]
    assert torch.cosine_similarity(*changes, dim=0) > 0.8
    assert changes[0].norm().item() == pytest.approx(changes[1].norm().item(), rel=0.1)


def trained(model):
    return [(name, each.detach()) for name, each in model.named_parameters() if each.ndim > 1]


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_captured_steps_follow_plain_ones(arguments, name, precision, replays):
    assert_trains_alike(in_full(arguments, name), [CapturedSteps(True)], precision)
    assert len(replays) > STEPS / 2


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name != "wacgan"])
def test_compiled_steps_follow_plain_ones(arguments, name, replays, monkeypatch):
    torch.compiler.reset()
    monkeypatch.setattr("torch._inductor.config.fallback_random", True)  # the same draws
    words = ["model.discriminator.dropout=0"] if name == "wacgan_info" else []
    callbacks = [CompiledNetworks(True, least_steps=0), CapturedSteps(True)]
    assert_trains_alike(in_full(arguments, name, *words), callbacks, "32-true")
    assert callbacks[0].compiled and len(replays) > STEPS / 2


@pytest.mark.parametrize("name", ["wacgan_info", "judge"])
def test_a_captured_run_resumes(arguments, name, tmp_path, monkeypatch):
    """After the stop come plain steps again, and they must equal the replays of the other run."""
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    words = *arguments(name), "trainer.fast_steps=true", "budget.steps=12"
    words += "trainer.deterministic=warn", "trainer.benchmark=false"
    words += (probe("Stop", step=5, trigger=tmp_path / "trigger"),)
    try:
        succeed(*words, f"out={tmp_path / 'whole'}")
        (tmp_path / "trigger").touch()
        assert run(*words, f"out={tmp_path / 'broken'}").exit_code == 143
        succeed(*words, f"out={tmp_path / 'broken'}")
    finally:
        torch.use_deterministic_algorithms(False)
    assert same_weights(*(checkpoint(tmp_path / n)["state_dict"] for n in ("whole", "broken")))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus_keep_the_same_weights_in_captured_steps(arguments, tmp_path):
    words = *arguments("wacgan_info"), "trainer=ddp", "trainer.fast_steps=true", "budget.steps=12"
    succeed(*words, probe("Witness", folder=tmp_path / "seen"), f"out={tmp_path / 'run'}")
    ranks = (torch.load(tmp_path / f"seen/rank{rank}.pt", "cpu") for rank in (0, 1))
    assert same_weights(*(each["weights"] for each in ranks))
