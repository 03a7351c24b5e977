"""On a first run, other cores compile the slowest kernels while a command builds its map.

A child process compiles one kernel into the cache, from which the command then loads it.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from highway_nav.compiler.jit import source_hash
from highway_nav.envs.tasks.random_road import RandomRoadEnv
from highway_nav.sim.engine.step import ALL_TICKS, reference_actions, step

_KERNELS: dict[str, Any] = {"step": step, "reference_actions": reference_actions}  # the slowest first


@contextmanager
def head_start() -> Iterator[None]:
    """Make and reset an environment of the driving task in the block, and step it only afterwards."""
    missing = [name for name in _KERNELS if _belongs_in_cache(name)]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with ExitStack() as stack:
        children = []
        for name in missing[: cores - 1]:
            # If a child fails, the command compiles that kernel itself, and tells of any error then.
            command = [sys.executable, "-m", __name__, name]
            children.append(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)))
            stack.callback(children[-1].kill)
        yield
        for name in missing[len(children) :]:
            _compile(name)
        for child in children:
            child.wait()


def _belongs_in_cache(name: str) -> bool:
    """Is there a cache, which holds the kernel for no task yet?"""
    kernel = _KERNELS[name]
    folder = kernel.stats.cache_path if hasattr(kernel, "stats") else None
    if folder is None:
        return False
    return not any(Path(folder).glob(f"*.{source_hash(Path(kernel.py_func.__code__.co_filename))}.{name}.*"))


def _compile(name: str) -> None:
    """By a call that runs no world, and so needs no map."""
    simulation = RandomRoadEnv.new_simulation(RandomRoadEnv.read_config(RandomRoadEnv.default_config()), 1)
    task, state = simulation._task(), simulation.state
    if name == "step":
        step(task, 0, 0, True, 0, ALL_TICKS, False)
    else:
        reference_actions(task.replace(batch=task.batch.replace(worlds=state.worlds[:0])), state.actions)


if __name__ == "__main__":
    _compile(sys.argv[1])
