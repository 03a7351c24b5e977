import gymnasium as gym
import numpy as np
import pytest
from highway_env.envs.common.observation import LidarObservation

from highway_nav import LaneLidarObservation, generate_map

OPTIONS = [{}, {"cells": 37, "maximum_range": 35, "normalize": False}]
SMALL = {"target_num_endpoints": 8}


@pytest.fixture(scope="module", params=["nav-random-road-v0", "nav-scenario-v0", "nav-parking-v0"])
def env(request):
    config = {
        "nav-random-road-v0": {"num_maps": 1, "generation_params": SMALL, "vehicles_count": 60},
        "nav-scenario-v0": {"scenarios": generate_map(1, **SMALL), "vehicles_count": 60},
        "nav-parking-v0": {"num_maps": 1, "generation_params": SMALL, "controlled_vehicles": 12},
    }[request.param]
    return gym.make(request.param, config=config | {"policy_frequency": 1}).unwrapped


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("reference", [LidarObservation, LaneLidarObservation])
def test_a_compiled_lidar_equals_the_python_class(env, reference, options):
    env.reset(seed=0, options={"config": {"observation": {"type": "Driving"}}})
    env.reset(seed=0, options={"config": {"observation": {"type": reference.__name__, **options}}})
    slow, hits = reference(env, **options), 0
    for _ in range(12):
        observation, *_, info = env.step(env.expert_action())
        observation = observation[0] if isinstance(observation, tuple) else observation
        assert observation in slow.space()
        np.testing.assert_allclose(observation, slow.observe(), atol=1e-3 * slow.space().high.max())
        hits += np.count_nonzero(observation[:, 0] < slow.space().high.max())
        if info["crashed"] or info["is_success"]:
            env.reset()
    assert hits > 10


def test_the_goal_observations_point_at_the_goal(env):
    parts = [
        {"type": name, "normalize": False} for name in ("RelativeGoalObservation", "NavigationObservation")
    ]
    config = {"observation": {"type": "TupleObservation", "observation_configs": parts}}
    observation = env.reset(seed=1, options={"config": config})[0]
    (ahead, right, cos, sin), waypoint = observation[0] if env.settings.agents > 1 else observation
    goal = env.vehicle.goal.position if env.vehicle.goal else env.route.goal_position
    offset = complex(*goal - env.vehicle.position) * np.exp(-1j * env.vehicle.heading)
    assert (ahead, right) == pytest.approx((offset.real, offset.imag), abs=1e-3)
    assert np.hypot(cos, sin) == pytest.approx(1) == np.hypot(*waypoint[1:])
    assert 3 < waypoint[0] < 15
