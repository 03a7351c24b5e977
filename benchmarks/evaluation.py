"""How long `evaluate` takes, beside a plain loop over the same episodes. CPU time."""

import argparse
import time

import gymnasium as gym
import numpy as np

from highway_nav.cli.timing import report, yardstick
from highway_nav.envs.policies import Perceptron, Policy
from highway_nav.evaluation.baselines import BASELINES, baseline
from highway_nav.evaluation.scores import Benchmark
from highway_nav.evaluation.suites import SUITES

LOOPED = 40  # episodes


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def untrained_network(env):
    """Two layers of 64, as PPO has. Its small weights keep the car on the road for a while."""
    rng, (inputs,) = np.random.default_rng(0), env.observation_space.shape
    sizes = (inputs, 64), (64, 64), (64, 2)
    layers = [(rng.normal(0, 0.01, size).astype(np.float32), np.zeros(size[1], np.float32)) for size in sizes]
    return Policy(env.spec.id, {}, (inputs,), Perceptron((inputs,), layers))


def plain_loop(env, act, records):
    """It scores nothing. Returns the number of steps."""
    steps = 0
    for record in records:
        observation, ended = env.reset(seed=record["seed"], options={"map": record["map"]})[0], False
        while not ended:
            observation, _, terminated, truncated, _ = env.step(act(observation))
            steps, ended = steps + 1, terminated or truncated
    return steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["towns"], help=f"of {', '.join(SUITES)}")
    suites, unit = parser.parse_args().suites, yardstick()
    for suite in suites:
        for name in BASELINES:  # Compile first.
            Benchmark(None, None, suite=suite, episodes=2).score(name, name)
        benchmark = Benchmark(None, None, suite=suite)
        result, first = timed(benchmark.score, "blind", None)
        report(f"{suite}: blind, with the generation of its {result.maps} maps", f"{first:.1f} s")
        env = gym.make(result.env_id, config=result.config)
        for name, policy in (
            {name: name for name in BASELINES} | {"network": untrained_network(env)}
        ).items():
            result, seconds = timed(benchmark.score, policy, None)
            rate, records = sum(each["steps"] for each in result.records) / seconds, result.records[:LOOPED]
            act = baseline(name, env) if name in BASELINES else policy
            steps, loop_seconds = timed(plain_loop, env, act, records)
            scores = f"success {result.success_rate:.1%}, driving score {result.driving_score:.1%}"
            report(
                f"  {name}: {seconds:.1f} s, {scores}",
                f"{rate / unit:.2f} C = {rate * loop_seconds / steps:.1f}x the loop",
            )


if __name__ == "__main__":
    main()
