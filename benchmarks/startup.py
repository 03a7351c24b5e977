"""From a new process to a first step, with an empty kernel cache and a full one. Wall time."""

import os
import subprocess
import sys
import tempfile
import time

from highway_nav.cli.timing import report

FIRST_STEP = """
import gymnasium as gym
env = gym.make("highway_nav:nav-random-road-v0")
env.reset(seed=0)
env.step(env.unwrapped.expert_action())
"""


def seconds(arguments, cache, processes=1, repeats=1):
    times = []
    for _ in range(repeats):
        start, variables = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, *arguments]
        running = [
            subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) for _ in range(processes)
        ]
        assert not any(process.wait() for process in running)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        report("first run, compiling", f"{seconds(['-c', FIRST_STEP], cache):.1f} s", "40 s")
        ours, theirs = (
            seconds(["-c", code], cache, repeats=3) for code in (FIRST_STEP, "import highway_env")
        )
        report(f"later runs, beyond `import highway_env` ({theirs:.2f} s)", f"{ours - theirs:.2f} s", "1 s")
        report("highway-nav --help", f"{seconds(['-m', 'highway_nav', '--help'], cache, repeats=3):.2f} s")
    if "--workers" in sys.argv:
        with tempfile.TemporaryDirectory() as cache:
            report("eight workers that compile at once", f"{seconds(['-c', FIRST_STEP], cache, 8):.0f} s")
