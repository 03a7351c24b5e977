"""Cross six lanes and take the exit of highway-env's exit-v0, knowing only what NavigationWrapper observes.

python examples/take_the_exit.py [film.gif]
"""

import sys

import gymnasium as gym
import imageio.v3 as imageio

from highway_nav import NavigationWrapper

LANE_LEFT, IDLE, LANE_RIGHT = 0, 1, 2


def most_feasible_lane(observation):
    """Move to whichever lane leaves the most time."""
    left, own, right = observation["feasibility"]
    if max(left, right) <= own:
        return IDLE
    return LANE_LEFT if left > right else LANE_RIGHT


def main(film=None, episodes=5):
    env = gym.make("highway_env:exit-v0", config={"vehicles_count": 0}, render_mode="rgb_array")
    env = NavigationWrapper(env, terminate_on_failure=True)
    frames, exits = [], 0
    for seed in range(episodes):
        observation, info = env.reset(seed=seed)
        done = False
        while not done:
            observation, _, terminated, truncated, info = env.step(most_feasible_lane(observation))
            done = terminated or truncated
            if film and seed == 0:
                frames.append(env.render())
        exits += info["is_success"] and not info["navigation_failure"]
    print(f"Took the exit in {exits} of {episodes} episodes.")
    if film:
        imageio.imwrite(film, frames, duration=400, loop=0)
    return exits


if __name__ == "__main__":
    main(*sys.argv[1:2])
