"""Hazards on hand-made roads. Each catches a driver who does not look, and no driver who does."""

import numpy as np
import pytest

from highway_nav import HAZARDS
from highway_nav.evaluation.baselines import baseline
from highway_nav.maps.road_map import PHASE, Light, MapLane, RoadMap
from highway_nav.maps.scenario import Scenario, Track
from tests.driving import scene
from tests.sim.layouts import AHEAD, EAST, SOUTH, crossroads


def avenue():
    """Two lanes east, 600 m long."""
    return RoadMap.from_lanes(
        [MapLane(str(y), np.array([[0.0, y], [600.0, y]]), 13.0, road=0) for y in (0.0, 3.5)]
    )


def signalled():
    """East has green for ever, and south red."""
    road_map = crossroads({(EAST, AHEAD): {"signal": 0}, (SOUTH, AHEAD): {"signal": 0}}, [(60, Light.GREEN)])
    lanes = road_map.lane_table.copy()
    lanes["signal"][9] = 1
    phases = np.array([(60, 0, Light.GREEN), (60, 1, Light.RED)], PHASE)
    return RoadMap(lanes, road_map.points, road_map.links, phases=phases)


def trip(kind, driver, source=None, **config):
    """The infos of each step, and the environment."""
    start, goal = ((-190, 1.75), (100, 1.75)) if kind == "red_light_runner" else ((20, 3.5), (500, 3.5))
    source = source or (signalled() if kind == "red_light_runner" else avenue())
    env = scene(source, vehicles_count=0, initial_speed=10, hazards=[{"type": kind, "at": 150}], **config)
    infos, act = [env.reset(seed=0, options={"start": start, "goal": goal})[1]], baseline(driver, env)
    while True:
        *_, terminated, truncated, info = env.step(act())
        infos.append(info)
        if terminated or truncated:
            return infos, env


@pytest.mark.parametrize("kind", HAZARDS)
def test_a_hazard_is_set_off_once_near_its_place_and_the_reference_driver_avoids_it(kind):
    infos, _ = trip(kind, "expert")
    (fired,) = [info for info in infos if info["hazard"] >= 0]
    assert HAZARDS[fired["hazard"]] == kind
    assert 90 < infos[0]["distance_to_goal"] - fired["distance_to_goal"] < 200
    assert (infos[0]["hazards_ahead"], fired["hazards_ahead"]) == (1, 0) and infos[-1]["is_success"]


@pytest.mark.parametrize("kind", HAZARDS)
def test_a_blind_driver_runs_into_it(kind):
    last = trip(kind, "blind")[0][-1]
    assert last["crashed"] and last["hit_kind"] == (kind == "jaywalker")


def test_a_hazard_joins_the_tracks_of_a_hand_made_scenario():
    positions, still = np.tile([300.0, -8.0], (600, 1)), np.zeros((3, 600))
    log = Scenario(
        "made", avenue(), 0.1, [Track("parked", "vehicle", 5.0, 2.0, positions, *still, np.ones(600, bool))]
    )
    infos, env = trip("jaywalker", "expert", log)
    assert infos[-1]["is_success"] and max(info["hazard"] for info in infos) == HAZARDS.index("jaywalker")
    assert env.road_users["x"][1] == 300


def test_a_given_route_with_no_place_for_a_hazard_says_so():
    env = scene(avenue(), vehicles_count=0, hazards=["red_light_runner", "jaywalker"])
    assert env.reset(seed=0, options={"start": (20, 0), "goal": (500, 0)})[1]["hazards_ahead"] == 1


def test_a_drawn_trip_has_a_place_for_it():
    env = scene(signalled(), vehicles_count=0, goal_distance=[80, 300], hazards=["red_light_runner"])
    assert all(env.reset(seed=seed)[1]["hazards_ahead"] == 1 for seed in range(20))
