"""Faults of highway-env's `random-road-v0`, as a user of `gym.make` would meet them in a town.

Curbs, the clock, seeds, pickling, lanes, lidar and rendering have theirs beside their other tests.
"""

import numpy as np
import pytest

from tests.driving import META, drive, town


@pytest.mark.parametrize("params", [{"forward_speed": 5}, {"forward_speed": 7.5}, {"lane_width": 3}])
def test_unusual_generation_params_give_a_town_that_can_be_driven(params):
    assert drive(town(num_maps=1, generation_params=params))[-1][4]["is_success"]


@pytest.mark.parametrize("name", ["OccupancyGrid", "LidarObservation", "RelativeGoalObservation"])
def test_no_observation_type_changes_the_reward(name):
    rewards = [[step[1] for step in drive(env, 10)] for env in (town(), town(observation={"type": name}))]
    assert rewards[0] == rewards[1] and sum(rewards[0]) > 0


def test_idle_meta_actions_stay_on_the_road_through_junctions():
    env = town(action=META, policy_frequency=1, vehicles_count=0, navigation_failure_terminal=False)
    roads = set()
    for _ in range(60):
        info = env.step(env.action_type.actions_indexes["IDLE"])[4]
        roads.add(env.vehicle.lane_index[:2])
        assert not info["off_road"] and env.vehicle.on_road
    assert len(roads) >= 3


def test_the_clock_holds_and_the_car_is_stable_below_one_hertz():
    env = town(
        policy_frequency=0.1, simulation_frequency=0.1, action={"speed_range": (-1, 1)}, initial_speed=4
    )
    assert np.abs(env.step((0, 0))[4]["speed"]) <= 4 and env.time == pytest.approx(10)
