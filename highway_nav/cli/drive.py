"""`highway-nav drive`: drive by keyboard, or record a film."""

import argparse
import math
from functools import partial
from pathlib import Path
from typing import Any

from highway_nav import checks
from highway_nav.cli.game.game import Game
from highway_nav.cli.game.screens import FRAME_RATE, add_screen_arguments, present, set_overlays
from highway_nav.cli.head_start import head_start
from highway_nav.cli.streets import CITY, TOWN, add_street_arguments, lively_seed, street_config
from highway_nav.envs.policies import load_policy
from highway_nav.envs.registry import env_class_of
from highway_nav.maps.town import STYLES

_FILM_SECONDS = 20.0
_MAPS = 10_000
_CITY_TRIPS = {"goal_distance": [400, 800], "short_trip_chance": 0.0}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "scene",
        nargs="?",
        type=Path,
        help="a map, a scenario or a folder of them (default: a generated city)",
    )
    add("--seed", type=int, default=0, metavar="N", help="picks the map and the trip (default: 0)")
    add_street_arguments(parser)
    add("--style", choices=STYLES, help="of a generated map (default: mixed, or town with --traffic)")
    add("--endpoints", type=int, metavar="N", help="the size of a generated map (default: its style's)")
    add("--autopilot", action="store_true", help="start with the reference driver at the wheel")
    add("--policy", metavar="FILE", help="a saved policy, or pretrained, to use as the autopilot")
    add_screen_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    present(partial(new_game, arguments), arguments, _FILM_SECONDS)


def new_game(arguments: argparse.Namespace) -> Game:
    seed = checks.integer("--seed", arguments.seed, 0)
    env_id, config = _environment(arguments, seed)
    config |= {"policy_frequency": FRAME_RATE, "simulation_frequency": FRAME_RATE}
    config |= {"duration": math.inf, "navigation_failure_terminal": False} | street_config(arguments)
    policy = None if arguments.policy is None else load_policy(arguments.policy)
    if policy is not None:
        if policy.env_id == "nav-parking-v0":
            raise ValueError(f"{arguments.policy} was trained to park, which the game does not offer")
        config |= policy.interface(env_id)
    with head_start():
        env = env_class_of(env_id)(config)
        game = Game(env, arguments.size, lively_seed(env, seed), policy)
    game.autopilot |= arguments.autopilot
    set_overlays(game, arguments)
    return game


def _environment(arguments: argparse.Namespace, seed: int) -> tuple[str, dict[str, Any]]:
    """Its id, and the config of its maps and trips."""
    if arguments.scene is not None:
        if arguments.style is not None:
            raise ValueError(f"--style is for generated maps, and {arguments.scene} brings its own")
        return "nav-scenario-v0", {"scenarios": arguments.scene}
    given = {"style": arguments.style, "target_num_endpoints": arguments.endpoints}
    params = {name: value for name, value in given.items() if value is not None}
    maps = {"map_seed": seed, "num_maps": _MAPS, "generation_params": params}
    return (CITY, maps | _CITY_TRIPS) if arguments.traffic is None else (TOWN, maps)
