"""`Town`: all that kernels know of one map, built once and shared by every world on it."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from highway_nav.bundle import Bundle, array, from_address, nested, record
from highway_nav.geometry.grid import Grid, build_grid
from highway_nav.maps.road_map import PHASE, RoadMap
from highway_nav.maps.scenario import Scenario
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.navigator import Navigator
from highway_nav.navigation.route import Route
from highway_nav.navigation.tables import build_table
from highway_nav.sim.conflicts import CONFLICT, find_conflicts
from highway_nav.sim.logs import Log, build_log

BRAKING = 2.5
"""[m/s2] What drivers plan to brake at."""
CORNERING = 2.5
"""[m/s2] The sideways acceleration that they accept."""

# A car needs right of way to take its nose past `gate`, the station of a signal or first conflict.
LANE_RULES = record(
    gate="f4",  # [m] or inf
    parted="f4",  # where it is clear of the lanes that fork with it [m]
    pace="f4",  # at its start [m/s]
    rightness="f4",  # 0 for its road's leftmost lane, to 1 for the rightmost
    road_lanes="i4",  # how many its road has
    first_conflict="i4",
    end_conflict="i4",
)

_GOALS = 32
_GOAL_BYTES = 64 << 20
_SLOT_STRETCH, _SLOT_SPACING = 14.0, 9.0  # [m]
_RUN_UP = 12.0  # [m] No car starts closer than this to a gate or a lane's end.
_LEAST_TIME = 2.0  # [s] No agent starts in a lane that it must leave sooner.


class Town(Bundle):
    graph = nested(Graph)
    curbs = nested(Grid)
    far_curbs = nested(Grid)  # the same in larger cells, for lidar
    pace = array(np.float32)  # (N,) the speed at which a driver enters each segment [m/s]
    lanes = array(LANE_RULES)
    points = array(np.float64, ndim=2)  # as in `RoadMap`
    lane_starts = array(np.int64)
    conflicts = array(CONFLICT)
    phases = array(PHASE)
    first_phase = array(np.int32)  # by signal
    goals = array(np.int64)  # the addresses of tables: those for anyone, then those of the log's cars
    starts = array(np.int32)  # Episodes to goal g start on one of starts[first_start[g]:first_start[g + 1]].
    first_start = array(np.int32)
    slots = array(np.int32)  # segments on which traffic may start, all at once
    spots = array(np.float64, ndim=2)  # (N, 4) x, y, hx, hy of where to park, by goal segment; or empty
    elements = array(np.int64)  # (1,) the address of its `Elements`, or 0 until a sensor needs them
    log = nested(Log)


town_at = from_address(Town)


@dataclass(frozen=True, eq=False)
class Scene:
    """A `Town`, and the Python objects that it was built from and points into."""

    town: Town
    navigator: Navigator
    routes: list[Route]  # by goal
    scenario: Scenario | None

    def __post_init__(self) -> None:
        SCENES[self.town.address] = self

    @property
    def nbytes(self) -> int:
        """Roughly."""
        return len(self.town.pace) * (400 + 12 * len(self.routes)) + self.town.log.states.nbytes


SCENES: "WeakValueDictionary[int, Scene]" = WeakValueDictionary()
"""By the address of their town."""


def build_scene(
    navigator: Navigator,
    goal_distance: tuple[float, float],
    scenario: Scenario | None = None,
    room: NDArray[np.bool_] | None = None,
    seed: int = 0,
) -> Scene:
    """Episodes start and end on the segments in `room`, by default the open ones. `seed` picks the goals."""
    road_map, graph = navigator.road_map, navigator.graph
    conflicts, parted = (np.zeros(0, CONFLICT), np.zeros(1)) if road_map.two_way else find_conflicts(graph)
    pace = _pace(graph)
    lanes = _lane_rules(road_map, graph, conflicts, parted, pace)
    curbs = build_grid(road_map.curbs, 8.0, road_map.curb_heights)
    room = _starting_room(graph, lanes) if room is None else room
    routes, starts = _episodes(graph, room, goal_distance, seed)
    log, logged_routes = build_log(scenario, navigator, curbs, len(routes))
    routes += logged_routes
    signals = road_map.phases["signal"]
    town = Town(
        graph=graph,
        curbs=curbs,
        far_curbs=build_grid(road_map.curbs, 24.0, road_map.curb_heights),
        pace=pace,
        lanes=lanes,
        points=road_map.points,
        lane_starts=road_map.lane_starts,
        conflicts=conflicts,
        phases=road_map.phases,
        first_phase=np.searchsorted(signals, np.arange(signals.max(initial=-1) + 2)),
        goals=[route.table.address for route in routes],
        starts=np.concatenate(starts),
        first_start=np.cumsum([0, *map(len, starts)]),
        slots=_slots(graph, room),
        spots=np.zeros((0, 4)),
        elements=[0],
        log=log,
    )
    return Scene(town, navigator, routes, scenario)


def _pace(graph: Graph) -> NDArray[np.float64]:
    """The speed limit, less what bends demand, and what braking for those further along the lane does."""
    segments = graph.segments
    curvature = np.abs(segments["turn"]) / segments["length"]
    squared = np.minimum(graph.speed_limits**2, CORNERING / np.maximum(curvature, 1e-9))
    # Braking adds 2 b to the squared speed per metre. Lanes are set too far apart to affect each other.
    run_up = 2 * BRAKING * np.cumsum(np.append(0.0, (segments["length"] + 1e4 * segments["last"])[:-1]))
    return np.sqrt(np.maximum(np.minimum.accumulate((squared + run_up)[::-1])[::-1] - run_up, 0.01))


def _lane_rules(
    road_map: RoadMap, graph: Graph, conflicts: NDArray[np.void], parted: NDArray[Any], pace: NDArray[Any]
) -> NDArray[np.void]:
    chains = graph.lanes
    lanes = np.zeros(len(chains), LANE_RULES)
    gate = np.full(len(chains), np.inf)
    np.minimum.at(gate, conflicts["lane"], conflicts["enter"])
    gate[(chains["signal"] >= 0) | (chains["connector"] & (gate < np.inf))] = 0.0
    bounds = np.searchsorted(conflicts["lane"], np.arange(len(chains) + 1))
    lanes["gate"], lanes["parted"], lanes["pace"] = gate, parted, pace[chains["first"]]
    lanes["first_conflict"], lanes["end_conflict"] = bounds[:-1], bounds[1:]
    roads = road_map.lane_table["road"]
    order = np.argsort(roads, kind="stable")
    first, end = (np.searchsorted(roads[order], roads[order], side) for side in ("left", "right"))
    count = np.where(roads[order] < 0, 1, end - first)
    lanes["rightness"], lanes["road_lanes"] = 1.0, 1
    lanes["rightness"][order] = np.where(
        count > 1, (np.arange(len(roads)) - first) / np.maximum(count - 1, 1), 1
    )
    lanes["road_lanes"][order] = count
    return lanes


def _starting_room(graph: Graph, lanes: NDArray[np.void]) -> NDArray[np.bool_]:
    """The segments on which a car is clear of junctions. A map with none offers the most open that it has."""
    segments = graph.segments
    lane, middle = segments["lane"], segments["station"] + segments["length"] / 2
    before = middle - lanes["parted"][lane] - 4.0
    after = np.minimum(lanes["gate"], graph.lanes["length"])[lane] - middle - _RUN_UP
    spare = np.minimum(before, after) - 1e3 * (segments["connector"] | segments["forbidden"])
    return spare >= min(0.0, spare.max())


def _slots(graph: Graph, room: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The first open segment of each stretch of lane, unless the next such is too close."""
    segments = graph.segments
    middle = (segments["station"] + segments["length"] / 2).astype(np.float64) + 1e7 * segments["lane"]
    firsts = np.flatnonzero(room)[np.unique(middle[room] // _SLOT_STRETCH, return_index=True)[1]]
    return firsts[np.diff(middle[firsts], append=np.inf) >= _SLOT_SPACING]


def _just_past_turnarounds(graph: Graph) -> NDArray[np.bool_]:
    """Where a car that has swung wide out of a turn too tight for it is not yet back in its lane."""
    segments, chains = graph.segments, graph.lanes
    first, last = segments["heading"][chains["first"]], segments["heading"][chains["last"]]
    before, after = segments["lane"][graph.longitudinal[segments["last"][graph.longitudinal[:, 0]]]].T
    turn = np.arccos(np.cos(first[after] - last[before])) + np.arccos(np.cos(last - first))[before]
    tight = before[chains["connector"][before] & (turn > 0.5) & (turn > chains["length"][before] / 4.0)]
    exits = after[np.isin(before, tight)]
    return np.isin(segments["lane"], exits) & (segments["station"] < 50.0)


def _episodes(
    graph: Graph, room: NDArray[np.bool_], goal_distance: tuple[float, float], seed: int
) -> tuple[list[Route], list[NDArray[np.int64]]]:
    """Goals all over the map, each with the starts that lie `goal_distance` from it.

    Where no route is that long, the distance shrinks to half of the longest.
    """
    count = int(np.clip(_GOAL_BYTES // (12 * len(room)), 8, _GOALS))
    candidates = np.flatnonzero(room)
    places = np.flatnonzero(room & ~_just_past_turnarounds(graph))
    places = places if len(places) else candidates
    goals = np.random.default_rng(seed).choice(places, min(count, len(places)), replace=False)
    tables = [build_table(graph, int(goal)) for goal in goals]
    costs = np.array([table.entries["cost"][candidates] for table in tables])
    unhurried = np.array([table.entries["time"][candidates] for table in tables]) >= min(
        _LEAST_TIME, graph.horizon
    )
    costs[~unhurried | np.isinf(costs)] = -1.0
    low, high = goal_distance
    if costs.max() < low:
        low = costs.max() / 2
    fitting = (costs >= low) & (costs <= max(high, costs[costs >= low].min()))
    kept = np.flatnonzero(fitting.any(axis=1))
    return [Route(graph, tables[goal]) for goal in kept], [candidates[fitting[goal]] for goal in kept]
