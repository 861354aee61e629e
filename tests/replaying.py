"""What a CUDA graph does to a training step, and what it forbids, on a CPU."""

from contextlib import contextmanager, nullcontext

import torch
from plantsynth.callbacks.capturing import CapturedSteps
from torch.overrides import TorchFunctionMode
from torch.utils._device import _device_constructors
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
READS = {"item", "tolist", "numpy", "cpu", "__array__", "__bool__", "__int__", "__float__"}


class HostTraffic(TorchFunctionMode):
    """Fails on a call that would read from a GPU, or make a tensor that is not on it."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        assert function.__name__ not in {*READS, "__index__"}, "this reads from the device"
        assert function.__name__ != "new_tensor", "this copies from the host"
        if function in _device_constructors():
            assert kwargs.get("device") is not None, "this makes a tensor on the host"
        return function(*args, **kwargs)


class Tape(TorchDispatchMode):
    """Lists every operator with its tensors, and fails on those that a graph cannot hold."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        assert operator is not aten.lift_fresh.default, "this copies from the host"
        if operator.overloadpacket in (aten.index, aten.index_put, aten.index_put_):
            kinds = {index.dtype for index in args[1] if index is not None}
            assert not kinds & {torch.bool, torch.uint8}, "this shape depends on the data"
        else:
            assert torch.Tag.dynamic_output_shape not in operator.tags, "so does this shape"
        results = operator(*args, **kwargs or {})
        # Aliases keep the shapes that the tensors have now. Views need no replay.
        is_view = operator.is_view or torch.Tag.inplace_view in operator.tags
        if not is_view and operator.namespace == "aten":
            self.calls.append(
                (operator, *tree_map_only(torch.Tensor, aten.alias, (args, kwargs or {}, results)))
            )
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
        with HostTraffic(), self.tape:
            yield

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
