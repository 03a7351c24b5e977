import copy
import math
import pickle
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

from highway_nav import NavigationWrapper, generate_map
from highway_nav.generation import generate_random_lanes

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore:.*(highway_env.envs|unwrapped|infinity)"
)

EXAMPLES = Path(__file__).parents[2] / "examples"
LANE_LEFT, IDLE, LANE_RIGHT = 0, 1, 2
EMPTY = {
    "vehicles_count": 0,
    "initial_vehicle_count": 0,
    "spawn_probability": 0,
    "other_vehicles": 0,
    "simulation_frequency": 5,
}
STOCK = [
    "exit-v0",
    "merge-v0",
    "roundabout-v0",
    "intersection-v0",
    "intersection-v1",
    "u-turn-v0",
    "two-way-v0",
]
STOCK += ["racetrack-v0", "highway-v0", "random-road-v0", "intersection-multi-agent-v1"]


def make(name, config=(), render_mode=None, **options):
    return NavigationWrapper(bare(name, config, render_mode), **options)


def bare(name, config=(), render_mode=None):
    config = EMPTY | dict(config)
    if name == "random-road-v0":
        config["preloaded_lanes"] = generate_random_lanes(
            np.random.default_rng(0), {"target_num_endpoints": 6}
        )
    return gym.make(f"highway_env:{name}", config=config, render_mode=render_mode, disable_env_checker=True)


def run(env, policy, seed=0, steps=100):
    """The infos of an episode on an empty road."""
    observation, _ = env.reset(seed=seed)
    env.unwrapped.road.vehicles[:] = env.unwrapped.controlled_vehicles
    infos = []
    for _ in range(steps):
        observation, _, terminated, truncated, info = env.step(policy(observation))
        infos.append(info | {"terminated": terminated})
        if np.all(terminated) or truncated:
            break
    return infos


def follow_waypoints(observation):
    sideways = observation["waypoints"][4, 1]
    return IDLE if abs(sideways) < 2 else LANE_RIGHT if sideways > 0 else LANE_LEFT


def goal_of(env, agent=0):
    return env.routes[agent].goal_position.tolist()


@pytest.mark.parametrize("name", STOCK)
def test_a_stock_episode_gains_a_route_and_is_otherwise_unchanged(name):
    env, plain = make(name), bare(name)
    results = [(env.reset(seed=4), plain.reset(seed=4))]
    action = env.action_space.sample()
    results += [(env.step(action), plain.step(action)) for _ in range(2)]
    for (observation, *rest, info), (expected, *expected_rest, _) in results:
        assert rest == expected_rest
        assert np.isfinite(info["distance_to_goal"]).all() or np.any(info["navigation_failure"])
        views = zip(observation, expected, strict=True) if "multi" in name else [(observation, expected)]
        space = env.observation_space[0] if "multi" in name else env.observation_space
        for view, inner in views:
            assert view.keys() == space.keys()
            assert view["waypoints"] in space["waypoints"] and view["feasibility"] in space["feasibility"]
            for key, value in (inner if isinstance(inner, dict) else {"observation": inner}).items():
                np.testing.assert_array_equal(view[key], value)
    assert 20 < np.min(results[0][0][1]["distance_to_goal"]) < 1000


def test_waypoints_are_in_the_cars_frame():
    env = make("intersection-v0", waypoints=12, spacing=5)
    waypoints = env.reset(seed=0)[0]["waypoints"]
    assert env.unwrapped.vehicle.heading == pytest.approx(-math.pi / 2)
    np.testing.assert_allclose(waypoints[:2], [[5, 0], [10, 0]], atol=1e-3)
    assert waypoints.shape == (12, 2) and waypoints[-1, 1] < -10  # The route turns left.


def test_the_example_takes_the_exit_every_time(capsys):
    assert runpy.run_path(str(EXAMPLES / "take_the_exit.py"))["main"](episodes=8) == 8


def test_a_car_that_stays_left_fails_and_that_may_end_the_episode():
    flagged, ended = (run(make("exit-v0", terminate_on_failure=end), lambda _: IDLE) for end in (False, True))
    failures = [info["navigation_failure"] for info in flagged]
    assert 5 < failures.index(True) == len(ended) - 1 < len(flagged) - 1
    assert ended[-1]["terminated"] and not any(info["terminated"] for info in flagged)


@pytest.mark.parametrize("name", ["roundabout-v0", "intersection-v0", "u-turn-v0"])
def test_a_car_on_its_own_planned_route_never_fails(name):
    infos = run(make(name), lambda _: IDLE)
    distances = [info["distance_to_goal"] for info in infos]
    assert not any(info["navigation_failure"] for info in infos)
    assert distances == sorted(distances, reverse=True) and distances[-1] < distances[0] - 30


