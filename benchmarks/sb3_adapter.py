"""The Stable-Baselines3 adapter against the Gymnasium vector environment, at 256 worlds on one core."""

from itertools import cycle

import gymnasium as gym
import numpy as np

from highway_nav.cli.timing import report, seconds_per_call
from highway_nav.envs.sb3 import make_vec_env

ENV_ID, WORLDS = "nav-random-road-v0", 256


def steps_per_second(env):
    """Random actions, resets included."""
    actions = cycle(np.random.default_rng(0).uniform(-1, 1, (97, WORLDS, 2)).astype(np.float32))
    env.reset()
    for _ in range(300):  # Load the maps, and spread the episodes out.
        env.step(next(actions))
    return WORLDS / seconds_per_call(lambda: env.step(next(actions)), budget=2.0)


def main():
    for cars in (0, 20):
        config = {"vehicles_count": cars}
        vector, adapter = gym.make_vec(ENV_ID, WORLDS, config=config), make_vec_env(ENV_ID, WORLDS, config)
        peer, ours = steps_per_second(vector), steps_per_second(adapter)
        report(f"gym.make_vec, {cars} cars", f"{peer:,.0f} steps/s")
        report(f"sb3.make_vec_env, {cars} cars", f"{ours:,.0f} = {ours / peer:.0%}", "target 60%")


if __name__ == "__main__":
    main()
