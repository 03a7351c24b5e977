"""The road users of `nav-city-v0`, as a user of `road_users` sees them."""

import copy
import pickle
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
import shapely
from highway_env.vehicle.objects import Obstacle
from hypothesis import given, settings
from hypothesis import strategies as st

import highway_nav
from highway_nav.evaluation.baselines import baseline
from highway_nav.generation import generate_random_lanes
from highway_nav.maps.corridors import map_from_corridors
from highway_nav.maps.road_map import MapLane, RoadMap
from highway_nav.maps.scenario import KINDS

SMALL = {"num_maps": 2, "generation_params": {"target_num_endpoints": 60}}
VEHICLE, PEDESTRIAN, CYCLIST = map(KINDS.index, ("vehicle", "pedestrian", "cyclist"))


def city(worlds=12, **config):
    return gym.make_vec("nav-city-v0", worlds, config=SMALL | config)


def places(users):
    return users["x"] + 1j * users["y"]


def watch(envs, steps, seed=0):
    """The road users at each step under the reference driver, and whether their world has just restarted."""
    envs.reset(seed=seed)
    act, films, is_new, ended = (
        baseline("expert", envs),
        [envs.road_users.copy()],
        [],
        np.ones(envs.num_envs, bool),
    )
    is_new.append(ended)
    ended = ~ended
    for _ in range(steps):
        _, _, terminated, truncated, _ = envs.step(act())
        films.append(envs.road_users.copy())
        is_new.append(ended)
        ended = terminated | truncated
    return np.array(films), np.array(is_new)


@cache
def usual():
    return watch(city(24), 500)


def near(films, reach=50):
    others = films[..., 1:]
    return others["present"] & (abs(places(others) - places(films[..., :1])) < reach)


def outlines(users):
    corners = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2
    local = users["length"][:, None] * corners.real + 1j * users["width"][:, None] * corners.imag
    points = places(users)[:, None] + local * np.exp(1j * users["heading"])[:, None]
    return shapely.polygons(np.stack([points.real, points.imag], axis=-1))


def test_the_streets_are_full_of_every_kind():
    films = usual()[0][::10]
    seen, speeds = films[..., 1:][near(films)], films[..., 1:]["speed"]
    assert near(films).sum(axis=-1).mean() > 12 and (near(films) & (speeds > 0.5)).sum(axis=-1).mean() > 5
    assert set(seen["kind"]) == {VEHICLE, PEDESTRIAN, CYCLIST}
    assert np.ptp(films["length"][0, :, 0]) > 0.5


def test_vehicles_come_in_every_size():
    envs = city(32, num_maps=1, generation_params={"style": "motorway"})
    envs.reset(seed=0)
    lengths = envs.road_users["length"][envs.road_users["present"]]
    assert np.histogram(lengths, [3, 4.5, 5.4, 7, 10.5, 13])[0].all()


@pytest.mark.parametrize("config", [None, {"policy_frequency": 2}])
def test_road_users_come_and_go_only_out_of_sight_and_under_new_ids(config):
    films, is_new = usual() if config is None else watch(city(**config), 100)
    changes = 0
    for world in range(films.shape[1]):
        for before, after, restarted in zip(
            films[:-1, world], films[1:, world], is_new[1:, world], strict=True
        ):
            ids = [set(users["id"][users["present"]].tolist()) for users in (before, after)]
            highest = max(ids[1]) if restarted else max(ids[0])
            assert len(ids[1]) == after["present"].sum()
            if restarted or ids[0] == ids[1]:
                continue
            assert all(new > highest for new in ids[1] - ids[0])
            for users, changed in ((before, ids[0] - ids[1]), (after, ids[1] - ids[0])):
                moved = users[users["present"] & np.isin(users["id"], list(changed))]
                distances = abs(places(moved) - places(users[0]))
                assert (distances > 100).all()
                assert (distances > np.maximum(moved["speed"], users[0]["speed"]) ** 2 / 8).all()
                changes += len(moved)
    assert changes > 500


def test_nobody_jumps_and_hardly_anybody_touches():
    films, is_new = usual()
    stays = films["present"][1:] & (films["id"][1:] == films["id"][:-1]) & ~is_new[1:, :, None]
    speeds = np.maximum(abs(films["speed"][1:]), abs(films["speed"][:-1]))
    assert (abs(np.diff(places(films), axis=0))[stays] <= 0.1 * speeds[stays] + 1e-3).all()
    touches = 0
    for users in films[::25].reshape(-1, films.shape[2]):
        shapes = outlines(users[users["present"] & ~users["controlled"]])
        first, second = shapely.STRtree(shapes).query(shapes, "intersects")
        touches += (first < second).sum()
    assert touches <= 3  # Bridges count too.


def test_episodes_start_at_the_speed_of_their_traffic_and_off_centre():
    envs = city(96, hazard_rate=0, queue_chance=0.5)
    _, info = envs.reset(seed=0)
    queues = np.isfinite(envs.simulation.state.worlds["queue_speed"])
    assert np.median(info["speed"][~queues]) > 7 and info["speed"][queues].max() <= 6
    assert 0.1 < abs(envs.simulation.state.cars["place"]["offset"][:, 0]).mean() < 0.4
    assert info["distance_to_goal"].min() < 100 and info["distance_to_goal"].max() > 500
    moving = (envs.road_users["present"] & (envs.road_users["speed"] > 0)).sum(axis=1)
    assert moving.max() > 3 * moving.min()


