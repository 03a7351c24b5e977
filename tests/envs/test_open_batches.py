"""`road_users`, configs by world, and the reset options."""

import json

import gymnasium as gym
import numpy as np
import pytest
import yaml

from highway_nav import RandomRoadEnv, generate_map
from tests.driving import TOWN, drive, logged, same, scene, scenes_held, started, town, track
from tests.scenes import exit_map

FIELDS = "id present controlled kind x y heading speed acceleration steering length width"


def batch(worlds, name=TOWN, **config):
    return gym.make_vec(name, worlds, config={"num_maps": 2} | config)


def test_road_users_is_a_live_read_only_view_of_every_body():
    envs = batch(3, controlled_vehicles=2, vehicles_count=5)
    users, env = envs.road_users, town(controlled_vehicles=2, vehicles_count=5)
    envs.reset(seed=0)
    assert users.shape == (3, 7) and users.dtype.names == tuple(FIELDS.split())
    for _ in range(5):
        envs.step([(1, 0.1)] * 6), env.step([(1, 0.1)] * 2)
    expected = [(*car.position, car.heading, car.speed, car.LENGTH, car.WIDTH) for car in env.road.vehicles]
    assert users[0][["x", "y", "heading", "speed", "length", "width"]].tolist() == expected
    assert users[0].tolist() == env.road_users.tolist()
    assert users["controlled"][0].tolist() == [True] * 2 + [False] * 5 and users["present"].all()
    assert (users["acceleration"][:, :2] == 5).all() and np.allclose(users["steering"][:, :2], np.pi / 40)
    with pytest.raises(ValueError, match="read-only"):
        users["x"][0, 0] = 0


def test_a_car_that_comes_back_has_a_new_id_and_a_logged_one_its_kind():
    env, ids = scene(exit_map(), vehicles_count=8, duration=1000), []
    env.vehicle.position, env.vehicle.speed = (0, -8), 0
    for _ in range(900):
        env.step((0, 0))
        ids.append(np.where(env.road_users["present"], env.road_users["id"], -1))
    slots = [set(column) - {-1} for column in np.transpose(ids)]
    assert sum(map(len, slots)) == len(set().union(*slots)) > 16
    env = scene(logged(track("ego", 10, 0, 10), track("late", 60, 9, 1, "pedestrian", first=2)))
    assert env.road_users[["present", "kind"]][:2].tolist() == [(True, 0), (False, 1)]


@pytest.mark.parametrize(
    "changes",
    [
        {"vehicles_count": 45, "traffic_speed_factor": 1.3, "traffic_length": [3, 6], "traffic_headway": 0.8},
        {"goal_distance": [30, 60], "initial_speed": 0, "vehicle_length": 3, "vehicle_width": 1.5},
        {"progress_reward": 1.0, "collision_terminal": False, "duration": 2, "policy_frequency": 5},
        {"maps": [1]},
        {"map_seed": 5, "num_maps": 1, "left_hand": True, "generation_params": {"target_num_endpoints": 15}},
        {"randomize": {"vehicles_count": [0, 9], "idle_reward": [-1, 0]}},
    ],
)
def test_a_configured_world_equals_gym_make_with_that_config_from_its_next_episode(changes):
    envs, twin = batch(2), batch(2)
    envs.reset(seed=4), twin.reset(seed=4)
    envs.configure_worlds(changes, worlds=[1])
    assert same(envs.step(np.ones((2, 2))), twin.step(np.ones((2, 2))))
    singles = [town(), town()]
    singles[1].configure_worlds(changes)
    assert same(list(envs.reset(seed=0)[0]), [env.reset(seed=seed)[0] for seed, env in enumerate(singles)])
    steps = [envs.step(envs.expert_actions()) for _ in range(10)]
    for row, env in enumerate(singles):
        assert same(
            [(step[0][row], float(step[1][row])) for step in steps], [step[:2] for step in drive(env, 10)]
        )
    assert not same(steps[-1][0][1], drive(started(TOWN, {"num_maps": 2}), 10)[-1][0])


