"""One clock and one way to report, for `highway-nav bench` and the project's benchmarks."""

import itertools
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym


def seconds_per_call(
    function: Callable[[], Any], budget: float = 1.0, clock: Callable[[], float] = time.process_time
) -> float:
    """The best mean of five batches of calls, after one call to warm up. CPU time by default."""
    function()
    means = []
    for _ in range(5):
        calls, batch, start = 0, 1, clock()
        while (spent := clock() - start) < budget / 5:
            for _ in range(batch):
                function()
            calls += batch
            batch = max(1, calls // 4)
        means.append(spent / calls)
    return min(means)


def random_policy(space: gym.Space, count: int = 101) -> Callable[[], Any]:
    """Drawn in advance, since drawing takes longer than a step."""
    space.seed(0)
    return itertools.cycle([space.sample() for _ in range(count)]).__next__


def steps_per_second(env: gym.Env, policy: Callable[[], Any] | None = None, budget: float = 1.0) -> float:
    """A plain loop with resets. `policy()` returns an action, by default a random one."""
    policy = policy or random_policy(env.action_space, 1009)
    settings = getattr(env.unwrapped, "settings", None)
    for number in range((settings and settings.source.size) or 0):
        env.reset(options={"map": number})  # A long run builds each map of its pool only once.
    env.reset(seed=0)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(policy())
        if terminated or truncated:
            env.reset()

    return 1 / seconds_per_call(step, budget)


def batch_steps_per_second(
    envs: gym.vector.VectorEnv, budget: float = 1.0, clock: Callable[[], float] = time.process_time
) -> float:
    """Agent-steps under random actions, resets included, once episodes have spread out and maps are built."""
    policy = random_policy(envs.action_space)
    envs.reset(seed=0)
    for _ in range(max(100, 40_000 // envs.num_envs)):
        envs.step(policy())
    return envs.num_envs / seconds_per_call(lambda: envs.step(policy()), budget, clock)


def yardstick(budget: float = 0.5) -> float:
    """C, the steps per second of CartPole, by which figures carry from one machine to another."""
    return steps_per_second(gym.make("CartPole-v1"), budget=budget)


def report(what: str, figure: Any, target: str = "") -> None:
    print(f"{what:<72} {figure:>26}  {target}", flush=True)
