import gymnasium as gym
import numpy as np
import pytest

from highway_nav.evaluation.baselines import BASELINES, baseline
from tests.driving import META, TOWN, logged, scene, town, track

ACTIONS = [{"type": "ContinuousAction"}, {"type": "DiscreteAction"}, META]


def last_info(env, name):
    act = baseline(name, env)
    while True:
        _, _, terminated, truncated, info = env.step(act())
        if terminated or truncated:
            return info


def test_alone_the_blind_driver_arrives_by_the_rules():
    envs = gym.make_vec(TOWN, 16, config={"num_maps": 2, "vehicles_count": 0})
    envs.reset(seed=0)
    act, running = baseline("blind", envs), np.ones(16, bool)
    while running.any():
        _, _, terminated, truncated, info = envs.step(act())
        assert not (info["cost"] * running).any()
        assert info["is_success"][running & (terminated | truncated)].all()
        running &= ~(terminated | truncated)


def test_traffic_changes_nothing_that_the_blind_driver_does_until_it_crashes():
    batches = [gym.make_vec(TOWN, 16, config={"num_maps": 2, "vehicles_count": count}) for count in (0, 150)]
    drivers, running, crashes = [baseline("blind", envs) for envs in batches], np.ones(16, bool), 0
    for envs in batches:
        envs.reset(seed=0)
    while running.any():
        alone, among = (act() for act in drivers)
        np.testing.assert_array_equal(alone[running], among[running])
        batches[0].step(alone)
        _, _, terminated, truncated, info = batches[1].step(among)
        crashes += (info["crashed"] & running).sum()
        running &= ~(terminated | truncated)
    assert crashes > 4


@pytest.mark.parametrize("action", ACTIONS, ids=lambda action: action["type"])
@pytest.mark.parametrize(
    ("name", "offset", "crashes"), [("blind", 0, True), ("one-ray", 0, False), ("one-ray", 1.5, True)]
)
def test_the_ray_sees_only_what_is_straight_ahead(action, name, offset, crashes):
    slow = track("slow", 150, offset, 3, steps=200)
    env = scene(logged(track("ego", 100, 0, 8, steps=200), slow), action=action)
    assert last_info(env, name)["crashed"] == crashes


@pytest.mark.parametrize("name", BASELINES)
def test_each_car_of_a_world_gets_an_action(name):
    env = town(controlled_vehicles=3)
    assert env.action_space.contains(baseline(name, env)())


@pytest.mark.parametrize("name", ["blind", "one-ray"])
def test_a_batch_is_driven_as_its_worlds_are_one_by_one(name):
    config = {"num_maps": 2, "vehicles_count": 100, "controlled_vehicles": 2}
    envs, env = gym.make_vec(TOWN, 3, config=config), gym.make(TOWN, config=config)
    envs.reset(seed=5), env.reset(seed=7)
    together, alone = baseline(name, envs), baseline(name, env)
    for _ in range(60):
        actions = together()
        np.testing.assert_array_equal(actions[4:], alone())
        envs.step(actions), env.step(tuple(actions[4:]))


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="one-ray"):
        baseline("one_ray", town())
    with pytest.raises(ValueError, match="native batches"):
        baseline("blind", gym.make("CartPole-v1"))
