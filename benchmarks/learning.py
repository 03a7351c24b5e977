"""What the PPO of examples/train_ppo.py reaches in a given CPU time on one core.

python benchmarks/learning.py town --minutes 2 --traffic 0
python benchmarks/learning.py parking --minutes 1
python benchmarks/learning.py city --steps 2000000
"""

import argparse
import json
import sys
import time
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from highway_env.road.generation.generator import default_params, generate_random_lanes
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper

from highway_nav import evaluate, storage
from highway_nav.cli.outputs import Origin, add_overwrite_argument, check_outputs
from highway_nav.cli.timing import report
from highway_nav.envs.policies import save_policy
from highway_nav.envs.sb3 import make_vec_env
from highway_nav.evaluation.results import table
from highway_nav.evaluation.scores import Benchmark

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from navigation_experiment import Curve
from train_ppo import ENV_ID, WORLDS, Budget, train

PEER_ENVS = 4
CITY = {"type": "CityDriving", "road_users": 12}
USUAL = {"progress_reward": 0.05, "idle_reward": -0.5}
CANDIDATES = {
    "rays": {"observation": {"type": "Driving", "signs": True, "right_of_way": True}},
    "car-frame": {"observation": CITY | {"lane_frame": False}},
    "twelve-users": {"observation": CITY},
    "four-users": {"observation": CITY | {"road_users": 4}},
    "strips-alone": {"observation": CITY | {"road_users": 0}},
    "no-idle-cost": {"observation": CITY, "idle_reward": 0.0},
    "less-progress": {"observation": CITY, "progress_reward": 0.02, "idle_reward": -0.2},
}


class Timed(VecEnvWrapper):
    seconds = 0.0

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        start = time.process_time()
        result = self.venv.step_wait()
        self.seconds += time.process_time() - start
        return result


def train_for(name, env, arguments, callbacks=(), target=""):
    env.reset()
    env.step(np.zeros((env.num_envs, 2)))  # Keeps compiling out of the environment's share.
    timed, seconds = Timed(env), 60 * arguments.minutes
    model = train(timed, Budget(seconds, time.process_time), arguments.seed, callbacks)
    report(f"{name}: steps in {arguments.minutes:g} CPU-minutes", f"{model.num_timesteps:,}")
    report(f"{name}: the environment's share of that time", f"{timed.seconds / seconds:.0%}", target)
    return model


def town(arguments):
    config, curve = {"vehicles_count": arguments.traffic}, Curve()
    path = arguments.folder / f"town-{arguments.traffic}-cars-{arguments.seed}.zip"
    origin = Origin("learning.py", config | {"minutes": arguments.minutes, "seed": arguments.seed})
    check_outputs(dict.fromkeys([path, path.with_suffix(".json")], origin), arguments.overwrite)
    model = train_for(ENV_ID, make_vec_env(ENV_ID, WORLDS, config), arguments, [curve], "under 25%")
    with origin.stamping():
        save_policy(model, path, config)
    policies = {"PPO": path, "expert": "expert", "random": "random"}
    results = {name: evaluate(p, config=config, episodes=arguments.episodes) for name, p in policies.items()}
    target = "80% in 30 minutes" if arguments.traffic else "90% in 10 minutes"
    report("arrival on unseen maps", f"{results['PPO'].arrival_rate:.1%}", target)
    report("success on unseen maps: arrival with no infraction", f"{results['PPO'].success_rate:.1%}")
    print(table(results))
    with storage.replacing(path.with_suffix(".json")) as draft:
        draft.write_text(
            json.dumps({"arrival_curve": curve.points, **results["PPO"].as_dict(), **origin.facts()})
        )


def city(arguments):
    """Observations and rewards for nav-city-v0, each trained for the same number of steps."""
    results, held = {}, []  # Environments share the maps that any of them holds.
    for name in arguments.candidates:
        config, curve = USUAL | CANDIDATES[name], Curve()
        env, start = make_vec_env("nav-city-v0", WORLDS, config), time.process_time()
        budget = Budget(arguments.steps, clock=lambda curve=curve: curve.num_timesteps)
        model = train(env, budget, arguments.seed, [curve])
        held.append((env, Benchmark("nav-city-v0", config, episodes=arguments.episodes)))
        seconds, results[name] = time.process_time() - start, held[-1][1].score(model, name)
        report(f"{name}: success after {seconds:.0f} CPU-seconds", f"{results[name].success_rate:.1%}")
    print(table(results))


def parking(arguments):
    """The two have the same spaces, so both policies are scored on the same episodes of ours."""
    size = {"target_num_endpoints": arguments.endpoints}
    config, params = {"generation_params": size}, default_params() | size | {"disable_prints": True}
    # The peer gets its maps ready-made, as it would otherwise generate one at every reset.
    maps = [generate_random_lanes(np.random.default_rng(seed), params) for seed in range(PEER_ENVS)]
    peers = [partial(gym.make, "highway_env:random-road-v0", config={"preloaded_lanes": m}) for m in maps]
    envs = {
        "nav-parking-v0": make_vec_env("nav-parking-v0", WORLDS, config),
        "random-road-v0": DummyVecEnv(peers),
    }
    policies = {name: train_for(name, env, arguments) for name, env in envs.items()} | {"expert": "expert"}
    score = partial(evaluate, env_id="nav-parking-v0", config=config, episodes=arguments.episodes)
    print(table({name: score(policy) for name, policy in policies.items()}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=("town", "city", "parking"))
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=500)
    parser.add_argument("--traffic", type=int, default=0, help="in the town")
    parser.add_argument("--steps", type=int, default=2_000_000, help="for each candidate in the city")
    parser.add_argument("--candidates", nargs="+", choices=CANDIDATES, default=list(CANDIDATES))
    parser.add_argument("--endpoints", type=int, default=30, help="of the parking maps")
    parser.add_argument("--folder", type=Path, default="runs", help="for the town's policy and curve")
    add_overwrite_argument(parser)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    {"town": town, "city": city, "parking": parking}[arguments.task](arguments)


if __name__ == "__main__":
    main()
