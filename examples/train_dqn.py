"""A Stable-Baselines3 DQN script for highway-fast-v0, moved to a town by changing the id and two entries.

python examples/train_dqn.py [steps]
"""

import sys

import gymnasium as gym
from stable_baselines3 import DQN
from stable_baselines3.common.evaluation import evaluate_policy

ENV_ID = "highway_nav:nav-random-road-v0"  # was "highway_env:highway-fast-v0"
CONFIG = {  # These two are that environment's defaults.
    "observation": {"type": "Kinematics"},
    "action": {"type": "DiscreteMetaAction"},
}


def main(steps=20_000, episodes=20):
    env = gym.make(ENV_ID, config=CONFIG)
    model = DQN(
        "MlpPolicy",
        env,
        policy_kwargs={"net_arch": [256, 256]},
        learning_rate=5e-4,
        buffer_size=15_000,
        learning_starts=200,
        batch_size=32,
        gamma=0.8,
        train_freq=1,
        target_update_interval=50,
        seed=0,
    )
    before, _ = evaluate_policy(model, model.get_env(), episodes)
    model.learn(steps)
    after, _ = evaluate_policy(model, model.get_env(), episodes)
    model.save("dqn.zip")
    print(f"Mean return: {before:.1f} before training, {after:.1f} after. Saved dqn.zip.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
