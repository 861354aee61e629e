"""`trainer.fast_steps`, as far as a CPU can show it. tests/test_gpu.py has the rest."""

import copy

import numpy as np
import pytest
import torch
from helpers import EXPERIMENTS, UNSCORED, checkpoint, probe, run, same_weights, succeed
from hydra.utils import instantiate
from lightning import Callback, Trainer
from plantsynth.callbacks.compiling import CompiledNetworks
from plantsynth.callbacks.seeds import DerivedSeeds
from replaying import CpuGraph, CpuSteps

from plantsynth.api import load_experiment
from plantsynth.runs.composer import Composer

QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
QUIET |= {"enable_model_summary": False, "limit_val_batches": 0, "accelerator": "cpu"}


class Record(Callback):
    """Keeps the logged values. It also rounds the rates to fp32, in which a graph holds them."""

    def __init__(self):
        self.logged = []

    def on_train_batch_start(self, trainer, *_):
        self.logged.append({name: each.item() for name, each in trainer.callback_metrics.items()})
        for optimizer in trainer.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = float(np.float32(group["lr"]))


def in_full(arguments, name, *words):
    """An experiment whose steps take every branch: root_segmenter's teacher needs images."""
    branches = {
        "root_segmenter": ["data.labelled=2"],
        "wacgan": ["model.optimizer=muon", "model.averaged=true"],
    }
    return load_experiment(*arguments(name), *branches.get(name, []), *words)


def fitted(experiment, steps, *callbacks, **options):
    model, record = copy.deepcopy(experiment.model), Record()
    callbacks = [DerivedSeeds(0), record, *callbacks]
    trainer = Trainer(max_steps=steps, log_every_n_steps=2, callbacks=callbacks, **QUIET | options)
    trainer.fit(model, datamodule=experiment.data)
    return model.state_dict(), record.logged


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_replayed_steps_equal_plain_ones(arguments, name, monkeypatch):
    """A replay runs no Python, so any number that a step keeps on the host would go stale."""
    monkeypatch.setattr("plantsynth.callbacks.capturing.WARM_UP_STEPS", 1)
    experiment, steps = in_full(arguments, name), CpuSteps()
    weights, logged = fitted(experiment, 9, steps)
    assert len(steps.graphs) <= 3, "the batches change their shapes"
    assert sum(max(0, graph.replays - 1) for graph in steps.graphs) >= 3
    plain_weights, plain_logged = fitted(experiment, 9)
    assert logged == plain_logged and same_weights(weights, plain_weights)


@pytest.mark.parametrize(
    "work",
    [
        lambda x: x.sum().item(),
        lambda x: x.cpu().numpy(),
        lambda x: 1 if x.any() else 0,
        lambda x: x[x > 0],
        lambda x: x.nonzero(),
        lambda x: x + torch.rand(3),
        lambda x: x + torch.tensor([1, 2, 3], device=x.device),
    ],
)
def test_the_stand_in_refuses_what_a_cuda_graph_does(work):
    x = torch.ones(3)
    with pytest.raises(AssertionError, match="cannot hold"), CpuGraph().capturing():
        work(x)


def test_a_captured_run_resumes_exactly(arguments, tmp_path):
    """In bf16, with clipped gradients, and with validations and saves between the replays."""
    words = *arguments("judge"), "trainer.accelerator=cpu", "budget.steps=12"
    words += "trainer.precision=bf16-mixed", "trainer.gradient_clip_val=1"
    words += ("+callbacks.steps={_target_:replaying.CpuSteps}",)
    words += (probe("Stop", step=4, trigger=tmp_path / "trigger"),)
    succeed(*words, f"out={tmp_path / 'whole'}")
    (tmp_path / "trigger").touch()
    assert run(*words, f"out={tmp_path / 'broken'}").exit_code == 143
    (group,) = checkpoint(tmp_path / "broken")["optimizer_states"][0]["param_groups"]
    assert isinstance(group["lr"], float) and not group["capturable"]
    succeed(*words, f"out={tmp_path / 'broken'}")
    assert same_weights(*(checkpoint(tmp_path / n)["state_dict"] for n in ("whole", "broken")))


class FirstCalls(Callback):
    """Keeps a copy of each network that a step calls, with its arguments."""

    def __init__(self):
        self.calls = {}

    def on_train_start(self, trainer, module):
        def keep(network, args, kwargs):
            self.calls.setdefault(type(network), (network, args, kwargs))

        self.hooks = [
            n.register_forward_pre_hook(keep, with_kwargs=True) for n in module.children()
        ]

    def on_train_end(self, *_):
        for hook in self.hooks:
            hook.remove()


def assert_compiles_whole(network, *args, **kwargs):
    torch.compiler.reset()
    compiled = torch.compile(network.eval(), fullgraph=True, backend="eager")
    torch.testing.assert_close(
        compiled(*args, **kwargs), network(*args, **kwargs), atol=1e-4, rtol=1e-3
    )


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name != "wacgan"])
def test_every_network_compiles_with_no_graph_break(arguments, name):
    first = FirstCalls()
    fitted(load_experiment(*arguments(name)), 1, first)
    assert first.calls
    for network, args, kwargs in first.calls.values():
        assert_compiles_whole(network, *args, **kwargs)


@pytest.mark.parametrize("name", ["model0", "at_model3"])  # with model1, they have every layer
def test_the_other_root_generators_compile(name):
    words = "experiment=cyclegan", "preset=tiny", f"generator={name}"
    network = instantiate(Composer().resolve(words)["generator"])()
    assert_compiles_whole(network, torch.randn(1, 3, 32, 32))


def test_a_compiled_critic_keeps_its_gradient_penalty(arguments):
    """`aot_eager` has inductor's autograd, which cannot differentiate twice."""
    torch.compiler.reset()
    experiment = load_experiment(*arguments("wacgan_info"), "model.discriminator.dropout=0")
    compiling = CompiledNetworks(True, least_steps=0, backend="aot_eager")
    (weights, logged), (plain_weights, plain) = (
        fitted(experiment, 3, compiling),
        fitted(experiment, 3),
    )
    assert torch._dynamo.utils.counters["aot_autograd"]["ok"] >= 4
    assert logged[-1] == pytest.approx(plain[-1], rel=1e-2)
    assert weights.keys() == plain_weights.keys()
    torch.testing.assert_close(
        *({k: v for k, v in each.items() if "critic" in k} for each in (weights, plain_weights)),
        atol=1e-5,
        rtol=1e-3,
    )


def test_a_short_job_compiles_nothing(arguments, tmp_path, monkeypatch, capsys):
    monkeypatch.delattr("torch.compile")
    succeed(*arguments("judge"), *UNSCORED, "trainer.fast_steps=true", f"out={tmp_path}")
    assert "too short to repay it" in capsys.readouterr().out


def test_a_machine_with_no_compiler_trains(arguments, capsys):
    def missing(*_):
        raise FileNotFoundError("g++")

    experiment = load_experiment(*arguments("judge"))
    weights, _ = fitted(experiment, 1, CompiledNetworks(True, least_steps=0, backend=missing))
    assert "torch.compile fails here" in capsys.readouterr().out
    assert same_weights(weights, fitted(experiment, 1)[0])
