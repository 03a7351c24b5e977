"""`highway-nav bench`"""

import argparse
import itertools

import gymnasium as gym
import highway_env  # noqa: F401 (registers the peer)

from highway_nav import checks
from highway_nav.cli.timing import (
    batch_steps_per_second,
    report,
    seconds_per_call,
    steps_per_second,
    yardstick,
)
from highway_nav.maps.town import generate_map

TOWN = "nav-random-road-v0"
LIKE_HIGHWAY_FAST = {
    "observation": {"type": "Kinematics"},
    "action": {"type": "DiscreteMetaAction"},
    "simulation_frequency": 5,
    "policy_frequency": 1,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=1.0, help="spent on each figure")
    parser.add_argument("--worlds", type=int, default=1024, help="in the vector environment")


def run(arguments: argparse.Namespace) -> None:
    budget = checks.real("--seconds", arguments.seconds, 0.01, 3600)
    worlds = checks.integer("--worlds", arguments.worlds, 1)
    print("One core, CPU time, random actions, resets included.")
    cartpole = yardstick(budget)

    def show(what: str, rate: float) -> None:
        report(what, f"{rate:,.0f} steps/s", f"{rate / cartpole:.2g} x CartPole")

    show("CartPole-v1", cartpole)
    show("highway-env's highway-fast-v0", steps_per_second(gym.make("highway-fast-v0"), budget=budget))
    for what, config in {
        "set up like highway-fast-v0": LIKE_HIGHWAY_FAST,
        "no traffic": {"vehicles_count": 0},
        "20 cars": {},
    }.items():
        env = gym.make(TOWN, config=config)
        show(f"gym.make, {what}", steps_per_second(env, budget=budget))
    for what, cars in {"no traffic": 0, "20 cars": 20}.items():
        envs = gym.make_vec(TOWN, num_envs=worlds, config={"vehicles_count": cars})
        show(f"gym.make_vec, {worlds:,} worlds, {what}", batch_steps_per_second(envs, budget))
    seeds = itertools.count()
    report(
        "generate_map, a default town",
        f"{1e3 * seconds_per_call(lambda: generate_map(next(seeds)), budget):.1f} ms",
    )
