"""`highway-nav demo`"""

import argparse
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from highway_nav import checks, storage
from highway_nav.cli.head_start import head_start
from highway_nav.cli.outputs import Origin, add_overwrite_argument, check_outputs, save_figure
from highway_nav.cli.streets import (
    CITY,
    NEARBY,
    TOWN,
    add_street_arguments,
    lively_seed,
    nearby,
    street_config,
)
from highway_nav.evaluation.records import INFRACTIONS
from highway_nav.render.plots import plot_map
from highway_nav.sim.city.config import HAZARDS

_TRIP = {"goal_distance": [900, 1500], "short_trip_chance": 0.0, "duration": 1200}
_ENDINGS = {
    "is_success": "arrived",
    "crashed": "crashed",
    "off_road": "left the road",
    "navigation_failure": "lost its route",
    "red_light": "ran a red light",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="picks the map and the trip")
    add_street_arguments(parser)
    parser.add_argument("--output", type=Path, help="the picture (default: demo.png)")
    add_overwrite_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    seed = checks.integer("--seed", arguments.seed, 0)
    config = {"num_maps": 1, "map_seed": seed} | street_config(arguments)
    env_id = CITY if arguments.traffic is None else TOWN
    picture, origin = arguments.output or Path("demo.png"), Origin("demo", config)
    check_outputs({picture: origin}, arguments.overwrite or arguments.output is not None)
    storage.check_writable(picture)
    with head_start():
        env = gym.make(env_id, config=config | _TRIP)
        inner: Any = env.unwrapped
        trip = lively_seed(inner, seed)
    distance, path = env.reset(seed=trip)[1]["distance_to_goal"], [inner.vehicle.position.copy()]
    actions, infractions, hazards, company, ended = [], set[str](), [], 0, False
    while not ended:
        actions.append(inner.expert_action())
        _, _, terminated, truncated, info = env.step(actions[-1])
        path.append(inner.vehicle.position.copy())
        infractions.update(filter(info.get, INFRACTIONS))
        hazards += [HAZARDS[info["hazard"]].replace("_", " ")] if info["hazard"] >= 0 else []
        company += len(nearby(inner))
        ended = terminated or truncated

    env.reset(seed=trip)  # Time the same trip again, with every kernel ready and nobody watching.
    start = time.perf_counter()
    for action in actions:
        env.step(action)
    rate = len(actions) / (time.perf_counter() - start)

    road_map = inner.road_map
    outcome = next((words for key, words in _ENDINGS.items() if info[key]), "ran out of time")
    kilometres = road_map.lane_lengths.sum() / 1000
    name, around = "City" if env_id == CITY else "Town", company / len(actions)
    print(f"{name} {seed}: {len(road_map.junctions)} junctions, {kilometres:.1f} km of lanes.")
    print(f"Route: {distance:,.0f} m, with {around:.1f} road users within {NEARBY:g} m on average.")
    if hazards:
        print(f"Hazards on the way: {', '.join(hazards)}.")
    record = ", ".join(sorted(infractions)).replace("_", " ") or "none"
    print(f"The reference driver {outcome} after {inner.time:.0f} s. Infractions: {record}.")
    print(f"{len(actions):,} steps at {rate:,.0f} steps per second.")
    ax = plot_map(road_map)
    ax.plot(*np.transpose(path), color="#19c3ff", linewidth=1.6, label="path driven")
    ax.plot(*path[0], "o", color="#19c3ff", markeredgecolor="black", markersize=9, label="start")
    ax.plot(
        *inner.route.goal_position, "*", color="#ffd23f", markeredgecolor="black", markersize=16, label="goal"
    )
    ax.legend(loc="upper right")
    save_figure(ax.figure, picture, origin)
    print(f"Saved {picture}")
    return 0 if info["is_success"] else 1