def test_density_scales_the_streets_and_zero_empties_them():
    counts = []
    for density in (0, 0.5, 1, 2):
        envs = city(32, density=density)
        envs.reset(seed=0)
        counts.append(envs.road_users["present"][:, 1:].sum())
    assert counts[0] == 0 and 1.4 * counts[1] < counts[2] < counts[3] / 1.3
    assert watch(city(density=0), 150)[0]["present"][..., 1:].sum() == 0


@pytest.mark.parametrize(
    ("key", "kind", "moves"),
    [
        ("pedestrian_density", PEDESTRIAN, True),
        ("cyclist_density", CYCLIST, True),
        ("parked_density", VEHICLE, False),
    ],
)
def test_each_kind_can_come_alone(key, kind, moves):
    none = dict.fromkeys(
        ("traffic_density", "cyclist_density", "pedestrian_density", "parked_density", "hazard_rate"), 0
    )
    others = watch(city(**none | {key: 1}), 60)[0][..., 1:]
    others = others[others["present"]]
    assert set(others["kind"]) == {kind} and (others["speed"] > 0).any() == moves


def test_pedestrians_keep_to_pavements_but_for_crossing():
    env = gym.make("nav-city-v0", config=SMALL | {"hazard_rate": 0, "pedestrian_density": 3}).unwrapped
    where = {0.0: [], 1.0: []}
    for jaywalking, found in where.items():
        env.reset(
            seed=3,
            options={"config": {"jaywalking_share": jaywalking, "generation_params": {"style": "grid"}}},
        )
        areas = [
            shapely.union_all(
                shapely.buffer(shapely.linestrings(np.stack([s["start"], s["end"]], 1)), s["width"] / 2 + 0.8)
            )
            for s in (env.road_map.pavements, env.road_map.crossings)
        ]
        for step in range(400):
            env.step((-env.road_users["speed"][0] / 5, 0))
            people = env.road_users[env.road_users["present"] & (env.road_users["kind"] == PEDESTRIAN)]
            if step % 20 == 0:
                paved, marked = (shapely.contains_xy(area, people["x"], people["y"]) for area in areas)
                found += np.where(paved, "pavement", np.where(marked, "crossing", "road")).tolist()
    assert set(where[0.0]) == {"pavement", "crossing"} and "road" in where[1.0]


def test_only_a_driver_who_looks_gets_through():
    rates = {
        name: highway_nav.evaluate(name, "nav-city-v0", config=SMALL, episodes=40).success_rate
        for name in ("expert", "blind")
    }
    assert rates["expert"] >= 0.85 and rates["blind"] <= 0.4


def test_the_time_limit_follows_the_route_unless_it_is_given():
    envs = city(32, queue_chance=0, hazard_rate=0)
    distances = envs.reset(seed=0)[1]["distance_to_goal"]
    limits = envs.simulation.state.worlds["duration"]
    assert (limits > 45 + distances / 20).all() and np.corrcoef(distances, limits)[0, 1] > 0.5
    envs.configure_worlds({"duration": 7})
    envs.reset(seed=0)
    assert (envs.simulation.state.worlds["duration"] == 7).all()


@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_a_world_of_a_batch_is_the_single_environment(seed):
    envs, env = city(3), gym.make("nav-city-v0", config=SMALL)
    envs.reset(seed=seed)
    env.reset(seed=seed + 2)
    for _ in range(60):
        action = env.unwrapped.expert_action()
        observation, *_, terminated, truncated, _ = env.step(action)
        assert np.array_equal(envs.step(np.tile(action, (3, 1)))[0][2], observation)
        if terminated or truncated:
            break


def test_copies_snapshots_and_pickles_carry_on_alike():
    env = gym.make("nav-city-v0", config=SMALL | {"hazards": ["jaywalker", "hard_stop"]}).unwrapped
    env.reset(seed=1)
    for _ in range(30):
        env.step(env.expert_action())
    restored = copy.deepcopy(env)
    restored.reset(seed=2)
    restored.restore(pickle.loads(pickle.dumps(env.snapshot())))
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), restored]
    for _ in range(150):
        action = env.expert_action()
        observation = env.step(action)[0]
        assert all(np.array_equal(twin.step(action)[0], observation) for twin in twins)


def test_in_self_play_nobody_appears_near_an_agent_that_drives_on():
    envs = city(3, controlled_vehicles=4, goal_distance=[40, 150])
    films, is_new = watch(envs, 400)
    assert is_new[1:].sum() > 10
    before, after, driving = films[:-1], films[1:], ~is_new[1:].reshape(-1, 3, 4)
    comes = (after["present"] & (~before["present"] | (after["id"] != before["id"])))[..., 4:]
    distances = abs(places(after[..., 4:, None]) - places(after[..., None, :4]))
    watched = comes[..., None] & (driving & after["present"][..., :4])[..., None, :]
    assert comes.sum() > 500 and distances[watched].min() > 100