def test_the_default_goal_is_the_environments_own():
    for name, config, lane in [
        ("exit-v0", {}, ("2", "exit", 0)),
        ("roundabout-v0", {}, ("nx", "nxs", 0)),
        ("intersection-v0", {"destination": "o3"}, ("il3", "o3", 0)),
        ("intersection-v1", {"destination": "o2"}, ("il2", "o2", 0)),
    ]:
        env = make(name, config)
        env.reset(seed=0)
        lane = env.unwrapped.road.network.get_lane(lane)
        assert math.dist(goal_of(env), lane.position(lane.length, 0)) <= 2.5
    env = make("random-road-v0")
    env.reset(seed=0)
    assert math.dist(goal_of(env), env.unwrapped.vehicle.goal.position) < 6


@pytest.mark.parametrize(
    ("goal", "position"),
    [
        ((702, 8.5), (702.5, 8)),
        (np.array([702, 8.5]), (702.5, 8)),
        (("1", "2", 3), (497.5, 12)),
        (["1", "2", 3], (497.5, 12)),
        (("1", "2", None), (497.5, 0)),
        ("3", (997.5, 0)),
        (["3"], (997.5, 0)),
        (lambda env: ("0", "1", env.config["lanes_count"] - 4), (397.5, 8)),
    ],
)
def test_a_goal_is_a_position_a_lane_a_node_or_a_callable(goal, position):
    env = make("exit-v0", goal=goal)
    env.reset(seed=0)
    assert goal_of(env) == pytest.approx(position)


def test_a_goal_on_overlapping_lanes_is_the_one_that_the_car_can_reach():
    env = make("two-way-v0")
    for x in (301, 302.5, 304):
        env.reset(seed=0, options={"goal": (x, 0)})
        assert env.navigator.graph.segments["ux"][env.routes[0].goal] == 1


def test_a_goal_at_reset_lasts_one_episode_and_set_goal_reroutes():
    env = make("exit-v0", goal="3")
    options = {"goal": "2"}
    env.reset(seed=0, options=options)
    assert goal_of(env) == [497.5, 0] and options == {"goal": "2"}
    env.reset()
    assert goal_of(env) == [997.5, 0]
    with pytest.raises(ValueError, match="unreachable"):
        env.set_goal((10, 0))
    assert goal_of(env) == [997.5, 0]
    env.set_goal((402.5, 0))
    assert env.step(IDLE)[-1]["distance_to_goal"] == pytest.approx(402.5 - env.unwrapped.vehicle.position[0])


def test_drawn_goals_follow_the_seed_and_the_distance():
    env = make("highway-v0", goal_distance=(100, 300))
    draws = [(env.reset(seed=seed)[1]["distance_to_goal"], goal_of(env)) for seed in [*range(8), 0]]
    assert all(97 <= distance <= 303 for distance, _ in draws)
    assert draws[0] == draws[-1] and len({distance for distance, _ in draws}) == 8


@pytest.mark.parametrize(
    ("options", "arrivals"),
    [
        ({}, range(2, 5)),
        ({"chain_goals": False}, [1]),
        ({"goal": (400, 4)}, [1]),
        ({"goal": (400, 4), "chain_goals": True}, range(3, 6)),
        ({"goal": lambda env: env.vehicle.position + np.array([100, 0]), "chain_goals": True}, [9, 10]),
    ],
)
def test_reaching_a_goal_draws_the_next_if_goals_are_chained(options, arrivals):
    infos = run(make("highway-v0", goal_distance=(250, 350), **options), follow_waypoints)
    assert sum(info["goal_reached"] for info in infos) in arrivals
    assert not any(info["navigation_failure"] for info in infos)
    assert (infos[-1]["distance_to_goal"] == 0) == (arrivals == [1])


def test_a_drawn_goal_that_is_missed_for_good_is_a_failure_and_is_replaced():
    infos = run(make("highway-v0"), lambda _: LANE_LEFT, seed=1)
    assert 1 <= sum(info["navigation_failure"] for info in infos) <= 5
    assert all(math.isfinite(info["distance_to_goal"]) for info in infos)


def test_every_agent_has_its_own_route_and_its_own_ending():
    env = make("intersection-multi-agent-v1", goal=["o2", None], terminate_on_failure=True)
    observations, info = env.reset(seed=0)
    assert observations in env.observation_space and info["navigation_failure"] == (False, False)
    assert goal_of(env, 0)[1] < -100 and goal_of(env, 1)[1] > 100
    infos = run(env, lambda _: (IDLE, IDLE))  # The first car's own plan turns left, to o1.
    failed = next(info for info in infos if any(info["navigation_failure"]))
    assert failed["navigation_failure"] == (True, False) and failed["terminated"][0]


