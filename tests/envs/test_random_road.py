import copy
import hashlib
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from benchmarks.driving import episodes, routes
from highway_nav import generate_map
from highway_nav.generation import generate_random_lanes
from tests.driving import META, TOWN, drive, logged, same, scenes_held, started, town, track

CONFIGS = {
    TOWN: {"num_maps": 2},
    "nav-city-v0": {"num_maps": 1},
    "nav-parking-v0": {},
    "nav-scenario-v0": {"scenarios": logged(track("a", 10, 0, 15), track("b", 40, 3.5, 12))},
}


@pytest.mark.parametrize("name", [TOWN, "nav-city-v0", "nav-scenario-v0"])
def test_gymnasiums_checker_has_nothing_to_say(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(name, config=CONFIGS[name]).unwrapped)


@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(name, clone):
    env = gym.make(name, config=CONFIGS[name])
    env.reset(seed=1)
    drive(env, 7)
    other = clone(env)
    for _ in range(2):
        assert same(drive(env, 40), drive(other, 40))
        assert same(env.reset(), other.reset())


def test_a_seed_reproduces_an_episode_in_another_process():
    env = town()
    env.reset(seed=5)
    drive(env, 50)
    env.set_goal(env.road_map.lanes[3].points[1])
    script = (
        "import sys, pickle, hashlib; from tests.driving import *; copied = pickle.load(sys.stdin.buffer)\n"
        "fresh = town(); fresh.reset(seed=5)\n"
        "for env in copied, fresh: print(hashlib.md5(np.array([t[0] for t in drive(env)])).hexdigest())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(env), capture_output=True, check=True
    )
    digests = []
    for _ in range(2):
        digests.append(hashlib.md5(np.array([step[0] for step in drive(env)])).hexdigest())
        env.reset(seed=5)
    assert done.stdout.decode().split()[-2:] == digests


@pytest.mark.parametrize("action", [{"type": "ContinuousAction"}, {"type": "DiscreteAction"}, META])
def test_the_reference_driver_arrives_in_traffic(action):
    endings, _ = episodes(40, lambda envs: envs.expert_actions(), num_maps=4, action=action)
    assert np.mean(endings == "is_success") >= 0.95


def test_driving_straight_ahead_does_not():
    endings, _ = episodes(40, lambda envs: np.zeros((40, 2)), num_maps=4, initial_speed=8)
    assert np.mean(endings == "is_success") <= 0.05


def test_routes_are_long_and_many_need_a_lane_change():
    lengths, changes = routes(24)
    assert lengths.min() >= 200 and changes.mean() > 1 / 3


def test_asking_the_reference_driver_changes_nothing():
    asked, left = town(), town()
    for _ in range(30):
        asked.expert_action()
        assert same(asked.step((0.1, 0)), left.step((0.1, 0)))


def test_the_reward_is_the_weighted_sum_of_its_terms_whatever_is_observed():
    env, other = town(arrived_reward=7.0, right_lane_reward=0.1), town(observation={"type": "Kinematics"})
    other.reset(seed=0, options={"config": {"arrived_reward": 7.0, "right_lane_reward": 0.1}})
    transitions = drive(env)
    assert [step[1] for step in transitions] == [step[1] for step in drive(other)]
    for _, reward, _, _, info in transitions:
        assert reward == pytest.approx(sum(env.config[name] * term for name, term in info["rewards"].items()))
    assert transitions[-1][1] >= 7 and transitions[-1][4]["route_completion"] == 1


def test_going_back_and_forth_earns_nothing_twice():
    env = town(vehicles_count=0, initial_speed=0)
    laps = [
        sum(env.step((pedal, 0))[4]["rewards"]["progress_reward"] for pedal in np.repeat([1, -1, -1, 1], 5))
        for _ in range(3)
    ]
    assert laps[0] > 1 and laps[1:] == pytest.approx([0, 0], abs=1e-6)


def test_map_k_is_generate_map_of_map_seed_plus_k():
    env = town(map_seed=10, num_maps=3, left_hand=True)
    env.reset(options={"map": 2})
    assert env.road_map.fingerprint == generate_map(12, left_hand=True).fingerprint
    assert drive(env)[-1][4]["is_success"]


