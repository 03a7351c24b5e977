"""nav-parking-v0 against highway-env's random-road-v0, on the same roads with the same actions."""

import itertools
import time
import warnings

import gymnasium as gym
import highway_env  # noqa: F401 (registers the peer)
import numpy as np
from highway_env.road.generation.generator import default_params, generate_random_lanes

import highway_nav  # noqa: F401
from highway_nav.cli.timing import report, seconds_per_call, steps_per_second

CLOCKS = {
    "15 Hz physics, 1 Hz policy": {},
    "10 Hz physics and policy": {"simulation_frequency": 10, "policy_frequency": 10},
}


def random_policy():
    return itertools.cycle(np.random.default_rng(0).uniform(-1, 1, (4096, 2)).astype(np.float32)).__next__


def steps_alone_per_second(env, budget):
    """Resets are left out: the peer rebuilds its network at each, which takes as long as many steps."""
    policy, spent, steps = random_policy(), 0.0, 0
    env.reset(seed=0)
    env.step(policy())
    while spent < budget:
        env.reset()
        start, over = time.process_time(), False
        while not over:
            over, steps = any(env.step(policy())[2:4]), steps + 1
        spent += time.process_time() - start
    return steps / spent


def main():
    warnings.simplefilter("ignore")
    params = default_params() | {"target_num_endpoints": 30, "disable_prints": True}
    lanes = generate_random_lanes(np.random.default_rng(0), params)
    for clock, config in CLOCKS.items():
        ours, peer = (
            gym.make(name, config=config | {"preloaded_lanes": lanes})
            for name in ("nav-parking-v0", "random-road-v0")
        )
        fast, slow = steps_alone_per_second(ours, 1.0), steps_alone_per_second(peer, 1.0)
        report(f"{clock}: steps/s, peer {slow:,.0f}", f"{fast:,.0f} = {fast / slow:,.0f}x", "300x")
        fast, slow = steps_per_second(ours, random_policy()), steps_per_second(peer, random_policy(), 3.0)
        report(f"{clock}: with resets, peer {slow:,.0f}", f"{fast:,.0f} = {fast / slow:,.0f}x")

    envs = gym.make_vec("nav-parking-v0", num_envs=1024, copy=False)
    envs.reset(seed=0)
    actions = itertools.cycle(np.random.default_rng(0).uniform(-1, 1, (64, 1024, 2)))
    seconds = seconds_per_call(lambda: envs.step(next(actions)))
    report("1,024 worlds, default config, random actions: steps/s", f"{1024 / seconds:,.0f}")

    envs.reset(seed=0)
    running, parked, crashed = np.ones(1024, np.bool_), 0, 0
    while running.any():
        _, _, terminated, truncated, info = envs.step(envs.unwrapped.expert_actions())
        parked, crashed = parked + info["parked"][running].sum(), crashed + info["crashed"][running].sum()
        running &= ~(terminated | truncated)
    report("the expert, in 1,024 episodes", f"parks {parked / 1024:.1%}, crashes {crashed / 1024:.1%}")


if __name__ == "__main__":
    main()
