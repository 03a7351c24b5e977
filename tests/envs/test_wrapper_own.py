"""`NavigationWrapper` on this package's own environments."""

import math

import gymnasium as gym
import numpy as np
import pytest

from highway_nav import NavigationWrapper

SMALL = {"num_maps": 1, "vehicles_count": 0, "generation_params": {"target_num_endpoints": 12}}


def make(config=(), **options):
    return NavigationWrapper(gym.make("nav-random-road-v0", config=SMALL | dict(config)), **options)


def test_it_reports_the_environments_own_routes_through_chained_goals():
    env = make({"chain_goals": True, "goal_distance": [80, 150], "duration": 60})
    plain, base = make({"chain_goals": True, "goal_distance": [80, 150], "duration": 60}).env, env.unwrapped
    env.reset(seed=0), plain.reset(seed=0)
    arrivals = 0
    for _ in range(600):
        action = base.expert_action()
        (observation, reward, *_, info), (inner, expected, *_, own) = env.step(action), plain.step(action)
        assert observation in env.observation_space and reward == expected
        np.testing.assert_array_equal(observation["observation"], inner)
        assert env.routes[0] is base.route and observation["waypoints"][0, 0] > 0
        assert info["distance_to_goal"] == pytest.approx(own["distance_to_goal"])
        assert (info["goal_reached"], info["navigation_failure"]) == (own["is_success"], False)
        arrivals += info["goal_reached"]
    assert arrivals >= 2


def test_a_goal_of_any_kind_reaches_the_inner_observation_too():
    env = make()
    env.reset(seed=0)
    index, lane = next(iter(env.unwrapped.road.network.lanes_dict().items()))
    by_lane, info = env.reset(seed=0, options={"goal": index})
    position = env.unwrapped.route.goal_position
    assert math.dist(position, lane.position(lane.length, 0)) <= 2.5
    for goal in (position, lambda _: position):
        observation, same = env.reset(seed=0, options={"goal": goal})
        np.testing.assert_array_equal(observation["observation"], by_lane["observation"])
        assert same["distance_to_goal"] == info["distance_to_goal"]
    env.set_goal(None)
    assert env.routes[0] is env.unwrapped.route and math.dist(env.routes[0].goal_position, position) > 0
    with pytest.raises(ValueError, match="off the map"):
        env.reset(options={"goal": (1e5, 0)})


def test_several_agents_share_a_goal_and_get_a_view_each():
    env = make({"controlled_vehicles": 3, "navigation": {"horizon": 45.0}}, waypoints=4)
    env.reset(seed=0)
    goal = env.routes[0].goal
    env.reset(seed=0, options={"goal": env.routes[0].goal_position})
    observations, *_, info = env.step(env.unwrapped.expert_action())
    assert observations in env.observation_space and env.observation_space[2]["feasibility"].high[0] == 45
    assert [route.goal for route in env.routes] == [goal] * 3
    assert info["distance_to_goal"] == pytest.approx(
        [each["distance_to_goal"] for each in info["agents_info"]]
    )


def test_settings_that_belong_in_the_config_are_refused():
    with pytest.raises(ValueError, match="set chain_goals in its config"):
        make(chain_goals=True)
