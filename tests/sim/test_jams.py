"""Ways in which traffic, or reference drivers, could hold each other up for ever."""

import gymnasium as gym
import numpy as np
import pytest

from highway_nav.maps.road_map import Line, MapLane, RoadMap, Sign
from highway_nav.navigation.navigator import Navigator
from highway_nav.sim.scenes.scene import PreparedMap
from highway_nav.sim.scenes.starts import draw_detours
from tests.driving import NEVER_ENDS, put, scene
from tests.scenes import straight
from tests.sim.layouts import AHEAD, BOX, EAST, LEFT, NORTH, RIGHT, coming, crossroads, two_way_road
from tests.sim.staging import film, first, staged


def two_lanes(length, onward=()):
    """The right lane ends at `length`, as does the left unless it has lanes `onward`."""
    lanes = [
        MapLane("left", straight(0, length, 0), 14, [2] if onward else [], road=0),
        MapLane("right", straight(0, length, 3.5), 14, road=0),
        *onward,
    ]
    return RoadMap.from_lanes(lanes, lines=[straight(0, length, 1.75)], line_kinds=[Line.BROKEN])


@pytest.mark.parametrize("sign", [Sign.NONE, Sign.STOP])
def test_an_agent_that_stands_short_of_a_junction_does_not_close_it(sign):
    road_map = crossroads({(EAST, AHEAD): {"sign": sign}, (NORTH, AHEAD): {"yields_to": [(EAST, AHEAD)]}})
    env, *_ = staged(road_map, coming(EAST, BOX + 12, 0), coming(NORTH, 190, 10))
    assert np.nanmax(film(env, 30).along(1, NORTH)) > BOX


def test_a_car_leaves_an_ending_lane_after_the_last_place_that_a_route_would():
    road_map = two_lanes(30, onward=[MapLane("on", straight(30, 600, 0), 14)])
    env, *_ = staged(road_map, (590, 0, 0, 0), (12, 3.5, 0, 0))
    cars = film(env, 10)
    assert cars.id[-1, 1] == cars.id[0, 1] and cars.x[-1, 1] > 40 and abs(cars.y[-1, 1]) < 0.5


def test_detours_take_every_way_out_of_a_junction_between_them():
    navigator = Navigator(crossroads({(EAST, turn): {} for turn in (LEFT, AHEAD, RIGHT)}))
    graph, goals = navigator.graph, PreparedMap(navigator).goals
    exits = [navigator.route_to_segment(graph.lanes["last"][4 + way]).table for way in (0, 1, 3)]
    fork = graph.lanes["last"][EAST]
    assert {table.entries["ahead"][fork] for table in draw_detours(graph, exits)} == {0, 1, 2}
    assert all(np.isfinite(table.entries["cost"]).all() for table in draw_detours(graph, goals))


def test_reference_drivers_that_need_each_others_lanes_neither_crash_nor_stay():
    config = {"scenarios": two_lanes(700), "controlled_vehicles": 16, "vehicles_count": 0, "duration": 600}
    envs = gym.make_vec("nav-scenario-v0", 4, config=config)
    envs.reset(seed=0)
    arrivals, stood = 0, np.zeros(envs.num_envs)
    for _ in range(2000):
        info = envs.step(envs.expert_actions())[4]
        arrivals, stood = arrivals + info["is_success"].sum(), (stood + 0.1) * (np.abs(info["speed"]) < 0.1)
        assert not info["crashed"].any() and stood.max() < 60
    assert arrivals > 2 * envs.num_envs