def test_tables_are_reused_until_the_road_changes():
    env = make("exit-v0")
    env.reset(seed=0)
    navigator, table = env.navigator, env.routes[0].table
    env.reset(seed=1, options={"config": {"lanes_count": 3}})
    assert env.navigator is not navigator and goal_of(env)[1] < 165
    env.reset(seed=2, options={"config": {"lanes_count": 6}})
    assert env.navigator is navigator and env.routes[0].table is table


def test_the_space_follows_the_config_and_holds_a_car_far_off_the_road():
    env = make("highway-v0", navigation={"horizon": 12.3})
    space = env.observation_space
    assert env.reset(seed=0)[0] in space and env.observation_space is space
    env.reset(options={"config": {"observation": {"type": "Kinematics", "vehicles_count": 2}}})
    env.unwrapped.vehicle.position += (0, 900)
    observation = env.step(IDLE)[0]
    assert observation in env.observation_space and observation["observation"].shape == (2, 5)


def test_it_passes_gymnasiums_checker_and_works_in_a_vector():
    check_env(make("merge-v0"), skip_render_check=True)
    envs = gym.make_vec("highway_env:exit-v0", 2, "sync", wrappers=[NavigationWrapper], config=EMPTY)
    assert envs.reset(seed=0)[0]["waypoints"].shape == (2, 16, 2)
    assert envs.step([IDLE, IDLE])[-1]["distance_to_goal"].shape == (2,)


def test_a_copy_or_a_pickle_carries_on_alone():
    env = make("highway-v0")
    env.reset(seed=0)
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    distances = [each.step(LANE_LEFT)[-1]["distance_to_goal"] for each in (*twins, env)]
    assert len(set(distances)) == 1 and twins[0].navigator is env.navigator


def test_a_users_own_environment_gets_routes_on_corridors_and_in_a_town():
    corridor_env = runpy.run_path(str(EXAMPLES / "own_environment.py"))["CorridorEnv"]

    class TownEnv(corridor_env):
        def _make_road(self):
            super()._make_road()
            self.road.network = generate_map(3, target_num_endpoints=12).to_network()

    for env in (NavigationWrapper(corridor_env()), NavigationWrapper(TownEnv())):
        observation, info = env.reset(seed=0)
        assert isinstance(env.observation_space, spaces.Dict) and observation in env.observation_space
        assert 195 <= info["distance_to_goal"] <= 505
        for index, lane in list(env.unwrapped.road.network.lanes_dict().items())[:6]:
            env.set_goal(index)
            backwards = index in env.unwrapped.road.network.reversed_lane_indices
            assert math.dist(goal_of(env), lane.position(0 if backwards else lane.length, 0)) < 12


def test_the_route_is_drawn_over_stock_frames_and_only_over_this_environments(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")  # highway-env draws nothing under "dummy".
    env, plain = make("exit-v0", render_mode="rgb_array"), bare("exit-v0", (), "rgb_array")
    env.reset(seed=0), plain.reset(seed=0)
    frame = env.render()
    changed = (frame != plain.render()).any(axis=2)
    x, y = env.unwrapped.viewer.sim_surface.vec2pix(env.followers[0].waypoints[3])
    assert changed[y, x] and changed[10, 10] and changed.mean() < 0.15
    window = make("exit-v0", render_mode="human")
    window.reset(seed=0)
    window.render()
    np.testing.assert_array_equal(window.unwrapped.viewer.get_image(), frame)
    window.close()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": (300, -80)}, "off the map"),
        ({"goal": (5, 0)}, "unreachable"),
        ({"goal": "0"}, "'0' is unreachable"),
        ({"goal": "exti"}, "off the map.*did you mean 'exit'"),
        ({"goal": ("1", "2", 9)}, "off the map"),
        ({"goal": (math.nan, 0)}, "goal must be finite"),
        ({"goal": (1.0, 2.0, 3.0)}, "goal must be a position"),
        ({"goal": lambda env: {}}, "goal must be a position"),
        ({"goal": ["3", "exit"]}, "2 goals for 1 controlled"),
        ({"waypoints": 0}, "waypoints"),
        ({"spacing": -1}, "spacing"),
        ({"terminate_on_failure": "yes"}, "terminate_on_failure"),
        ({"goal_distance": 300}, "goal_distance"),
        ({"navigation": {"horizn": 5}}, "did you mean 'horizon'"),
    ],
)
def test_bad_input_is_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        make("exit-v0", **options).reset(seed=0)


def test_misuse_is_refused():
    with pytest.raises(TypeError, match="needs a highway-env environment"):
        NavigationWrapper(gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match="already has the key 'waypoints'"):
        NavigationWrapper(make("exit-v0"))
    with pytest.raises(gym.error.ResetNeeded):
        make("exit-v0").step(IDLE)
