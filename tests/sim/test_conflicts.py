"""Conflicts beside the slow way to find them: drive a car along every route, and see where two overlap."""

import itertools

import numpy as np
import pytest
import shapely

from highway_nav import Navigator, RoadMap
from highway_nav.maps.road_map import MapLane
from highway_nav.sim.scenes.conflicts import GIVES_WAY, GOES_FIRST, find_conflicts
from tests.scenes import arc, straight
from tests.sim.layouts import AHEAD, BOX, EAST, LEFT, NORTH, RIGHT, WEST, coming, crossroads, on_ramp
from tests.sim.staging import film, staged

WAYS = list(itertools.product(range(4), (LEFT, AHEAD, RIGHT)))
FIRST_CONNECTOR = 8


def conflicts_of(road_map):
    return find_conflicts(road_map, Navigator(road_map).graph)[0]


def outlines(positions, headings):
    corners = positions[:, None] + np.exp(1j * headings)[:, None] * [2.5 + 1j, 2.5 - 1j, -2.5 - 1j, -2.5 + 1j]
    return shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))


def driven(way):
    """A lone car's outlines on this way through the crossroads, and its stations along the connector."""
    road_map = crossroads({way: {}}, limit=5)
    env, *_ = staged(road_map, (300, 300), coming(way[0], BOX + 12, 4))
    cars = film(env, 14)
    lanes = [road_map.lanes[lane] for lane in (way[0], FIRST_CONNECTOR, 4 + sum(way) % 4)]
    route = shapely.LineString(np.vstack([lane.points for lane in lanes]))
    x, y = cars.x[:, 1], cars.y[:, 1]
    stations = route.project(shapely.points(x, y)) - road_map.lane_lengths[way[0]]
    near = stations < road_map.lane_lengths[FIRST_CONNECTOR] + 10
    assert not near[-1]
    return outlines((x + 1j * y)[near], cars.heading[near, 1]), stations[near]


@pytest.fixture(scope="module")
def trips():
    return {way: driven(way) for way in WAYS}


@pytest.fixture(scope="module")
def junction():
    return crossroads({way: {} for way in WAYS})


def test_cars_touch_only_where_their_lanes_have_a_conflict(trips, junction):
    conflicts, touching = conflicts_of(junction), 0
    for (lane, way), (other, other_way) in itertools.permutations(enumerate(WAYS, FIRST_CONNECTOR), 2):
        if way[0] == other_way[0]:  # One follows the other.
            continue
        (own, stations), (theirs, other_stations) = trips[way], trips[other_way]
        mine, others = shapely.STRtree(theirs).query(own, "intersects")
        at, other_at = stations[mine], other_stations[others]
        if sum(way) % 4 == sum(other_way) % 4:  # So it does once either has left the junction.
            before = (at < junction.lane_lengths[lane]) & (other_at < junction.lane_lengths[other])
            at, other_at = at[before], other_at[before]
        covered = np.zeros(len(at), bool)
        for conflict in conflicts[(conflicts["lane"] == lane) & (conflicts["other"] == other)]:
            covered |= (
                (conflict["enter"] <= at + 2.5)
                & (at - 2.5 <= conflict["leave"])
                & (conflict["other_enter"] <= other_at + 2.5)
                & (other_at - 2.5 <= conflict["other_leave"])
            )
        assert covered.all(), (way, other_way)
        touching += len(at) > 0
    assert touching >= 56  # 16 pairs cross and 12 merge.


def test_a_conflict_starts_and_ends_near_the_other_cars_way(trips, junction):
    for conflict in conflicts_of(junction):
        assert min(conflict["lane"], conflict["other"]) >= FIRST_CONNECTOR
        own, stations = trips[WAYS[conflict["lane"] - FIRST_CONNECTOR]]
        theirs = shapely.union_all(trips[WAYS[conflict["other"] - FIRST_CONNECTOR]][0])
        near = stations[shapely.distance(own, theirs) < 1.5]
        assert near.min() < conflict["enter"] < conflict["leave"] < near.max()


def test_both_lanes_see_a_conflict_alike(junction):
    conflicts = conflicts_of(junction)
    own = conflicts[["lane", "other", "enter", "leave", "other_enter", "other_leave"]].tolist()
    theirs = conflicts[["other", "lane", "other_enter", "other_leave", "enter", "leave"]].tolist()
    assert len(own) > 0 and sorted(own) == sorted(theirs)


def test_ways_that_stay_apart_have_no_conflict():
    for ways in (
        [(EAST, AHEAD), (WEST, AHEAD)],
        [(EAST, RIGHT), (WEST, RIGHT)],
        [(EAST, RIGHT), (NORTH, RIGHT)],
    ):
        assert len(conflicts_of(crossroads({way: {} for way in ways}))) == 0


@pytest.mark.parametrize(("height", "count"), [(0.0, 2), (6.0, 0)])
def test_roads_that_cross_conflict_unless_one_is_a_bridge(height, count):
    across = MapLane("across", straight(-50, 50, 0)[:, ::-1], heights=np.full(2, height))
    conflicts = conflicts_of(RoadMap.from_lanes([MapLane("along", straight(-50, 50, 0)), across]))
    assert len(conflicts) == count and np.isnan(conflicts["shift"]).all()
    assert ((conflicts["enter"] > 45) & (conflicts["enter"] < 49)).all()
    assert ((conflicts["leave"] > 51) & (conflicts["leave"] < 55)).all()


def test_a_ramp_merges_from_where_it_comes_within_a_cars_width():
    road_map = on_ramp()
    main, ramp = conflicts_of(road_map)
    x, y = road_map.lanes[1].points.T
    assert 0 < np.interp(-2, -y[1:], x[1:]) - main["enter"] < 6
    assert (main["precedence"], ramp["precedence"]) == (GOES_FIRST, GIVES_WAY) and main["joins"]
    assert ramp["shift"] == -main["shift"] == pytest.approx(np.diff(road_map.lane_lengths)[0], abs=0.01)


def test_a_nose_that_reaches_over_a_dead_end_is_in_conflict():
    lanes = [MapLane("stub", straight(-20, -3, 0), 10), MapLane("road", [(0, -50), (0, 50)], 10)]
    assert set(conflicts_of(RoadMap.from_lanes(lanes))["lane"]) == {0, 1}


def test_the_pieces_of_a_ring_are_not_in_conflict_with_each_other():
    angles = np.linspace(2 * np.pi, 0, 9)
    lanes = [MapLane(f"{n}", arc(20, *angles[n : n + 2], 8), 8, [(n + 1) % 8]) for n in range(8)]
    assert len(conflicts_of(RoadMap.from_lanes(lanes))) == 0
