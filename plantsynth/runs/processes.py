"""Child processes that report one result and never outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any


class Child[Result]:
    """A process that does one piece of work.

    Args:
        work: What it calls.
        method: Of starting it. `forkserver` copies a process that has the imports done.
        log: A file for its output, in place of the terminal.
    """

    def __init__(self, work: Callable[[], Result], method: str, log: Path | None = None) -> None:
        context: Any = multiprocessing.get_context(method)
        self.receiver, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=_serve, args=(work, sender, log))
        self.process.start()
        sender.close()

    def collect(self) -> tuple[Result | None, int | None]:
        """Waits for the end. The result is None if the child died without one."""
        self.process.join()
        try:
            result = self.receiver.recv() if self.receiver.poll() else None
        except EOFError:
            result = None
        return result, self.process.exitcode


def start_fork_server() -> None:
    """Starts the process that `forkserver` children are copies of, unless it runs already."""
    # Otherwise an import that asks whether there is a GPU would spoil CUDA for every fork.
    os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    forkserver.set_forkserver_preload(["plantsynth.runs.preloaded"])
    forkserver.ensure_running()


def first_to_end[Result](children: Sequence[Child[Result]]) -> Child[Result]:
    """If we are interrupted or requeued meanwhile, the children get to save their work first."""
    try:
        # A child's own workers may hold its sentinel open for a while, so poll the exit code too.
        while not (ended := [child for child in children if child.process.exitcode is not None]):
            wait([child.process.sentinel for child in children], timeout=1)
    except BaseException:
        for child in children:
            child.process.terminate()
        for child in children:
            child.receiver.poll(None)  # the same signal may have ended the server that `join` asks
            child.process.join()
        raise
    return ended[0]


def run_together[Result](
    works: Sequence[Callable[[], Result]], is_failure: Callable[[Result], bool]
) -> tuple[Result | None, int | None]:
    """The first one's result, or else the first failure: the rest would wait for it for ever."""
    # A sweep's job has the imports and has computed nothing yet, so it is safe to copy.
    method = "fork" if multiprocessing.parent_process() else "forkserver"
    if method == "forkserver":
        start_fork_server()
    children = [Child(work, method) for work in works]
    running, results = list(children), {}
    while running:
        child = first_to_end(running)
        running.remove(child)
        result, _ = results[child] = child.collect()
        if result is None or is_failure(result):
            for other in running:
                other.process.join(timeout=5)  # time to record the same failure
                other.process.kill()
            return results[child]
    return results[children[0]]


def _serve[Result](work: Callable[[], Result], sender: Connection, log: Path | None) -> None:
    threading.Thread(target=_die_with_parent, daemon=True).start()
    if log is not None:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
    sender.send(work())


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGKILL)