def test_the_keys_work_in_a_town_and_under_randomize():
    envs = gym.make_vec("nav-random-road-v0", 24, config={"num_maps": 1, "randomize": {"density": [0, 2]}})
    envs.reset(seed=0)
    users = envs.road_users
    assert np.corrcoef(envs.episode_config["density"], users["present"].sum(axis=1))[0, 1] > 0.6
    assert (users["present"].sum(axis=1) > 20).all() and (users["kind"][users["present"]] == PEDESTRIAN).any()


def test_a_curriculum_fills_empty_streets():
    envs = gym.make_vec("nav-random-road-v0", 4, config={"num_maps": 1, "vehicles_count": 0})
    envs.reset(seed=0)
    envs.configure_worlds({"density": 1}, worlds=[1, 2])
    envs.reset(seed=0)
    envs.step(np.zeros((4, 2)))
    assert (envs.road_users["present"].sum(axis=1) > 1).tolist() == [False, True, True, False]


def test_the_road_lists_those_who_are_there_and_takes_guests():
    env = gym.make("nav-city-v0", config=SMALL).unwrapped
    env.reset(seed=4)
    env.road.objects.append(Obstacle(env.road, env.vehicle.position + 500))
    for _ in range(150):
        env.step(env.expert_action())
        assert len(env.road.vehicles) + 1 == env.road_users["present"].sum()
    assert env.road_users["id"].max() > len(env.road.vehicles) + 5


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"density": -1}, "density must be between"),
        ({"hazards": "jaywalker"}, "hazards must be a list"),
        ({"hazards": ["jay_walker"]}, "did you mean 'jaywalker'"),
        ({"hazards": [{"type": "cut_in", "distance": 50}]}, "unknown each of hazards key 'distance'"),
        ({"hazards": [{"type": "cut_in", "at": 5}]}, "between 30"),
        ({"randomize": {"hazards": [["cut_in"], ["jaywalker"]]}}, "cannot be randomised"),
    ],
)
def test_a_bad_key_is_named(config, message):
    with pytest.raises(ValueError, match=message):
        gym.make("nav-city-v0", config=config)


@pytest.mark.parametrize(
    "config",
    [
        {"density": 10, "queue_chance": 1, "traffic_imperfection": 1, "hazard_rate": 100},
        {"policy_frequency": 1, "simulation_frequency": 1, "action": {"type": "DiscreteMetaAction"}},
        {
            "simulation_frequency": 50,
            "action": {"type": "DiscreteAction"},
            "observation": {"type": "Kinematics"},
        },
        {"chain_goals": True, "goal_distance": 60, "collision_terminal": False, "offroad_terminal": False},
        {"controlled_vehicles": 5, "hazards": list(highway_nav.HAZARDS), "vehicles_count": 30},
        {"num_maps": None, "observation": {"type": "RoadGraph"}, "left_hand": True},
        {
            "traffic_length": 2,
            "traffic_width": 1,
            "vehicle_length": 12,
            "vehicle_width": 3,
            "traffic_wander": 2,
        },
    ],
    ids=lambda config: next(iter(config)),
)
@pytest.mark.parametrize("driver", ["expert", "random"])
def test_unusual_configs_stay_in_their_spaces(config, driver):
    envs = city(2, **config)
    envs.reset(seed=0)
    act = baseline(driver, envs)
    for _ in range(120):
        observations, rewards, *_ = envs.step(act())
        assert observations in envs.observation_space and np.isfinite(rewards).all()
    users = envs.road_users[envs.road_users["present"]]
    assert len(users) > 10 and all(np.isfinite(users[name]).all() for name in ("x", "y", "heading", "speed"))


def test_the_keys_work_on_open_corridors_and_on_a_bare_lane():
    corridors = map_from_corridors(
        generate_random_lanes(np.random.default_rng(0), {"target_num_endpoints": 4})
    )
    lane = RoadMap.from_lanes([MapLane("only", np.array([[0.0, 0.0], [40.0, 0.0]]), 30.0)])
    config = highway_nav.FULL_STREETS | {"scenarios": [corridors, lane], "hazards": list(highway_nav.HAZARDS)}
    films, _ = watch(gym.make_vec("nav-scenario-v0", 8, config=config), 100)
    assert films["present"][..., 1:].any() and np.isfinite(films["x"]).all()


def test_a_new_goal_gets_its_own_time_limit():
    env = gym.make(
        "nav-city-v0", config=SMALL | {"goal_distance": 50, "queue_chance": 0, "hazard_rate": 0}
    ).unwrapped
    env.reset(seed=0)
    before, scene = env.simulation.state.worlds["duration"][0], env.simulation.scene()
    costs = np.array(
        [table.entries["cost"][env.simulation.state.cars["place"]["segment"][0, 0]] for table in scene.goals]
    )
    env.set_goal(scene.graph.centres[scene.goals[np.where(np.isfinite(costs), costs, 0).argmax()].goal])
    env.step(env.expert_action())
    assert env.simulation.state.worlds["duration"][0] > before + 60
