"""What a town's traffic may rely on. tests/generation/test_validity.py checks the geometry at large."""

import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
import shapely

from benchmarks.validity import bends, lane_changes, town_faults
from highway_nav import generate_map
from highway_nav.generation import Lane, generate_random_lanes
from highway_nav.maps.corridors import map_from_corridors
from highway_nav.maps.road_map import Light, Line
from highway_nav.maps.town import town_from_lanes


@pytest.fixture(scope="module", params=range(6))
def town(request):
    return generate_map(request.param, left_hand=request.param % 2 == 1)


def centres(town):
    return np.array([shapely.LineString(lane.points) for lane in town.lanes])


def roads(town):
    """Each road's lanes, from the left."""
    numbers = town.lane_table["road"]
    return [np.flatnonzero(numbers == road) for road in np.unique(numbers[numbers >= 0])]


def turns(town):
    """[degrees] By lane, positive to the right."""
    leave, arrive, _ = bends(town)
    return np.angle(arrive * leave.conj(), deg=True)


def to_the_right(lane, points):
    """How far to the right of a lane's start these points lie."""
    heading = (lane.points[1] - lane.points[0]) @ (1, 1j)
    return ((points - lane.points[0]) @ (1, 1j) * heading.conjugate() / abs(heading)).imag


def test_default_towns_have_at_least_12_junctions():
    assert min(len(generate_map(seed).junctions) for seed in range(60)) >= 12


def test_default_towns_are_valid(town):
    assert town_faults(town) == []


def test_roads_have_one_to_three_lanes_and_wider_ones_are_faster():
    towns = [generate_map(seed) for seed in range(3)]
    kinds = {
        (len(lanes), town.lanes[lane].speed_limit)
        for town in towns
        for lanes in roads(town)
        for lane in lanes
    }
    assert kinds == {(1, 8.3), (2, 11.1), (3, 13.9)}


def test_every_block_has_broken_lines_enough_to_cross_all_its_lanes(town):
    neighbours = sum(len(lanes) - 1 for lanes in roads(town))
    assert len(lane_changes(town, centres(town))) == 2 * neighbours > 0
    assert (town.line_kinds == Line.SOLID).sum() >= neighbours


def test_traffic_keeps_its_side_and_lanes_are_listed_from_the_left(town):
    middle = shapely.multilinestrings(town.lines[town.line_kinds == Line.CENTRE])
    for lanes in roads(town):
        starts = np.array([town.lanes[lane].points[0] for lane in lanes])
        nearest = shapely.shortest_line(middle, shapely.Point(starts[0])).coords[0]
        offsets = to_the_right(town.lanes[lanes[0]], np.vstack([nearest, starts]))
        expected = 3.5 * (np.arange(len(lanes)) + 0.5 - town.left_hand * len(lanes))
        assert offsets[1:] - offsets[0] == pytest.approx(expected, abs=0.2)


def test_left_turns_leave_from_the_left_lane_and_right_turns_from_the_right(town):
    angles, checked = turns(town), 0
    for lanes in roads(town):
        for lane in lanes:
            for angle in angles[list(town.lanes[lane].successors)]:
                if abs(angle) > 50 and len(lanes) > 1:
                    assert lane == lanes[0 if angle < 0 else -1]
                    checked += 1
    assert checked > 20


def test_a_turn_across_oncoming_traffic_gives_way(town):
    angles, lines = turns(town), centres(town)
    across = angles * (1 if town.left_hand else -1) > 50
    headings = bends(town)[0] / abs(bends(town)[0])
    checked = 0
    for junction in town.junctions:
        for turning in filter(across.__getitem__, junction.lanes):
            for other in junction.lanes:
                oncoming = (headings[turning] * headings[other].conj()).real < -0.9 and abs(
                    angles[other]
                ) < 25
                if oncoming and lines[turning].crosses(lines[other]):
                    assert town.lanes[turning].priority < town.lanes[other].priority
                    checked += 1
    assert checked > 10


