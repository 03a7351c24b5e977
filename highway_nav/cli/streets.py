"""The options by which `demo` and `drive` fill their streets."""

import argparse
from typing import Any

import numpy as np

from highway_nav import checks
from highway_nav.envs.tasks.city import FULL_STREETS
from highway_nav.sim.city.config import HAZARDS

CITY, TOWN = "nav-city-v0", "nav-random-road-v0"
NEARBY = 50.0
"""[m]"""

_TRIES, _COMPANY = 16, 5  # trips; vehicles that move near the start
_MOVING = 2.0  # [m/s]


def add_street_arguments(parser: argparse.ArgumentParser) -> None:
    add, rate = parser.add_argument, FULL_STREETS["hazard_rate"]
    add(
        "--density",
        type=float,
        metavar="X",
        help="scales the road users around the car (default: 1 in the city)",
    )
    add("--hazard-rate", type=float, metavar="X", help=f"hazards per km (default: {rate:g} in the city)")
    add(
        "--hazard", choices=HAZARDS, action="append", default=[], help="put one on each trip; may be repeated"
    )
    add(
        "--traffic",
        type=int,
        metavar="N",
        help="N cars spread over the map; a generated one is then a plain town",
    )


def street_config(arguments: argparse.Namespace) -> dict[str, Any]:
    """What the options ask for, of the city or of any other map."""
    config: dict[str, Any] = {}
    if arguments.traffic is not None:
        config["vehicles_count"] = checks.integer("--traffic", arguments.traffic, 0)
    if arguments.density is not None:
        config |= {key: value for key, value in FULL_STREETS.items() if key.startswith("traffic_")}
        config["density"] = checks.real("--density", arguments.density, 0, 10)
    if arguments.density == 0 or arguments.hazard:  # Then the streets hold only what was asked for.
        config["hazard_rate"] = 0.0
    if arguments.hazard_rate is not None:
        config["hazard_rate"] = checks.real("--hazard-rate", arguments.hazard_rate, 0, 100)
    # One after another along the route.
    hazards = [{"type": kind, "at": [60 + 120 * k, 150 + 120 * k]} for k, kind in enumerate(arguments.hazard)]
    return config | {"hazards": hazards} if hazards else config


def nearby(env: Any) -> np.ndarray:
    """The other road users around the first controlled car."""
    users = env.road_users
    is_near = np.hypot(users["x"] - users["x"][0], users["y"] - users["y"][0]) < NEARBY
    return users[is_near & users["present"] & ~users["controlled"]]


def lively_seed(env: Any, seed: int) -> int:
    """The first seed from this one whose trip on map 0 starts among traffic, or else the busiest of a few."""
    company = {}
    for own in range(seed, seed + (_TRIES if env.config["density"] else 0)):
        env.reset(seed=own, options={"map": 0})
        others = nearby(env)
        company[own] = np.count_nonzero((others["kind"] == 0) & (others["speed"] > _MOVING))
        if company[own] >= _COMPANY:
            break
    return max(company, key=company.__getitem__, default=seed)
