"""RLlib's PPO, with env runners that each step a native batch of worlds.

pip install "ray[rllib]" torch
python examples/rllib_ppo.py                  # starts a local cluster
python examples/rllib_ppo.py --address auto   # joins the one that this machine belongs to
"""

import argparse
import os

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--address", default="local", help="of a Ray cluster (default: start one here)")
    parser.add_argument("--workers", type=int, default=2, help="env runners (default: %(default)s)")
    parser.add_argument("--worlds", type=int, default=32, help="for each worker (default: %(default)s)")
    parser.add_argument("--iterations", type=int, default=30, help="default: %(default)s")
    parser.add_argument("--traffic", type=int, default=0, help="other cars (default: %(default)s)")
    arguments = parser.parse_args()

    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray.init(arguments.address, include_dashboard=False)
    config = (
        PPOConfig()
        .environment(
            "highway_nav:nav-random-road-v0",
            env_config={"config": {"vehicles_count": arguments.traffic}},
        )
        .env_runners(
            num_env_runners=arguments.workers,
            num_envs_per_env_runner=arguments.worlds,
            gym_env_vectorize_mode="vector_entry_point",
            sample_timeout_s=600,  # The first sample waits for the kernels to compile.
        )
        .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[64, 64], vf_share_layers=False))
        .training(train_batch_size_per_learner=4096, minibatch_size=512, num_epochs=4, lr=1e-3, lambda_=0.95)
        .debugging(seed=0)
    )
    algorithm = config.build_algo()
    try:
        for _ in range(arguments.iterations):
            result = algorithm.train()["env_runners"]
            steps, returns = (
                result["num_env_steps_sampled_lifetime"],
                result.get("episode_return_mean", "nan"),
            )
            print(f"{steps:>9,.0f} steps   mean return {float(returns):6.2f}", flush=True)
    finally:
        algorithm.stop()
        ray.shutdown()


if __name__ == "__main__":
    main()