def test_crossing_roads_never_have_green_or_yellow_together(town):
    def may_go(signal):
        phases = town.phases[town.phases["signal"] == signal]
        times = np.arange(0, 200, 0.5) % phases["until"][-1]
        return phases["light"][np.searchsorted(phases["until"], times, "right")] != Light.RED

    headings, signals = bends(town)[0], town.lane_table["signal"]
    guarded = [junction for junction in town.junctions if (signals[list(junction.lanes)] >= 0).any()]
    assert guarded
    for junction in guarded:
        goes = {lane: may_go(signals[lane]) for lane in junction.lanes}
        assert all(go.any() for go in goes.values())
        for a, b in combinations(junction.lanes, 2):
            if 50 < abs(np.angle(headings[a] / headings[b], deg=True)) < 130:
                assert not (goes[a] & goes[b]).any()


def test_a_seed_names_one_town_in_any_process():
    script = "import highway_nav, sys; print(highway_nav.generate_map(3).fingerprint, *sys.modules)"
    fingerprint, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert fingerprint == generate_map(3).fingerprint != generate_map(4).fingerprint
    assert not {"highway_env", "highway_nav.sim", "matplotlib", "pygame", "shapely", "tqdm"} & set(modules)


def test_lane_width_limits_the_number_of_lanes():
    assert [max(map(len, roads(generate_map(0, lane_width=width)))) for width in (5, 14, 21)] == [1, 2, 3]


def test_with_no_replication_a_town_is_one_road_between_two_turning_circles():
    town = generate_map(0, perlin_variation_params={"replication_chance": {"lower": 0, "upper": 0}})
    assert [lane.connector for lane in town.lanes] == [False, False, True, True]
    assert town_faults(town) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seed": -1}, "seed must be"),
        ({"seed": None}, "seed must be an integer"),
        ({"left_hand": "no"}, "left_hand must be True or False"),
        ({"target_num_endpoints": 100_001}, "target_num_endpoints must be between"),
        ({"target_num_endpoints": 100_000, "forward_speed": 50}, "km of road: lower target_num_endpoints"),
        ({"num_endpoints": 5}, "did you mean 'target_num_endpoints'"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        generate_map(**arguments)


@pytest.mark.parametrize("seed", range(4))
def test_a_town_is_laid_out_on_given_corridors(seed):
    lanes = generate_random_lanes(np.random.default_rng(seed), {"lane_width": 15, "age_of_maturity": 8})
    town = town_from_lanes(lanes, left_hand=seed == 0)
    assert town_faults(town) == []
    assert len(town.junctions) >= 8
    corridors = shapely.MultiLineString([lane.points for lane in lanes])
    assert shapely.distance(shapely.points(town.points[:, :2]), corridors).max() < 30


def test_the_small_blocks_of_default_corridors_mostly_survive_the_layout():
    towns = [town_from_lanes(generate_random_lanes(np.random.default_rng(seed))) for seed in range(20)]
    assert not any(map(town_faults, towns))
    assert np.median([len(town.junctions) for town in towns]) >= 8


def test_corridors_with_no_room_for_a_town_are_refused():
    centre = np.array([[0.0, 0.0], [30.0, 0.0]])
    with pytest.raises(ValueError, match="no room for a town"):
        town_from_lanes([Lane("a", "b", centre, centre - (0, 5), centre + np.array([0, 5]))])


def test_open_corridors_keep_their_lanes_and_borders():
    lanes = generate_random_lanes(np.random.default_rng(0))
    road_map = map_from_corridors(lanes)
    assert road_map.two_way
    for lane, corridor in zip(road_map.lanes, lanes, strict=True):
        assert lane.points == pytest.approx(corridor.points)
    borders = shapely.MultiLineString(
        [side for lane in lanes for side in (lane.left_points, lane.right_points)]
    )
    assert shapely.multilinestrings(road_map.curbs).equals(borders)