@pytest.mark.parametrize(("queueing", "turns_off"), [(4, False), (16, True)])
def test_traffic_turns_off_before_a_long_queue(queueing, turns_off):
    road_map = crossroads({(EAST, turn): {} for turn in (LEFT, AHEAD)})
    queue = [coming(EAST, -190 + 7 * place, 0) for place in range(queueing)]
    approaching = [coming(EAST, 110 + 20 * place) for place in range(5)]
    env, _, *cars = staged(road_map, coming(NORTH, 190, 0), *approaching, *queue)
    for car in cars[5:]:
        car.target_speed = 0
    env.step((0, 0))
    graph, state = Navigator(road_map).graph, env.simulation.state
    goals = [table.goal for table in PreparedMap(Navigator(road_map)).goals]
    state.cars["goal"][0, 1:6], state.cars["driver"]["route_end"][0, 1:6] = (
        graph.centres[goals, 0].argmax(),
        0,
    )
    went_ahead = np.nanmax(film(env, 25).x[:, 1:6], axis=0) > BOX + 5
    assert went_ahead.sum() <= 2 if turns_off else went_ahead.all()


def test_beside_a_standing_queue_a_car_uses_its_lane_to_the_end():
    road_map = two_lanes(150, onward=[MapLane("on", straight(150, 600, 0), 14)])
    queue = [(x, 0, 0, 0) for x in range(10, 170, 7)]
    env, *cars = staged(road_map, (590, 0, 0, 0), (5, 3.5, 0, 5), *queue)
    for car in cars[2:]:
        car.target_speed = 0
    assert film(env, 60).x[-1, 1] > 100


def test_a_lane_that_ends_is_no_way_out_of_a_small_loop():
    lanes = [
        MapLane("inner", straight(0, 60, 0), 14, [2], road=0),
        MapLane("outer", straight(0, 60, 3.5), 14, road=0),
        MapLane("turn", np.array([[60, 0], [66, -6], [60, -12.0]]), 14, [3], connector=True),
        MapLane("back", straight(0, 60, -12)[::-1], 14, [4]),
        MapLane("return", np.array([[0, -12], [-6, -6], [0, 0.0]]), 14, [0], connector=True),
    ]
    road_map = RoadMap.from_lanes(lanes, lines=[straight(0, 60, 1.75)], line_kinds=[Line.BROKEN])
    sides = PreparedMap(Navigator(road_map)).scene((20.0, 100.0)).lanes["exit_side"]
    assert sides[:2].tolist() == [0, -1]


def test_agents_rejoin_a_full_two_way_road_without_a_crash():
    config = {"scenarios": two_way_road(), "vehicles_count": 0, "duration": 600, "goal_distance": [100, 500]}
    envs = gym.make_vec("nav-scenario-v0", 2, config=config | {"controlled_vehicles": 32})
    envs.reset(seed=0)
    infos = [envs.step(envs.expert_actions())[4] for _ in range(1000)]
    assert sum(info["is_success"].sum() for info in infos) > 2 * envs.num_envs
    assert not any(info["crashed"].any() for info in infos)


def test_a_car_at_an_all_way_stop_starts_as_the_one_before_it_clears():
    ways = {(heading, AHEAD): {"sign": Sign.ALL_WAY_STOP} for heading in (EAST, NORTH)}
    env, *_ = staged(crossroads(ways), (900, 900), coming(EAST, BOX + 4, 0), coming(NORTH, BOX + 6, 2))
    cars = film(env, 15)
    starts = first((cars.speed[:, 2] > 1) & (cars.along(2, NORTH) > -BOX - 3))
    assert -BOX < cars.along(1, EAST)[starts] < 5
    assert cars.along(2, NORTH)[-1] > BOX and not np.nansum(cars.crashed)


def test_a_crowded_stock_roundabout_keeps_nobody_circling_or_waiting():
    stock = gym.make("highway_env:roundabout-v1")
    stock.reset(seed=0)
    env = scene(
        RoadMap.from_network(stock.unwrapped.road.network), vehicles_count=20, duration=900, **NEVER_ENDS
    )
    put(env.vehicle, 900, 900)
    env.restore(env.snapshot())
    drivers = env.simulation.state.cars["driver"][0, 1:]
    for _ in range(8000):
        env.step((0, 0))
        assert drivers["waiting_time"].max() < 180 and drivers["odometer"].max() < 1200
