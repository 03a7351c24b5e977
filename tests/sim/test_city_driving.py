"""`CityDriving`, against shapely's measurements along the same path, and in staged scenes."""

import gymnasium as gym
import numpy as np
import pytest
import shapely

from highway_nav.maps.road_map import MapLane, RoadMap
from highway_nav.maps.scenario import Scenario
from highway_nav.sim.sensors.city.path import KNOTS, SHOWN_KNOTS
from highway_nav.sim.sensors.city.road_users import MARGIN, SHIFTS
from tests.driving import drive, put, scene, started, town, track

PARTS = {"type": "CityDriving", "flatten": False}
LENGTH, WIDTH, PEDESTRIAN, CYCLIST, AHEAD, RIGHT, COS, SIN, SPEED, GAP, OFFSET, CLEARANCE = range(12)
FASTER, ACROSS, TIME, MISS = range(12, 16)


def unsquashed(values, scale):
    return scale * np.asarray(values, float) / (1 - np.abs(values))


def city(**options):
    return started("nav-city-v0", {"num_maps": 1, "density": 2, "observation": PARTS | options})


def slow_path(env):
    """The knots in the car's frame, from the segments' outlines; and the width of its lane."""
    simulation = env.simulation
    graph, car = simulation.scene().graph, simulation.state.cars[0, 0]
    segments, entries = graph.segments, simulation.scene().goals[car["goal"]].entries

    def point(index, along):
        x, y, ux, uy = segments[["x", "y", "ux", "uy"]][index].tolist()
        return complex(x, y) + along * complex(ux, uy)

    first = simulation.state.agents["progress"]["guide"][0, 0]
    here, points = complex(car["x"], car["y"]), []
    abreast = ((here - point(first, 0)) / (point(first, 1) - point(first, 0))).real
    for knot in KNOTS:
        index, along = first, abreast + max(knot, KNOTS[1])
        while knot < 0 and along < 0 and segments["station"][index] > 0:
            index, along = index - 1, along + segments["length"][index - 1]
        while knot >= 0 and along > segments["length"][index]:
            along, lane = along - segments["length"][index], graph.lanes[segments["lane"][index]]
            onward = graph.successors[lane["first_successor"] + entries["ahead"][lane["last"]]]
            index = graph.lanes["first"][onward] if segments["last"][index] else index + 1
        points.append(point(index, along + min(knot - KNOTS[1], 0)))
    return (np.array(points) - here) / np.exp(1j * car["heading"]), 2 * segments["half_width"][first]


def slow_measures(env, knots):
    """For each other road user within 100 m: its place, station, offset, gap, half width and velocity."""
    users, line = env.road_users, shapely.LineString(np.column_stack([knots.real, knots.imag]))
    car, turn = users[0], np.exp(1j * users[0]["heading"])
    ends = np.append(0, np.cumsum(np.abs(np.diff(knots))))
    for other in users[1:][users["present"][1:]]:
        place = complex(other["x"] - car["x"], other["y"] - car["y"]) / turn
        if abs(place) < 100:
            where = shapely.Point(place.real, place.imag)
            run = line.project(where)
            piece = np.clip(np.searchsorted(ends, run - 1e-7) - 1, 0, len(knots) - 2)
            way = (knots[piece + 1] - knots[piece]) / (ends[piece + 1] - ends[piece])
            heading = np.exp(1j * other["heading"]) / turn / way
            cos, sin, station = abs(heading.real), abs(heading.imag), KNOTS[piece] + run - ends[piece]
            gap = max(abs(station) - (other["length"] * cos + other["width"] * sin + car["length"]) / 2, 0)
            yield {
                "place": place,
                "user": other,
                "at_knot": np.abs(ends - run).min() < 1e-3,  # Two pieces are as near.
                "station": station,
                "offset": np.copysign(line.distance(where), ((place - knots[piece]) / way).imag),
                "gap": np.copysign(gap, station),
                "half_width": (other["length"] * sin + other["width"] * cos + car["width"]) / 2,
                "velocity": other["speed"] * heading,
            }


@pytest.mark.parametrize("lane_frame", [True, False])
def test_it_measures_as_shapely_does(lane_frame):
    env, checked, leaders = city(lane_frame=lane_frame, road_users=200), 0, 0
    assert not env.road_map.points[:, 2].any()  # One level, so that nobody is left out.
    for seed in range(12):
        env.reset(seed=seed)
        seen, speed = drive(env, 15 * seed + 1)[-1][0], env.vehicle.speed
        knots, lane_width = slow_path(env)
        if lane_frame:
            shown = seen["path"] @ [1, 1j] * np.take(KNOTS, SHOWN_KNOTS)
            assert shown == pytest.approx(knots[list(SHOWN_KNOTS)], abs=0.01)
        own = 2 * seen["lane"][1] if lane_frame else 0
        measures = list(slow_measures(env, knots if lane_frame else np.array(KNOTS, complex)))
        rows = seen["road_users"][seen["road_users"][:, LENGTH] > 0]
        assert len(rows) == len(measures) and not seen["road_users"][len(rows) :].any()
        places = unsquashed(rows[:, [AHEAD, RIGHT]], 15) @ [1, 1j]
        for each in measures:
            row, user = rows[np.abs(places - each["place"]).argmin()], each["user"]
            kinds = float(user["kind"] == 1), float(user["kind"] == 2)
            assert row[:4] == pytest.approx([user["length"] / 10, user["width"] / 2, *kinds])
            if not each["at_knot"]:
                checked, offset = checked + 1, each["offset"] - own
                assert unsquashed(row[GAP], 15) == pytest.approx(each["gap"], abs=0.02)
                sideways = [offset, abs(offset) - each["half_width"], each["velocity"].imag]
                assert unsquashed(row[[OFFSET, CLEARANCE, ACROSS]], 3) == pytest.approx(sideways, abs=0.02)
                assert row[FASTER] == pytest.approx(
                    np.clip((each["velocity"].real - speed) / 10, -2, 2), abs=1e-3
                )
        middles = [*(own + np.array(SHIFTS)), -lane_width, 0, lane_width]
        for way, strips in zip((1, -1), seen["strips"], strict=True):
            for middle, strip in zip(middles, strips, strict=True):
                inside = [
                    each
                    for each in measures
                    if way * each["station"] > 0
                    and abs(each["offset"] - middle) < each["half_width"] + MARGIN
                ]
                if not any(each["at_knot"] for each in inside):
                    gap, leaders = (
                        min([abs(each["gap"]) for each in inside], default=1e9),
                        leaders + bool(inside),
                    )
                    assert strip[0] == pytest.approx(gap / (gap + 15), abs=1e-3)
    assert checked > 300 and leaders > 50