def test_randomised_keys_are_drawn_for_each_episode_and_take_effect():
    ranges = {
        "vehicles_count": [0, 3],
        "vehicle_length": [3, 6],
        "traffic_width": [[1, 1.2], [2, 2.2]],
        "initial_speed": [0, 2],
        "goal_distance": [60, 400],
        "progress_reward": [0, 1],
        "chain_goals": [False, True],
        "maps": [1, 2],
    }
    envs = batch(200, num_maps=4, randomize=ranges)
    info, drawn, users = envs.reset(seed=0)[1], envs.episode_config, envs.road_users
    assert (users["present"].sum(axis=1) - 1 == drawn["vehicles_count"]).all()
    assert np.bincount(drawn["vehicles_count"].astype(int)).min() > 30 and drawn["vehicles_count"].max() == 3
    assert (users["length"][:, 0] == drawn["vehicle_length"][:, 0]).all() and np.ptp(
        drawn["vehicle_length"]
    ) > 2.8
    assert info["speed"] == pytest.approx(drawn["initial_speed"])
    low, high = drawn["traffic_width"].T
    assert high - low == pytest.approx(0.2)
    assert ((low <= users["width"][:, 1]) & (users["width"][:, 1] <= high))[users["present"][:, 1]].all()
    assert np.quantile(abs(info["distance_to_goal"] / drawn["goal_distance"].mean(axis=1) - 1), 0.95) < 0.11
    assert set(drawn["map"]) == {1, 2} and 60 < drawn["chain_goals"].sum() < 140
    _, rewards, _, _, info = envs.step(np.ones((200, 2)) * (1, 0))
    terms = {name: values for name, values in info["rewards"].items() if name[0] != "_"}
    assert rewards == pytest.approx(sum(drawn[name] * values for name, values in terms.items()))
    assert not np.array_equal(envs.reset()[0], envs.reset(seed=0)[0])
    assert same(envs.episode_config["vehicle_length"], drawn["vehicle_length"])


def test_a_randomised_map_key_mixes_its_choices():
    env = town(num_maps=1, randomize={"left_hand": [False, True]})
    assert {(env.reset(seed=seed), env.road_map.left_hand)[1] for seed in range(8)} == {False, True}


def test_giving_a_key_a_value_ends_its_randomising():
    envs = batch(8, randomize={"vehicles_count": [10, 30]})
    envs.configure_worlds({"vehicles_count": 2})
    envs.reset(seed=0)
    assert (envs.road_users["present"].sum(axis=1) == 3).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observation": {"waypoints": 3}}, "same for every world"),
        ({"controlled_vehicles": 2}, "same for every world"),
        ({"vehicle_count": 2}, "did you mean"),
        ({"vehicles_count": 50_000}, "has room for"),
        ({"maps": [2]}, "each of maps"),
        ({"randomize": {"duration": [1, np.inf]}}, "finite"),
        ({"randomize": {"vehicles_count": 5}}, r"\[low, high\]"),
        ({"randomize": {"action": [{}, {}]}}, "cannot be randomised"),
    ],
)
def test_a_bad_change_is_refused_at_once_and_changes_nothing(changes, message):
    envs = batch(2)
    with pytest.raises(ValueError, match=message):
        envs.configure_worlds(changes)
    assert same(envs.reset(seed=0), batch(2).reset(seed=0))


def test_a_curriculum_of_trip_lengths_builds_no_map_again_and_holds_no_old_scenes():
    envs = batch(4)
    envs.reset(seed=0, options={"map": [0, 1, 0, 1]})
    maps = {envs.simulation.scene(world).prepared for world in range(4)}
    for length in range(100, 130):
        envs.configure_worlds({"goal_distance": length})
        assert envs.reset()[1]["distance_to_goal"] == pytest.approx(length, rel=0.12)
    assert {envs.simulation.scene(world).prepared for world in range(4)} <= maps and scenes_held(envs) <= 5


def middle(lane):
    return lane.points[:2].mean(axis=0) if len(lane.points) < 4 else lane.points[len(lane.points) // 2]


def test_each_row_takes_its_own_map_start_and_goal():
    envs = batch(2, controlled_vehicles=2, vehicles_count=300)
    streets = [[lane for lane in generate_map(seed).lanes if not lane.connector] for seed in (1, 0)]
    starts = [middle(streets[0][7]), None, (*middle(streets[1][3]), 0.3), middle(streets[1][30])]
    goals = [middle(streets[0][40]), middle(streets[0][9]), None, middle(streets[1][50])]
    envs.reset(seed=0, options={"map": [1, 1, 0, 0], "start": starts, "goal": goals})
    cars = envs.road_users[:, :2].ravel()
    for row, (start, goal) in enumerate(zip(starts, goals, strict=True)):
        assert start is None or (cars["x"][row], cars["y"][row]) == tuple(start[:2])
        assert goal is None or np.hypot(*envs.simulation.route(divmod(row, 2)).goal_position - goal) < 3
    assert cars["heading"][2] == 0.3 and not envs.step(envs.expert_actions())[4]["crashed"].any()


@pytest.mark.parametrize("name", [TOWN, "nav-parking-v0"])
def test_a_trip_that_was_asked_for_can_be_driven(name):
    env = started(name, {"num_maps": 1, "goal_distance": [40, 120]})
    start, goal = env.vehicle.position.copy(), env.route.goal_position
    heading, goal = env.vehicle.heading, env.spots[0, :2] if name != TOWN else goal
    env.reset(seed=9, options={"start": start, "goal": goal})
    assert same(env.vehicle.position, start) and np.cos(env.vehicle.heading - heading) > 0.95
    assert drive(env)[-1][4]["is_success"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": (1e5, 0)}, "start .* is off the map"),
        ({"start": (700, 0), "goal": (10, 0)}, "unreachable"),
        ({"start": [(10, 0)] * 3}, "for each of 2 cars"),
        ({"map": 1}, "map option"),
    ],
)
def test_a_trip_that_cannot_be_had_leaves_the_episodes_running(options, message):
    envs, twin = (gym.make_vec("nav-scenario-v0", 2, config={"scenarios": exit_map()}) for _ in range(2))
    envs.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        envs.reset(options=options)
    assert same(envs.step(np.ones((2, 2))), twin.step(np.ones((2, 2))))


