"""One policy drives every car of many worlds. Each car is a row of the batch, with its own goal and ending.

python examples/self_play.py [steps]
"""

import sys
from collections import Counter

import gymnasium as gym
import numpy as np

WORLDS, CARS = 8, 32
CONFIG = {"controlled_vehicles": CARS, "vehicles_count": 0, "num_maps": 2, "observation": {"flatten": False}}
ENDINGS = ("is_success", "crashed", "off_road", "navigation_failure")


def policy(observations):
    """Chase the first waypoint, and brake for a car ahead. A learner's network goes here."""
    speed = 20 * observations["ego"][:, 0]
    gap = 50 * observations["vehicle_lidar"][:, 0, 0]
    ahead, right = observations["waypoints"][:, 0].T
    pedal = (np.clip((gap - 6) / 2, 0, 7) - speed) / 2
    return np.column_stack([pedal, 1.2 * np.arctan2(right, ahead)]).clip(-1, 1)


def main(steps=2000):
    envs = gym.make_vec("highway_nav:nav-random-road-v0", num_envs=WORLDS, config=CONFIG)
    observations, _ = envs.reset(seed=0)
    endings = Counter()
    for _ in range(steps):  # A car whose episode ends rejoins its world, while the others drive on.
        observations, _, terminated, truncated, info = envs.step(policy(observations))
        endings.update({name: int(np.sum(terminated & info[name])) for name in ENDINGS})
        endings["timeout"] += int(np.sum(truncated & ~terminated))
    envs.close()
    print(f"{envs.num_envs} cars in {WORLDS} worlds, {steps} steps: {dict(endings)}")
    return endings


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
