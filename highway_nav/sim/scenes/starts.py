"""Where on a map episodes start and end, and where traffic starts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav.maps.road_map import RoadMap
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.tables import ENTRY, Table, build_table
from highway_nav.sim.scenes.links import lane_links

LEAST_TIME = 2.0
"""[s] No agent starts in a lane that it must leave sooner."""
DETOURS = 3

_GOALS = 32
_GOAL_BYTES = 64 << 20
_SPAWN_STRETCH, _SPAWN_SPACING = 14.0, 9.0  # [m]
_RUN_UP = 12.0  # [m] No car starts closer than this to a stop line or a lane's end.
_DETOUR_LANE = 25.0  # [m] After a shorter lane, a detour heads for a goal, so it never circles in a junction.
_CLEAR_OF_ZONE = 4.0  # [m]


def starting_room(graph: Graph, lanes: NDArray[Any], zones: NDArray[Any]) -> NDArray[np.bool_]:
    """The segments on which a car is clear of junctions. A map with none offers the most open that it has."""
    segments, (before, after) = graph.segments, lane_links(graph).T
    lane, middle = segments["lane"], segments["station"] + segments["length"] / 2
    opens = lanes["fork_end"].copy()
    np.maximum.at(opens, after, lanes["overrun"][before] - _CLEAR_OF_ZONE)
    closes = np.minimum(
        np.minimum(lanes["next_line"], lanes["last_exit"] + _RUN_UP / 2), graph.lanes["length"]
    )
    spare = np.minimum(middle - opens[lane] - _CLEAR_OF_ZONE, closes[lane] - middle - _RUN_UP)
    counts = lanes["end_zone"] - lanes["first_zone"]
    for number in range(counts.max()):
        within = np.flatnonzero(counts[lane] > number)
        zone = zones[lanes["first_zone"][lane[within]] + number]
        clear = np.maximum(
            zone["line"] - middle[within] - _RUN_UP, middle[within] - zone["end"] - _CLEAR_OF_ZONE
        )
        spare[within] = np.minimum(spare[within], clear)
    spare -= 1e3 * (segments["connector"] | segments["forbidden"] | lanes["is_passing_lane"][lane])
    room = spare >= min(0.0, spare.max())
    open_room = room & ~lanes["is_trap"][lane]  # A map may be nothing but a small loop.
    return open_room if open_room.any() else room


def entry_segments(road_map: RoadMap, graph: Graph, lanes: NDArray[Any]) -> NDArray[np.int64]:
    """The starts of the lanes that come onto the map, but not of those that open beside a lane on it."""
    segments, chains = graph.segments, graph.lanes
    is_inner = np.isin(np.arange(len(chains)), graph.successors)
    roads = road_map.lane_table["road"][graph.map_lanes]
    is_inner |= np.isin(roads, roads[is_inner & (roads >= 0)]) & ~segments["forbidden"][chains["first"]]
    for _ in range(3):  # Several lanes may open side by side.
        for name in ("left", "right"):
            own = np.flatnonzero((segments[name] >= 0) & (segments["station"][segments[name]] < _RUN_UP))
            beside = segments[name][own]
            opens = is_inner[segments["lane"][own]] | (
                segments["station"][own] > segments["station"][beside] + _RUN_UP
            )
            is_inner[segments["lane"][beside[opens]]] = True
    return chains["first"][~is_inner & ~lanes["is_passing_lane"]]


def spawn_segments(graph: Graph, room: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The first open segment of each stretch of lane, unless the next such is too close."""
    segments = graph.segments
    middle = (segments["station"] + segments["length"] / 2).astype(np.float64) + 1e7 * segments["lane"]
    firsts = np.flatnonzero(room)[np.unique(middle[room] // _SPAWN_STRETCH, return_index=True)[1]]
    return firsts[np.diff(middle[firsts], append=np.inf) >= _SPAWN_SPACING]


def _just_past_turnarounds(graph: Graph) -> NDArray[np.bool_]:
    """Where a car that has swung wide out of a turn too tight for it is not yet back in its lane."""
    segments, chains = graph.segments, graph.lanes
    first, last = segments["heading"][chains["first"]], segments["heading"][chains["last"]]
    before, after = segments["lane"][graph.longitudinal[segments["last"][graph.longitudinal[:, 0]]]].T
    turn = np.arccos(np.cos(first[after] - last[before])) + np.arccos(np.cos(last - first))[before]
    tight = before[chains["connector"][before] & (turn > 0.5) & (turn > chains["length"][before] / 4.0)]
    exits = after[np.isin(before, tight)]
    return np.isin(segments["lane"], exits) & (segments["station"] < 50.0)


def _just_opened(graph: Graph) -> NDArray[np.bool_]:
    """Where a lane change ends only if it began before there was a lane alongside."""
    segments, (sources, targets) = graph.segments, graph.lateral.T
    is_early = np.where(graph.lateral_sides < 0, segments["left"][sources], segments["right"][sources]) < 0
    opened = np.zeros(len(segments), np.bool_)
    opened[targets[is_early]], opened[targets[~is_early]] = True, False
    return opened


def draw_goals(graph: Graph, room: NDArray[np.bool_], seed: int) -> list[Table]:
    """Goals all over the map."""
    count = int(np.clip(_GOAL_BYTES // (12 * len(room)), 8, _GOALS))
    places = np.flatnonzero(room & ~_just_past_turnarounds(graph) & ~_just_opened(graph))
    places = places if len(places) else np.flatnonzero(room)
    goals = np.random.default_rng(seed).choice(places, min(count, len(places)), replace=False)
    return [build_table(graph, int(goal)) for goal in goals]


def draw_detours(graph: Graph, goals: list[Table]) -> list[Table]:
    """Tables that take a random way at each fork, and all ways between them. None leads into a dead end.

    The shortest ways to a few goals share the main roads, so a new goal alone gets nobody out of a jam.
    """
    chains, (before, after) = graph.lanes, lane_links(graph).T
    reach = np.sum([np.isfinite(table.entries["cost"][chains["first"]]) for table in goals], axis=0)[after]
    most = np.zeros(len(chains))
    np.maximum.at(most, before, reach)
    ways = np.flatnonzero(
        (2 * reach >= most[before]) & (chains["length"][before] > _DETOUR_LANE) & ~chains["connector"][before]
    )
    lanes, first, count = np.unique(before[ways], return_index=True, return_counts=True)
    turn, detours = np.random.default_rng(0).integers(1 << 16, size=len(lanes)), []
    # A table shows no way where its goal is out of reach, so a car could circle there.
    goals = sorted(goals, key=lambda table: np.isinf(table.entries["cost"]).mean() > 0.5)
    for number in range(DETOURS):
        entries = np.zeros(len(graph.segments), ENTRY)
        entries["cost"], entries["time"] = 1e6, graph.horizon
        entries["ahead"] = goals[number % len(goals)].entries["ahead"]
        way = ways[first + (turn + number) % count]
        entries["ahead"][chains["last"][lanes]] = way - chains["first_successor"][lanes]
        detours.append(Table(goal=-1, entries=entries))
    return detours


def list_trips(
    graph: Graph, room: NDArray[np.bool_], goals: list[Table], goal_distance: tuple[float, float]
) -> tuple[NDArray[np.int64], list[NDArray[np.int64]]]:
    """The goals that have starts `goal_distance` from them, and those starts.

    Where no route is that long, the distance shrinks to half of the longest.
    """
    candidates = np.flatnonzero(room)
    costs = np.array([table.entries["cost"][candidates] for table in goals])
    times = np.array([table.entries["time"][candidates] for table in goals])
    costs[(times < min(LEAST_TIME, graph.horizon)) | np.isinf(costs)] = -1.0
    low, high = goal_distance
    if costs.max() < low:
        low = costs.max() / 2
    fitting = (costs >= low) & (costs <= max(high, costs[costs >= low].min()))
    kept = np.flatnonzero(fitting.any(axis=1))
    return kept, [candidates[fitting[goal]] for goal in kept]
