"""Pictures per second at 1200 x 700: `rgb_array` beside random-road-v0's, and the game on a large map.

The game opens a window if there is a display. Showing it then takes the display server's time too, which
CPU time leaves out, so the game's line gives both clocks.
"""

import argparse
import time
import warnings

import gymnasium as gym
import numpy as np
from highway_env.road.generation.generator import default_params

import highway_nav
from highway_nav.cli import drive
from highway_nav.cli.game.screens import Window, show_next
from highway_nav.cli.timing import report
from highway_nav.render.overlays import Overlay
from highway_nav.render.window import open_window

SCREEN = {"screen_width": 1200, "screen_height": 700, "scaling": 5.5}
ENDPOINTS = {"target_num_endpoints": 100}


def pictures_per_second(env, policy, count):
    """One `render` after every step, of which only the `render` is timed."""
    env.reset(seed=0)
    env.render()
    spent = 0.0
    for _ in range(count):
        if any(env.step(policy())[2:4]):
            env.reset()
        start = time.process_time()
        image = env.render()
        spent += time.process_time() - start
    assert image.any(), "random-road-v0 draws nothing under SDL's dummy driver"
    return count / spent


def rgb_array():
    config = SCREEN | {"generation_params": default_params() | ENDPOINTS, "policy_frequency": 15}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It is marked as experimental.
        peer = gym.make("highway_env:random-road-v0", render_mode="rgb_array", config=config)
    theirs = pictures_per_second(peer, lambda: np.zeros(2), 200)
    report("rgb_array, random-road-v0, 100 endpoints", f"{theirs:,.0f} /s")
    for label, switches in {"": {}, ", lanes coloured": {"show_feasibility": True}}.items():
        env = highway_nav.RandomRoadEnv(
            SCREEN | switches | {"generation_params": ENDPOINTS, "num_maps": 1}, "rgb_array"
        )
        ours = pictures_per_second(env, env.expert_action, 2000)
        report(
            f"rgb_array, nav-random-road-v0, in traffic{label}",
            f"{ours:,.0f} /s = {ours / theirs:.1f}x",
            "5x",
        )


def game():
    parser = argparse.ArgumentParser()
    drive.add_arguments(parser)
    played = drive.new_game(parser.parse_args(["--endpoints", "1000", "--traffic", "200", "--autopilot"]))
    open_window(1200, 700)
    for label, everything in {"as it starts": False, "turning camera, all overlays": True}.items():
        played.chase.rotating = played.renderer.lidar = everything
        played.renderer.overlay = Overlay.ALL if everything else Overlay.OFF
        show_next(played, 1 / 60, Window())
        clocks = [(time.process_time(), time.perf_counter())]
        for _ in range(1800):
            show_next(played, 1 / 60, Window())
            clocks.append((time.process_time(), time.perf_counter()))
        cpu, wall = np.diff(clocks, axis=0).T
        report(f"game, 1,000 endpoints, 200 cars, {label}", f"{1 / cpu.mean():,.0f} /s", "60 /s")
        report("  by the wall clock", f"{1 / wall.mean():,.0f} /s")
        report("  the slowest 1% of pictures take", f"{1000 * np.percentile(cpu, 99):.1f} ms", "16.7 ms")


if __name__ == "__main__":
    rgb_array()
    game()
