"""`highway-nav demo`"""

import argparse
import time
from typing import Any

import gymnasium as gym
import numpy as np

from highway_nav import checks
from highway_nav.render.plots import plot_map

_ENDINGS = {
    "is_success": "arrived",
    "crashed": "crashed",
    "off_road": "left the road",
    "navigation_failure": "lost its route",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="picks the town and the trip")
    parser.add_argument("--traffic", type=int, default=20, help="the number of other cars")
    parser.add_argument("--output", default="demo.png", help="where the picture goes")


def run(arguments: argparse.Namespace) -> int:
    seed = checks.integer("--seed", arguments.seed, 0)
    config = {"num_maps": 1, "map_seed": seed, "vehicles_count": arguments.traffic}
    env = gym.make("nav-random-road-v0", config=config | {"goal_distance": [900, 1500], "duration": 600})
    inner: Any = env.unwrapped
    distance, path = env.reset(seed=seed)[1]["distance_to_goal"], [inner.vehicle.position.copy()]
    actions, ended = [], False
    while not ended:
        actions.append(inner.expert_action())
        _, _, terminated, truncated, info = env.step(actions[-1])
        path.append(inner.vehicle.position.copy())
        ended = terminated or truncated

    env.reset(seed=seed)  # Time the same trip again, with every kernel ready and nobody watching.
    start = time.perf_counter()
    for action in actions:
        env.step(action)
    rate = len(actions) / (time.perf_counter() - start)

    road_map = inner.road_map
    outcome = next((words for key, words in _ENDINGS.items() if info[key]), "ran out of time")
    kilometres = road_map.lane_lengths.sum() / 1000
    print(f"Town {seed}: {len(road_map.junctions)} junctions, {kilometres:.1f} km of lanes.")
    print(f"Route: {distance:,.0f} m, among {arguments.traffic} other cars.")
    print(f"The reference driver {outcome} after {inner.time:.0f} s.")
    print(f"{len(actions):,} steps at {rate:,.0f} steps per second.")
    ax = plot_map(road_map)
    ax.plot(*np.transpose(path), color="#19c3ff", linewidth=1.6, label="path driven")
    ax.plot(*path[0], "o", color="#19c3ff", markeredgecolor="black", markersize=9, label="start")
    ax.plot(
        *inner.route.goal_position, "*", color="#ffd23f", markeredgecolor="black", markersize=16, label="goal"
    )
    ax.legend(loc="upper right")
    ax.figure.savefig(arguments.output)  # type: ignore[union-attr]
    print(f"Saved {arguments.output}")
    return 0 if info["is_success"] else 1
