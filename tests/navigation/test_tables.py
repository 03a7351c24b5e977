import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from highway_nav import Navigator
from highway_nav.maps.road_map import Line
from tests import scenes
from tests.navigation.maps import MAPS, navigator_of

SETTINGS = [{}, {"lane_change_penalty": 0.0, "max_detour": math.inf}, {"max_detour": 5.0, "horizon": 8.0}]
routes = st.builds(
    lambda name, settings, share: route_at(navigator_of(name, **settings), share),
    st.sampled_from(list(MAPS)),
    st.sampled_from(SETTINGS),
    st.integers(0, 999),
)


def route_at(navigator, thousandths):
    return navigator, navigator.route_to_segment(thousandths * len(navigator.graph.starts) // 1000)


def weights(navigator):
    graph, penalty = navigator.graph, navigator.settings["lane_change_penalty"]
    links = np.concatenate([graph.longitudinal, graph.lateral])
    metres = np.hypot(*np.diff(graph.centres[links], axis=1)[:, 0].T)
    metres[len(graph.longitudinal) :] += max(penalty, 1.0) if navigator.road_map.two_way else penalty
    return csr_array((metres, links.T), shape=(len(graph.starts),) * 2)


def reference_feasibility(navigator, route):
    """The definition, applied until nothing changes. Loops climb to the horizon."""
    graph, cost, horizon = navigator.graph, route.cost, navigator.settings["horizon"]
    i, j = graph.longitudinal[np.isfinite(cost[graph.longitudinal]).all(axis=1)].T
    stays = np.hypot(*(graph.centres[j] - graph.centres[i]).T) + cost[j] - cost[i]
    i, j = i[stays <= navigator.settings["max_detour"]], j[stays <= navigator.settings["max_detour"]]
    crossing = np.hypot(*(graph.ends - graph.starts).T) / graph.speed_limits
    times, previous = np.zeros(len(cost)), None
    while not np.array_equal(times, previous):
        previous, onward = times, np.zeros(len(cost))
        np.maximum.at(onward, i, times[j])
        times = np.where(np.isinf(cost), 0.0, np.minimum(horizon, crossing + onward))
        times[route.goal] = horizon
    return times


@given(routes)
def test_costs_equal_scipys_dijkstra(case):
    navigator, route = case
    matrix = weights(navigator)
    np.testing.assert_allclose(route.cost, dijkstra(matrix.T, indices=route.goal), rtol=1e-6)
    forward = navigator.distances_from(route.goal)
    np.testing.assert_allclose(forward, dijkstra(matrix, indices=route.goal), rtol=1e-6)


@given(routes)
def test_next_is_a_link_of_a_shortest_way(case):
    navigator, route = case
    ends = np.isinf(route.cost) | (np.arange(len(route.cost)) == route.goal)
    assert np.array_equal(route.next < 0, ends)
    here = np.flatnonzero(~ends)
    if len(here):
        steps = weights(navigator)[here, route.next[here]]
        np.testing.assert_allclose(steps + route.cost[route.next[here]], route.cost[here], atol=1e-3)


@given(routes)
def test_feasibility_equals_its_definition(case):
    navigator, route = case
    graph, expected = navigator.graph, reference_feasibility(navigator, route)
    np.testing.assert_allclose(route.feasibility[:, 1], expected, atol=1e-3)
    for side, name in ((-1, "left"), (1, "right")):
        linked = np.isin(np.arange(len(expected)), graph.lateral[graph.lateral_sides == side, 0])
        assert not route.feasibility[~linked, 1 + side].any()
        beside = graph.segments[name]
        np.testing.assert_allclose(
            route.feasibility[beside >= 0, 1 + side], expected[beside[beside >= 0]], atol=1e-3
        )


@pytest.mark.parametrize("name", [name for name in MAPS if name != "corridors"])
def test_the_segment_alongside_is_one_lane_away_on_the_named_side(name):
    graph = navigator_of(name).graph
    for side, column in ((-1, "left"), (1, "right")):
        here = np.flatnonzero(graph.segments[column] >= 0)
        offsets = graph.centres[graph.segments[column][here]] - graph.centres[here]
        ux, uy = graph.segments["ux"][here], graph.segments["uy"][here]
        assert (abs(offsets[:, 0] * ux + offsets[:, 1] * uy) <= 3).all()
        assert (abs(side * (offsets[:, 1] * ux - offsets[:, 0] * uy) - 3.5) <= 0.5).all()


def test_the_worked_example():
    navigator = navigator_of("exit")
    route = navigator.route_to((590, 27))
    left, own, right = route.feasibility[navigator.locate((202, 0), 0)]
    assert (left, right) == (0, 30) and own == pytest.approx(13, abs=0.3)
    assert route.feasibility[navigator.locate((452, 0), 0), 1] > 0
    assert route.feasibility[navigator.locate((467, 0), 0), 1] == 0


def test_a_solid_line_cuts_the_left_lane_off_from_the_exit():
    navigator = Navigator(scenes.exit_map(Line.SOLID))
    route = navigator.route_to((590, 27))
    assert math.isinf(route.cost[navigator.locate((10, 0), 0)])
    metres = 500 - 12.5 + math.dist((500, 3.5), (520, 6)) + math.dist((520, 6), route.goal_position)
    assert route.cost[navigator.locate((12, 3.5), 0)] == pytest.approx(metres, abs=0.2)


def lanes_driven(navigator, start, goal):
    route, segments = navigator.route_to(goal), [start]
    while route.next[segments[-1]] >= 0:
        segments.append(route.next[segments[-1]])
    assert segments[-1] == route.goal
    lanes = navigator.graph.segments["lane"][segments]
    return lanes[np.append(True, np.diff(lanes) != 0)].tolist()


@pytest.mark.parametrize(
    ("start", "goal", "lanes"), [(0, 0, [0]), (1, 1, [1]), (2, 2, [2]), (0, 2, [0, 1, 2])]
)
def test_no_route_weaves_on_bends(start, goal, lanes):
    navigator = navigator_of("bends")
    first = navigator.graph.lanes["first"][start]
    assert lanes_driven(navigator, first, navigator.road_map.lanes[goal].points[-1]) == lanes


def test_without_the_penalty_routes_weave():
    navigator = navigator_of("bends", **SETTINGS[1])
    assert len(lanes_driven(navigator, 0, navigator.road_map.lanes[0].points[-1])) > 5
