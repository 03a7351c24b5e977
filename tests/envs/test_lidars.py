import gymnasium as gym
import numpy as np
import pytest
import shapely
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


def is_on_a_car_due_west(env, point):
    """Where its angles wrap round, the stock class misses some of the rays that hit a car."""
    west = shapely.LineString([env.vehicle.position, env.vehicle.position - (1000, 0)])
    outlines = shapely.linearrings([vehicle.polygon() for vehicle in env.road.vehicles[1:]])
    return (shapely.intersects(outlines, west) & shapely.dwithin(outlines, shapely.Point(point), 0.01)).any()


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
        high = slow.space().high.max()
        for ray in np.flatnonzero((abs(observation - slow.observe()) > 1e-3 * high).any(axis=1)):
            assert reference is LidarObservation
            run = observation[ray, 0] / high * slow.maximum_range * slow.index_to_direction(ray)
            assert is_on_a_car_due_west(env, env.vehicle.position + run)
        hits += np.count_nonzero(observation[:, 0] < high)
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