def test_a_traffic_car_drives_to_the_goal_that_it_is_given():
    env = town(num_maps=1, vehicles_count=6, duration=1000, collision_terminal=False, offroad_terminal=False)
    env.vehicle.position, env.vehicle.speed = env.road_map.points[:, :2].min(axis=0) - 5, 0
    cars, goal = env.road.vehicles[1:], env.route.goal_position
    for car in cars:
        env.set_goal(goal, vehicle=car)
    nearest = np.full(len(cars), np.inf)
    for _ in range(2500):
        env.step((0, 0))
        nearest = np.minimum(nearest, [np.hypot(*car.position - goal) for car in cars])
    assert (nearest < 3).all() and not any(np.allclose(car.destination, goal) for car in cars[:2])


def test_rows_of_a_world_that_ran_out_of_time_may_be_reset_one_by_one():
    config = {"num_maps": 1, "controlled_vehicles": 3, "duration": 0.5}
    one_by_one, at_once = (gym.make_vec(TOWN, 1, config=config, autoreset_mode="Disabled") for _ in range(2))
    one_by_one.reset(seed=0), at_once.reset(seed=0)
    for step in range(1, 16):
        answer = one_by_one.step(np.zeros((3, 2)))
        assert same(answer, at_once.step(np.zeros((3, 2)))) and answer[3].tolist() == [step % 5 == 0] * 3
        if answer[3].any():
            rows = [one_by_one.reset(options={"reset_mask": np.arange(3) == row})[0][row] for row in range(3)]
            assert same(np.array(rows), at_once.reset()[0])


def test_a_reset_step_reports_no_ending_and_no_episode_outlasts_the_duration():
    envs = batch(16, controlled_vehicles=6, duration=3)
    envs.reset(seed=0), envs.action_space.seed(0)
    ended, lengths, late = np.zeros(96, bool), np.zeros(96), 0
    for _ in range(400):
        observations, rewards, terminated, truncated, _ = envs.step(envs.action_space.sample())
        assert not (terminated | truncated | (rewards != 0))[ended].any() and observations.any(axis=1).all()
        late += (ended.reshape(16, 6).any(axis=1) & truncated.reshape(16, 6).any(axis=1)).sum()
        lengths, ended = np.where(ended, 0, lengths + 1), terminated | truncated
        assert lengths.max() <= 30
    assert late > 5


def test_a_config_is_plain_data(tmp_path, monkeypatch):
    (tmp_path / "maps").mkdir(), exit_map().save(tmp_path / "maps" / "a.npz"), monkeypatch.chdir(tmp_path)
    given = {"vehicles_count": np.int64(3), "goal_distance": (np.float32(50), 90), "scenarios": "maps"}
    env = started("nav-scenario-v0", given | {"action": {"speed_range": np.array([0, 9.0])}})
    env.config["duration"] = np.float32(8)
    monkeypatch.chdir(tmp_path / "maps")
    env.reset()
    assert yaml.safe_load(yaml.safe_dump(env.config)) == json.loads(json.dumps(env.config)) == env.config
    assert env.config["scenarios"] == str(tmp_path / "maps") and env.config["goal_distance"] == [50, 90]


def test_a_subclass_may_have_config_keys_of_any_name():
    class Errands(RandomRoadEnv):
        @classmethod
        def default_config(cls):
            return super().default_config() | {"task": "deliver", "reactive": "very", "weights": {"a": 1}}

    env = Errands({"num_maps": 1, "task": "collect"})
    assert same(env.reset(seed=0), town(num_maps=1).reset(seed=0)) and env.config["task"] == "collect"
