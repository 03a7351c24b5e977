"""What highway-env's tasks have here and lack there, and their configs."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from highway_env.vehicle.objects import Obstacle
from hypothesis import given, settings
from hypothesis import strategies as st

from highway_nav import evaluate, parallel_env
from highway_nav.envs.tasks.stock.envs import HighwayEnvFast
from highway_nav.evaluation.baselines import baseline
from tests.envs.twins import ORIGINALS

HIGHWAY, FAST, MERGE, ROUNDABOUT, INTERSECTION, EXIT = ORIGINALS
each_id = pytest.mark.parametrize("env_id", ORIGINALS)


def make(env_id, **config):
    return gym.make(env_id, config=config).unwrapped


def first_episodes(envs, act):
    """The return of each row, and whether it crashed."""
    envs.reset(seed=0)
    returns, crashed, running = np.zeros(envs.num_envs), np.zeros(envs.num_envs, bool), True
    while np.any(running):
        _, rewards, terminated, truncated, info = envs.step(act())
        returns, crashed = returns + rewards * running, crashed | (info["crashed"] & running)
        running &= ~(terminated | truncated)
    return returns, crashed


@each_id
@pytest.mark.filterwarnings("ignore:.*(infinity|wrapper|render mode)")
def test_gymnasium_accepts_it(env_id):
    check_env(make(env_id), skip_render_check=True)


@each_id
def test_a_world_of_a_batch_runs_as_the_single_environment(env_id):
    envs, env = gym.make_vec(env_id, 3, num_threads=2), make(env_id)
    assert (envs.reset(seed=5)[0][2] == env.reset(seed=7)[0]).all()
    envs.action_space.seed(0)
    ended = False
    for _ in range(45):
        actions = envs.action_space.sample()
        observations, rewards, terminated, truncated, _ = envs.step(actions)
        observation, reward, *flags = (env.reset()[0], 0, False) if ended else env.step(actions[2])[:4]
        ended = any(flags)
        assert (observations[2] == observation).all() and rewards[2] == reward
        assert (terminated[2] or truncated[2]) == ended


@each_id
def test_snapshots_copies_and_pickles_carry_on_alike(env_id):
    env = make(env_id)
    env.reset(seed=1)
    env.step(1)
    state, others = env.snapshot(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), env]
    env.expert_action()
    expected = [env.step(0)[0] for _ in range(4)]
    env.restore(state)
    for other in others:
        assert np.array_equal([other.step(0)[0] for _ in range(4)], expected)


@each_id
@pytest.mark.parametrize("action", [None, {"type": "ContinuousAction"}])
def test_the_reference_driver_seldom_crashes_and_beats_chance(env_id, action):
    envs = gym.make_vec(env_id, 30, config={"action": action} if action else None)
    returns, crashed = first_episodes(envs, envs.expert_actions)
    envs.action_space.seed(0)
    assert crashed.mean() <= 0.1
    # The merge pays for every step, so it pays more for dawdling than for arriving.
    assert env_id == MERGE or returns.mean() > first_episodes(envs, envs.action_space.sample)[0].mean()


def test_waypoints_and_feasibility_lead_to_the_exit():
    env = make(EXIT, vehicles_count=0, observation={"type": "Driving"})
    env.reset(seed=0)
    before = env.simulation.follower((0, 0), 5, 10.0)
    assert before.waypoints[-1, 1] > 2 and 0 < before.feasibility[1] < env.navigator.graph.horizon
    infos = [env.step(env.expert_action())[4] for _ in range(18)]
    assert infos[-1]["is_success"] and env.vehicle.lane_index == ("2", "exit", 0)


def test_a_start_and_a_goal_can_be_given():
    env = make(INTERSECTION, initial_vehicle_count=0, spawn_probability=0.0, duration=30)
    env.reset(seed=0, options={"start": (2, 20), "goal": (60, 2)})
    env.road.vehicles[1:] = []
    while not env.step(1)[2]:
        pass
    assert env.vehicle.lane_index == ("il3", "o3", 0) and env.has_arrived(env.vehicle)


def test_traffic_stops_for_what_python_puts_on_the_road():
    env = make(FAST, lanes_count=1, vehicles_count=1, ego_spacing=10)
    env.reset(seed=0)
    car = env.road.vehicles[1]
    env.road.objects.append(Obstacle(env.road, car.position + np.array([100, 0])))
    env.vehicle.position = (0, 0)
    for _ in range(12):
        env.step(4)
    assert abs(car.speed) < 1 and not car.crashed


def test_each_world_draws_its_own_road_and_traffic():
    envs = gym.make_vec(FAST, 16, config={"randomize": {"lanes_count": [2, 5], "vehicles_count": [5, 30]}})
    envs.reset(seed=0)
    cars = envs.road_users
    assert (cars["present"].sum(axis=1) == envs.episode_config["vehicles_count"] + 1).all()
    widest = np.where(cars["present"], cars["y"], 0).max(axis=1)
    assert widest.min() == 4 and widest.max() > 8


def test_the_terms_of_a_subclass_are_scaled_as_the_tasks_own():
    class Halved(HighwayEnvFast):
        def _rewards(self, action):
            return super()._rewards(action) | {"high_speed_reward": 0.25, "right_lane_reward": 0.0}

    assert Halved({"vehicles_count": 0}).step(1)[1] == pytest.approx((1 + 0.4 * 0.25) / 1.5)


def test_varied_drivers_want_the_same_speeds():
    env = make(EXIT)
    other = env.randomize_behavior()
    assert [car.target_speed for car in other.road.vehicles] == [
        car.target_speed for car in env.road.vehicles
    ]
    assert not np.array_equal(other.step(1)[0], env.step(1)[0])


def test_a_key_of_another_task_is_ignored_with_a_warning():
    with pytest.warns(UserWarning, match="ignores the config key 'lanes_count'"):
        envs = gym.make_vec(MERGE, 2, config={"lanes_count": 4})
    envs.configure_worlds({"collision_reward": -2})
    assert envs.reset(seed=0)[0].shape == (2, 5, 5)


@pytest.mark.parametrize(
    ("env_id", "config", "cause"),
    [
        (FAST, {"lane_count": 3}, "did you mean 'lanes_count'"),
        (FAST, {"lanes_count": 0}, "lanes_count"),
        (FAST, {"initial_lane_id": 3}, "initial_lane_id must be between 0 and 2"),
        (FAST, {"vehicles_count": None}, "vehicles_count"),
        (FAST, {"vehicles_density": 0}, "vehicles_density"),
        (FAST, {"collision_reward": 0.5}, "must differ"),
        (FAST, {"other_vehicles_type": "mine.Car"}, "change_vehicles"),
        (MERGE, {"controlled_vehicles": 2}, "controlled_vehicles must be 1"),
        (INTERSECTION, {"destination": "o4"}, "destination"),
        (EXIT, {"lanes_count": 1}, "lanes_count"),
    ],
)
def test_a_bad_config_names_its_cause(env_id, config, cause):
    with pytest.raises(ValueError, match=cause):
        make(env_id, **config)


@pytest.mark.parametrize(("env_id", "has_goal"), [(MERGE, True), ("nav-highway-fast-v0", False)])
def test_evaluate_scores_what_a_task_judges(env_id, has_goal):
    result, env = evaluate("blind", env_id, episodes=6), gym.make(env_id)
    for record in result.records:
        env.reset(seed=record["seed"], options={"map": 0})
        act, total, ended = baseline("blind", env), 0.0, False
        while not ended:
            _, reward, terminated, truncated, info = env.step(act())
            total, ended = total + reward, terminated or truncated
        assert (record["return"], record["success"]) == (pytest.approx(total), not info["crashed"])
        assert record["vehicle_collisions"] == info["crashed"]
    assert result.driving_score is None and (result.arrival_rate is not None) == has_goal
    assert "mean return" in str(result) and "red light" not in str(result)


def test_pettingzoo_asks_for_the_multi_agent_types():
    with pytest.raises(ValueError, match="MultiAgentAction"):
        parallel_env(FAST, {"controlled_vehicles": 2})


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    env_id=st.sampled_from([FAST, INTERSECTION, EXIT]),
    agents=st.integers(1, 6),
    crowd=st.integers(0, 80),
    frequencies=st.tuples(st.sampled_from([0.2, 1, 3, 20]), st.sampled_from([1, 5, 15])),
    action=st.sampled_from(["DiscreteMetaAction", "ContinuousAction", "DiscreteAction"]),
    model=st.sampled_from(["IDM", "Aggressive"]),
)
def test_any_config_keeps_the_state_finite(env_id, agents, crowd, frequencies, action, model):
    config = {
        "controlled_vehicles": agents,
        "initial_vehicle_count" if env_id == INTERSECTION else "vehicles_count": crowd,
        "policy_frequency": frequencies[0],
        "simulation_frequency": frequencies[1],
        "action": {"type": action},
        "other_vehicles_type": f"highway_env.vehicle.behavior.{model}Vehicle",
    }
    envs = gym.make_vec(env_id, 2, config=config)
    envs.reset(seed=crowd)
    envs.action_space.seed(crowd)
    for step in range(20):
        observations, rewards, *_ = envs.step(
            envs.action_space.sample() if step % 10 else envs.expert_actions()
        )
        assert np.isfinite(observations).all() and np.isfinite(rewards).all()
        if step == 5:
            envs.reset(options={"reset_mask": np.arange(envs.num_envs) == 0})
    cars = envs.road_users
    assert np.isfinite(cars["x"]).all() and np.isfinite(cars["speed"]).all()
