"""On a first run, another core compiles the slowest kernels while a command builds its map.

A child process compiles them into the cache, from which the command then loads them. They share most of
their helpers, so a second child would gain little.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from highway_nav.compiler.jit import source_hash
from highway_nav.envs.tasks.random_road import RandomRoadEnv
from highway_nav.sim.engine.step import ALL_TICKS, reference_actions, step


@contextmanager
def head_start() -> Iterator[None]:
    """Make and reset an environment of the driving task in the block, and step it only afterwards."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if cores < 2 or not _belongs_in_cache(step):
        yield
        return
    # If the child fails, the command compiles the kernels itself, and tells of any error then.
    with subprocess.Popen([sys.executable, "-m", __name__], stderr=subprocess.DEVNULL) as child:
        try:
            yield
            child.wait()
        finally:
            child.kill()


def _belongs_in_cache(kernel: Any) -> bool:
    """Is there a cache, which holds the kernel for no task yet?"""
    folder = kernel.stats.cache_path if hasattr(kernel, "stats") else None
    if folder is None:
        return False
    code = kernel.py_func.__code__
    return not any(Path(folder).glob(f"*.{source_hash(Path(code.co_filename))}.{code.co_name}.*"))


def _compile() -> None:
    """By calls that run no world, and so need no map."""
    simulation = RandomRoadEnv.new_simulation(RandomRoadEnv.read_config(RandomRoadEnv.default_config()), 1)
    task, state = simulation._task(), simulation.state
    step(task, 0, 0, True, 0, ALL_TICKS, False)
    reference_actions(task.replace(batch=task.batch.replace(worlds=state.worlds[:0])), state.actions)


if __name__ == "__main__":
    _compile()