def street(*tracks, **options):
    """The agent drives along the x axis at 10 m/s, from 0."""
    road = RoadMap.from_lanes([MapLane("lane", np.array([[-100.0, 0.0], [400.0, 0.0]]), 15)])
    env = scene(
        Scenario("street", road, 0.1, [track("agent", 0, 0, 10), *tracks]), observation=PARTS | options
    )
    return env.reset(seed=0, options={"track": 0})[0]


def test_a_leader_and_a_walker_at_the_edge_outrank_a_row_of_parked_cars():
    parked = [track(f"parked {x}", x, 3, 0) for x in range(-30, 31, 6)]
    leader, walker = track("leader", 44.5, 0, 5), track("walker", 25, -2, 1, "pedestrian", size=(0.6, 0.6))
    seen = street(*parked, leader, walker, road_users=2)
    assert sorted(seen["road_users"][:, PEDESTRIAN]) == [0, 1]
    assert sorted(20 * seen["road_users"][:, SPEED]) == pytest.approx([1, 5])
    assert seen["strips"][0, SHIFTS.index(0)] == pytest.approx([40 / 55, -0.5, 25 / (25 + 5 * 40)])
    assert seen["strips"][1, SHIFTS.index(0)] == pytest.approx([1, 0, 0])
    assert seen["size"] == pytest.approx([0.45, 0.95])


def test_twins_get_a_row_each_and_a_car_on_a_bridge_none():
    left, right, above = (
        track("left", 20, -4, 10),
        track("right", 20, 4, 10),
        track("above", 30, 0, 0, height=6),
    )
    rows = street(left, right, above)["road_users"]
    assert sorted(unsquashed(rows[:2, OFFSET], 3)) == pytest.approx([-4, 4]) and not rows[2:].any()


def test_a_crossing_car_shows_when_it_reaches_the_path_and_where_the_agent_is_then():
    env = town(observation=PARTS | {"lane_frame": False}, vehicles_count=1)
    car, other = env.road.vehicles
    put(car, *car.position, 0, 10)
    put(other, *(car.position + np.array([30, -13.5])), np.pi / 2, 5)
    row = env.observation_type.observe()["road_users"][0]
    assert unsquashed(row[TIME], 3) == pytest.approx(10 / 5, abs=1e-3)
    assert unsquashed(row[MISS], 15) == pytest.approx(26.5 - 2 * 10, abs=1e-2)


def test_its_first_parts_are_those_of_driving_and_stop_lines_are_measured_from_the_nose():
    options = {"maximum_range": 15, "waypoints": 8, "signs": True, "right_of_way": True, "flatten": False}
    both = {"city": PARTS, "plain": {"type": "Driving"} | options}
    env = town(observation={"type": "DictObservation", "observation_configs": both}, vehicles_count=0)
    lines = 0
    for seen, *_ in drive(env):
        for name in seen["plain"].keys() - {"vehicle_lidar"}:
            assert np.array_equal(seen["city"][name], seen["plain"][name])
        for name, (gap, _) in zip(
            ("signal", "sign", "right_of_way"), seen["city"]["stop_lines"], strict=True
        ):
            distance = seen["city"][name][3]
            lines += distance < 1
            assert (
                gap == 1
                if distance == 1
                else unsquashed(gap, 7.5) == pytest.approx(80 * distance - 2.5, abs=1e-3)
            )
    assert lines > 100


def test_a_sparse_goal_hides_the_route():
    assert not {"waypoints", "feasibility", "lane", "path"} & city(sparse_goal=True).observation_space.keys()


def test_threads_and_wild_driving_leave_it_the_same_and_in_its_space():
    config = {"num_maps": 1, "offroad_terminal": False, "navigation_failure_terminal": False}
    config |= {"observation": {"type": "CityDriving"}}
    one, two = (gym.make_vec("nav-city-v0", 40, config=config, num_threads=count) for count in (1, 2))
    for envs in (one, two):
        envs.reset(seed=0)
    for actions in np.random.default_rng(0).uniform(-1, 1, (10, 40, 2)).repeat(10, axis=0):
        seen = one.step(actions)[0]
        assert seen in one.observation_space and np.array_equal(seen, two.step(actions)[0])


@pytest.mark.parametrize("option", [{"road_users": -1}, {"curb_range": 0}, {"lane_frame": "yes"}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        city(**option)
