import math

import numpy as np
import pytest
import shapely

from highway_nav import Navigator, RoadMap, generate_map
from highway_nav.maps.road_map import Line, MapLane
from tests import scenes
from tests.navigation.maps import MAPS, navigator_of
from tests.scenes import straight

DIRECTED = [name for name in MAPS if name != "corridors"]


def cross(a, b):
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def directions(graph):
    steps = graph.ends - graph.starts
    return steps / np.hypot(*steps.T)[:, None]


def distances_along(origin, ray, pieces):
    """How far the unit ray runs to each of the (n, 2, 2) pieces; inf where it misses."""
    offsets, steps = pieces[:, 0] - origin, pieces[:, 1] - pieces[:, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        distance, share = cross(offsets, steps) / cross(ray, steps), cross(offsets, ray) / cross(ray, steps)
    return np.where((distance >= 0) & (share >= 0) & (share <= 1), distance, np.inf)


def free_run(road_map, origin, ray):
    kinds = road_map.line_kinds
    rightward = cross(road_map.lines[:, 1] - road_map.lines[:, 0], ray) > 0
    passable = (kinds == Line.BROKEN) | (
        kinds == np.where(rightward, Line.CROSSABLE_FROM_LEFT, Line.CROSSABLE_FROM_RIGHT)
    )
    walls = np.concatenate([road_map.lines[~passable], road_map.curbs])
    return distances_along(origin, ray, walls).min(initial=np.inf)


def jumps_a_junction(navigator, i, j):
    graph, lanes = navigator.graph, navigator.road_map.lanes
    lane = graph.segments["lane"][i]
    rest = graph.segments["length"][i:][graph.segments["lane"][i:] == lane].sum()
    approaches = any(lanes[successor].connector for successor in lanes[lane].successors)
    return approaches and np.hypot(*(graph.starts[j] - graph.starts[i])) > rest + 3.5


def reference_links(navigator, sources):
    """Eq. 3 and 4, with every ray tested against every segment and line."""
    graph, road_map = navigator.graph, navigator.road_map
    pieces, centres, forward = np.stack([graph.starts, graph.ends], axis=1), graph.centres, directions(graph)
    lane = graph.segments["lane"]
    rules = road_map.lane_table[lane]
    links = set()
    for i in sources[~rules["connector"][sources]]:
        for seconds in (2, 3, 4, 5):
            for side in (-1, 1):
                length = max(graph.speed_limits[i], 3.5 / seconds) * seconds
                angle = math.atan2(*forward[i, ::-1]) + side * math.asin(3.5 / length)
                ray = np.array([math.cos(angle), math.sin(angle)])
                distances = distances_along(centres[i], ray, pieces)
                distances[i] = np.inf
                j = distances.argmin()
                chord = centres[j] - centres[i]
                if (
                    distances[j] < min(1.7 * length, free_run(road_map, centres[i], ray))
                    and lane[j] != lane[i]
                    and not jumps_a_junction(navigator, i, j)
                    and forward[i] @ forward[j] >= math.cos(math.radians(30))
                    and not (rules["connector"][j] or rules["forbidden"][j])
                    and side * cross(forward[j], ray) > 0
                    and free_run(road_map, centres[i], chord / np.hypot(*chord)) >= np.hypot(*chord)
                ):
                    links.add((i, j, side))
    return links


@pytest.mark.parametrize("name", DIRECTED)
def test_lateral_links_are_those_of_the_equations_and_one_more_round_a_bend(name):
    navigator = navigator_of(name)
    graph = navigator.graph
    sources = np.random.default_rng(0).permutation(len(graph.starts))[:350]
    rows = np.column_stack([graph.lateral, graph.lateral_sides])
    links = set(map(tuple, rows[np.isin(rows[:, 0], sources)].tolist()))
    expected = reference_links(navigator, sources)
    assert expected and expected <= links
    aimed = [(i, side) for i, _, side in links - expected]
    assert len(set(aimed)) == len(aimed)
    assert not set(aimed) & {(i, side) for i, _, side in expected}
    assert not aimed or name not in ("exit", "one-sided")


@pytest.mark.parametrize("name", DIRECTED)
def test_no_lateral_link_crosses_a_solid_line_or_curb_or_enters_oncoming_traffic(name):
    navigator = navigator_of(name)
    graph, road_map = navigator.graph, navigator.road_map
    solid = road_map.lines[np.isin(road_map.line_kinds, [Line.SOLID, Line.CENTRE])]
    walls = shapely.STRtree(shapely.linestrings(np.concatenate([solid, road_map.curbs])))
    assert walls.query(shapely.linestrings(graph.centres[graph.lateral]), "intersects").size == 0
    source, target = directions(graph)[graph.lateral.T]
    assert ((source * target).sum(axis=1) >= math.cos(math.radians(30.01))).all()
    lanes = graph.segments["lane"][graph.lateral]
    assert (np.diff(road_map.lane_table["road"][lanes]) == 0).mean() > 0.8
    assert not road_map.lane_table["connector"][lanes].any()


def test_in_a_town_every_lane_change_stays_on_one_road():
    road_map = generate_map(5035)
    graph = Navigator(road_map).graph
    source, target = road_map.lane_table["road"][graph.segments["lane"][graph.lateral.T]]
    assert np.array_equal(source, target)


def sides_between(first, second, **rest):
    return set(Navigator(RoadMap.from_lanes([first, second], **rest)).graph.lateral_sides.tolist())


LEFT, RIGHT = MapLane("left", straight(0, 300, 0)), MapLane("right", straight(0, 300, 3.5))


@pytest.mark.parametrize(
    ("kind", "sides"),
    [
        (Line.BROKEN, {-1, 1}),
        (Line.SOLID, set()),
        (Line.CENTRE, set()),
        (Line.CROSSABLE_FROM_LEFT, {1}),
        (Line.CROSSABLE_FROM_RIGHT, {-1}),
    ],
)
def test_a_line_lets_cars_cross_only_as_painted(kind, sides):
    assert sides_between(LEFT, RIGHT, lines=[straight(0, 300, 1.75)], line_kinds=[kind]) == sides


def test_no_change_crosses_a_curb_or_enters_an_oncoming_forbidden_or_higher_lane():
    assert sides_between(LEFT, RIGHT, curbs=[straight(0, 300, 1.75)]) == set()
    assert sides_between(LEFT, MapLane("oncoming", straight(300, 0, 3.5))) == set()
    assert sides_between(LEFT, MapLane("ramp", RIGHT.points, forbidden=True)) == {-1}
    assert sides_between(LEFT, MapLane("bridge", RIGHT.points, heights=np.full(2, 6.0))) == set()
    assert sides_between(LEFT, MapLane("wide", straight(0, 300, 5.0))) == {-1, 1}
    assert sides_between(LEFT, MapLane("far", straight(0, 300, 9.0))) == set()


def test_a_change_goes_one_lane_and_is_possible_both_ways_all_along_a_bend():
    graph = navigator_of("bends").graph
    lane = graph.segments["lane"]
    assert np.array_equal(np.diff(lane[graph.lateral])[:, 0], graph.lateral_sides)
    middle = graph.segments[(lane == 1) & (graph.starts[:, 0] < 900)]
    assert (middle["left"] >= 0).all() and (middle["right"] >= 0).all()


@pytest.mark.parametrize("name", MAPS)
def test_segments_are_short_and_join_end_to_start(name):
    navigator = navigator_of(name)
    graph = navigator.graph
    lengths = np.hypot(*(graph.ends - graph.starts).T)
    assert lengths.min() > 0.5 and lengths.max() <= 5 + 1e-6
    ways = 1 + navigator.road_map.two_way
    assert lengths.sum() == pytest.approx(ways * navigator.road_map.lane_lengths.sum(), rel=2e-3)
    before, after = graph.longitudinal.T
    assert np.hypot(*(graph.ends[before] - graph.starts[after]).T).max() <= 0.01
    assert ((directions(graph)[before] * directions(graph)[after]).sum(axis=1) >= -1e-9).all()


def test_segments_are_shorter_on_a_tight_curve():
    graph = Navigator(RoadMap.from_lanes([MapLane("turn", scenes.arc(6, end=np.pi))])).graph
    assert np.hypot(*(graph.ends - graph.starts).T).max() < 2


def test_on_open_corridors_the_only_lateral_link_turns_round():
    graph = navigator_of("corridors").graph
    source, target = graph.lateral.T
    assert sorted(source) == list(range(len(graph.starts)))
    assert np.array_equal(graph.starts[source], graph.ends[target])
