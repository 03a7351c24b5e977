"""`highway-nav drive`: drive by keyboard, or record a film."""

import argparse
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import highway_nav
from highway_nav import checks
from highway_nav.cli.game.game import Game
from highway_nav.cli.game.screens import FRAME_RATE, add_screen_arguments, present, set_overlays
from highway_nav.maps.town import STYLES

_FILM_SECONDS = 20.0
_MAPS = 10_000
_TOWN_TRAFFIC = 60
# What a policy must find as it was in training.
_POLICY_KEYS = ("observation", "action", "policy_frequency", "simulation_frequency", "navigation")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "scene",
        nargs="?",
        type=Path,
        help="a map, a scenario or a folder of them (default: a generated town)",
    )
    add("--seed", type=int, default=0, metavar="N", help="picks the town and the trip (default: 0)")
    add(
        "--traffic",
        type=int,
        metavar="N",
        help=f"generated cars (default: {_TOWN_TRAFFIC} in a town, up to 20 on a map, none beside a log)",
    )
    add("--style", choices=STYLES, help="of a generated map (default: town)")
    add(
        "--endpoints",
        type=int,
        metavar="N",
        help="the size of a generated map (default: its style's; 50 for a town)",
    )
    add("--autopilot", action="store_true", help="start with the reference driver at the wheel")
    add("--policy", type=Path, metavar="FILE", help="a Stable-Baselines3 model to use as the autopilot")
    add_screen_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    present(partial(new_game, arguments), arguments, _FILM_SECONDS)


def new_game(arguments: argparse.Namespace) -> Game:
    seed = checks.integer("--seed", arguments.seed, 0)
    traffic = _TOWN_TRAFFIC if arguments.scene is None else None
    if arguments.traffic is not None:
        traffic = checks.integer("--traffic", arguments.traffic, 0)
    config: dict[str, Any] = {
        "vehicles_count": traffic,
        "policy_frequency": FRAME_RATE,
        "simulation_frequency": FRAME_RATE,
        "duration": math.inf,
        "navigation_failure_terminal": False,
    }
    policy: Callable[[Any], Any] | None = None
    if arguments.policy is not None:
        from highway_nav.envs.policies import load_policy  # PyTorch is slow to import

        policy = loaded = load_policy(arguments.policy)
        if loaded.env_id == "nav-parking-v0":
            raise ValueError(f"{arguments.policy} was trained to park, which the game does not offer")
        if lacking := set(loaded.unsaved) & set(_POLICY_KEYS):
            raise ValueError(f"{arguments.policy} was saved without its {', '.join(sorted(lacking))}")
        trained = highway_nav.RandomRoadEnv.default_config() | loaded.config
        config |= {key: trained[key] for key in _POLICY_KEYS}
    given = {"style": arguments.style, "target_num_endpoints": arguments.endpoints}
    town = {name: value for name, value in given.items() if value is not None}
    if arguments.scene is not None:
        if arguments.style is not None:
            raise ValueError(f"--style is for generated maps, and {arguments.scene} brings its own")
        env = highway_nav.ScenarioEnv(config | {"scenarios": arguments.scene})
    else:
        env = highway_nav.RandomRoadEnv(
            config | {"map_seed": seed, "num_maps": _MAPS, "generation_params": town}
        )
    game = Game(env, arguments.size, seed, policy)
    game.autopilot |= arguments.autopilot
    set_overlays(game, arguments)
    return game
