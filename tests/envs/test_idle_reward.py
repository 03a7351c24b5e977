import gymnasium as gym
import numpy as np
import pytest

from highway_nav import RandomRoadEnv


@pytest.fixture(scope="module")
def env():
    return RandomRoadEnv({"num_maps": 2, "vehicles_count": 0, "initial_speed": 0})


def test_standing_costs_and_reversing_costs_more(env):
    env.reset(seed=0)
    _, reward, _, _, info = env.step([0, 0])
    assert info["rewards"]["idle_reward"] == pytest.approx(0.1)
    assert reward < 0
    assert env.step([-1, 0])[4]["rewards"]["idle_reward"] > 0.1
    assert [env.step([1, 0])[4]["rewards"]["idle_reward"] for _ in range(7)][-1] == 0


def test_waiting_at_a_red_light_is_free(env):
    waits = []
    for seed in range(10):
        env.reset(seed=seed)
        done = False
        while not done:
            observation, _, terminated, truncated, info = env.step(env.expert_action())
            _, _, red, distance = observation[env.observation_type.slices["signal"]]
            if red and distance < 0.25 and abs(info["speed"]) < 0.01:
                waits.append(info["rewards"]["idle_reward"])
            done = terminated or truncated
    assert len(waits) > 20
    np.testing.assert_allclose(waits, 0, atol=1e-3)


def test_waiting_in_a_queue_is_free():
    config = {"num_maps": 1, "density": 2, "observation": {"flatten": False}}
    envs, waits = gym.make_vec("nav-city-v0", 32, config=config), []
    envs.reset(seed=0)
    for _ in range(300):
        seen, *_, info = envs.step(envs.expert_actions())
        queues = (info["speed"] < 0.1) & (seen["strips"][:, 0, 2, 0] < 0.2) & (seen["signal"][:, 3] == 1)
        waits += info["rewards"]["idle_reward"][queues].tolist()
    assert len(waits) > 50 and np.mean(waits) < 0.005
