"""What a CUDA graph does to a training step, and what it forbids, on a CPU."""

from contextlib import contextmanager, nullcontext

import torch
from plantsynth.callbacks.capturing import CapturedSteps
from torch.utils._pytree import tree_leaves, tree_map_only

from benchmarks.operators import HostCalls, Operators, computes


class Tape(Operators):
    """Keeps every operator with its tensors."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        results = super().__torch_dispatch__(operator, types, args, kwargs)
        if computes(operator):  # aliases keep the shapes that the tensors have now
            call = tree_map_only(torch.Tensor, torch.ops.aten.alias, (args, kwargs or {}, results))
            self.calls.append((operator, *call))
        return results


class CpuGraph:
    """As a CUDA graph, it replays the same operators on the same memory, with no Python between.

    Capturing runs them too, which stands for the first replay.
    """

    warming_up = nullcontext

    def __init__(self):
        self.tape, self.replays = Tape(), 0

    @contextmanager
    def capturing(self):
        with HostCalls() as calls, self.tape:
            yield
        assert not calls.found + self.tape.found, "a CUDA graph cannot hold these"

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        for operator, args, kwargs, results in self.tape.calls if self.replays > 1 else ():
            again = operator(*args, **kwargs)
            for place, value in zip(tree_leaves(results), tree_leaves(again), strict=True):
                if isinstance(place, torch.Tensor) and value is not None:
                    place.data.copy_(value)


class CpuSteps(CapturedSteps):
    device_type = "cpu"

    def __init__(self):
        super().__init__(enabled=True)
        self.graphs = []

    def new_graph(self):
        self.graphs.append(CpuGraph())
        return self.graphs[-1]