def test_endless_maps_are_new_at_every_reset_and_are_not_kept():
    env, seen = town(num_maps=None), set()
    for _ in range(4):
        env.reset()
        seen.add(env.road_map.fingerprint)
    assert len(seen) == 4 and scenes_held(env) == 1


def test_a_pool_short_of_memory_gives_the_same_episodes():
    tight, roomy = town(num_maps=3, max_map_bytes=0), town(num_maps=3)
    for _ in range(8):
        assert same(tight.reset(), roomy.reset()) and scenes_held(tight) == 1


def test_the_seed_picks_start_and_goal_on_preloaded_lanes():
    env = town(preloaded_lanes=generate_random_lanes(np.random.default_rng(0), {"age_of_maturity": 8}))
    starts = [env.reset(seed=seed)[0].tobytes() for seed in (1, 2, 1)]
    assert starts[0] == starts[2] != starts[1]


def test_a_goal_can_be_given_and_goals_can_be_chained():
    env = town(chain_goals=True, duration=400)
    goal = env.road_map.lanes[5].points[1]
    env.reset(seed=0, options={"goal": goal})
    assert np.hypot(*(env.route.goal_position - goal)) < 3
    transitions = drive(env, 4000)
    assert sum(step[4]["is_success"] for step in transitions) >= 2 and transitions[-1][2:4] == (False, True)
    with pytest.raises(ValueError, match="off the map"):
        env.set_goal((1e5, 1e5))


def test_config_merges_deeply_and_may_be_changed_in_place():
    env = town(observation={"waypoints": 4}, navigation={"horizon": 10})
    assert env.config["observation"] == {"type": "Driving", "waypoints": 4}
    assert env.navigator.settings["max_detour"] == 50
    env.config["vehicles_count"], env.config["observation"]["waypoints"] = 3, 2
    observation, _ = env.reset()
    assert len(env.road.vehicles) == 4 and observation.shape == env.observation_space.shape == (82,)
    env.configure({"id": TOWN, "import_module": "highway_nav", "observation": {"type": "Kinematics"}})
    assert env.reset()[0].shape == (5, 5)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"vehicle_count": 3}, "'vehicle_count'.*'vehicles_count'"),
        ({"vehicles_count": -1}, "vehicles_count"),
        ({"vehicles_count": 50_000, "num_maps": 1}, "room for"),
        ({"policy_frequency": 0}, "policy_frequency"),
        ({"duration": float("nan")}, "duration"),
        ({"collision_reward": "big"}, "collision_reward"),
        ({"goal_distance": [500, 200]}, "goal_distance"),
        ({"observation": {"type": "Kinematic"}}, "'Kinematics'"),
        ({"observation": {"waypoint": 3}}, "'waypoints'"),
        ({"observation": {"type": "OccupancyGrid", "grid": 3}}, "'grid'"),
        ({"observation": {"type": "TimeToCollision"}}, "DiscreteMetaAction"),
        ({"action": {"steering_range": [-2, 2]}}, "steering_range"),
        ({"action": {"dynamical": True}}, "dynamical"),
        ({"action": META | {"target_speeds": []}}, "target_speeds"),
        ({"generation_params": {"lane_width": -1}}, "lane_width"),
        ({"navigation": {"horizont": 3}}, "'horizon'"),
    ],
)
def test_bad_config_is_refused_by_name(config, message):
    with pytest.raises(ValueError, match=message):
        started(TOWN, config)


def test_refused_config_and_actions_lose_nothing():
    env, other = town(), town()
    with pytest.raises(ValueError, match="duration"):
        env.reset(options={"config": {"vehicles_count": 1, "duration": -1}})
    for action in ([np.nan, 0], [0, np.inf], [0], [0, 0, 0], np.zeros((1, 2)), 0.5, "go", [None, 1]):
        with pytest.raises(ValueError, match="2 finite numbers"):
            env.step(action)
    assert env.config == other.config and same(drive(env, 5), drive(other, 5))


@pytest.mark.parametrize("action", [5, -1, 0.5, np.nan, [1, 2], "LANE_LEFT"])
def test_bad_discrete_actions_are_refused(action):
    with pytest.raises(ValueError, match="the action must be"):
        town(action=META).step(action)
