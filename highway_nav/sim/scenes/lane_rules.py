"""What drivers know of each lane: how fast to take it, where to ask for right of way, and how it ends."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from highway_nav.compiler.records import Float32, Int8, Int16, Int32, Record, zeros
from highway_nav.maps.road_map import RoadMap, Sign
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.matching import TIGHTEST
from highway_nav.sim.scenes.conflicts import GIVES_WAY, cluster_starts, find_conflicts, guarding_lanes
from highway_nav.sim.scenes.links import lane_links, link_kinks

BRAKING = 2.5
"""[m/s2] What drivers plan to brake at."""
CORNERING = 2.5
"""[m/s2] The sideways acceleration that they accept in a fast bend."""

_TURNING = 3.6  # [m/s2] and in a slow turn
_KINK_LENGTH, _SLIGHT_KINK = 5.0, 0.3  # A kink of more than so many radians is taken over so many metres.
_LINE_DEPTH = 3.0  # [m] of a zone that has only a signal or a sign
_MERGE_RUN = 10.0  # [m] that a car needs to leave a lane from a standstill
_CHANGE_RUN = 15.0  # [m] for which lanes run side by side, at least, after the last link between them
_SMALL_LOOP = 300.0  # [m]
_OUTLASTS = 15.0  # [m] A lane that runs on this much further than its neighbour is the way out of that.
# [m] A lane that nothing leads into, and that gives way for this long, is for passing on an oncoming one.
_HEAD_ON = 100.0


class Zone(Record):
    """A stretch of a lane that a car may enter only with right of way, and where it must not wait."""

    line: Float32  # its stop line's station, which may lie before the lane's start [m]
    end: Float32  # may lie after the lane's end [m]
    first_conflict: Int32
    end_conflict: Int32
    is_guarded: bool  # by its lane's signal or sign


class LaneRules(Record):
    speed: Float32  # `CompiledScene.speeds` at its start [m/s]
    fork_end: Float32  # where it is clear of the lanes that fork with it [m]
    overrun: Float32  # how far its last zone reaches into the next lane [m]
    next_line: Float32  # the station of the earliest stop line of the lanes that follow, or inf
    last_exit: Float32  # if it ends beside a lane that goes on: the station by which to leave it; or inf
    rightness: Float32  # 0 for its road's leftmost lane, to 1 for the rightmost
    first_zone: Int32
    end_zone: Int32
    parent: Int32  # a lane that forks into it, or -1
    exit_lane: Int32  # the lane to leave it for
    guard: Int32  # the lane whose signal and sign hold for it
    road_lanes: Int16  # how many its road has
    exit_side: Int8  # where to leave it: -1 left, 1 right
    is_passing_lane: bool
    is_trap: bool  # It leads only onto a small loop, such as a roundabout's inner lane.


def advised_speeds(graph: Graph) -> NDArray[np.float64]:
    """The speed limit, less what bends demand, and what braking for those further along the lane does."""
    segments, chains, (before, after) = graph.segments, graph.lanes, lane_links(graph).T
    curvature, kinks = np.abs(segments["turn"]) / segments["length"], link_kinks(graph)
    # A kink slows the side of its link that other cars do not share.
    is_shared = np.bincount(after, minlength=len(chains))[after] > 1
    kinked = np.where(is_shared, chains["last"][before], chains["first"][after])
    np.maximum.at(
        curvature, kinked, np.where((kinks > _SLIGHT_KINK) & (not graph.two_way), kinks / _KINK_LENGTH, 0)
    )
    sideways = np.interp(curvature, (1 / 100, 1 / 20), (CORNERING, _TURNING))
    squared = np.minimum(graph.speed_limits**2, sideways / np.clip(curvature, 1e-9, 1 / TIGHTEST))
    # Braking adds 2 b to the squared speed per metre. Lanes are set too far apart to affect each other.
    run_up = 2 * BRAKING * np.cumsum(np.append(0.0, (segments["length"] + 1e4 * segments["last"])[:-1]))
    return np.sqrt(np.maximum(np.minimum.accumulate((squared + run_up)[::-1])[::-1] - run_up, 0.01))


def lane_rules(
    road_map: RoadMap, graph: Graph, speeds: NDArray[Any], car_size: tuple[float, float]
) -> tuple[NDArray[np.void], NDArray[np.void], NDArray[np.void]]:
    """The `LaneRules`, their zones, and the zones' conflicts."""
    chains = graph.lanes
    lanes, (conflicts, fork_ends) = zeros(LaneRules, len(chains)), find_conflicts(road_map, graph, car_size)
    lanes["speed"], lanes["fork_end"], lanes["guard"] = (
        speeds[chains["first"]],
        fork_ends,
        guarding_lanes(graph),
    )
    links = lane_links(graph)
    forks = links[chains["successor_count"][links[:, 0]] > 1]
    lanes["parent"] = -1
    lanes["parent"][forks[:, 1]] = forks[:, 0]
    conflicts = _without_tapers(lanes, _mark_drops(graph, lanes), conflicts)
    is_long = (conflicts["leave"] - conflicts["enter"] > _HEAD_ON) & np.isnan(conflicts["shift"])
    yields = is_long & (conflicts["precedence"] == GIVES_WAY) & ~np.isin(conflicts["lane"], graph.successors)
    lanes["is_passing_lane"][conflicts["lane"][yields]] = True
    passing = lanes["is_passing_lane"]
    conflicts = conflicts[~(passing[conflicts["lane"]] | passing[conflicts["other"]]) | ~is_long]
    zones = _zones(road_map, graph, lanes, conflicts)
    _count_road_lanes(road_map, lanes)
    return lanes, zones, conflicts


def _mark_drops(graph: Graph, lanes: NDArray[Any]) -> NDArray[np.int64]:
    """Find the lanes that traffic must leave sideways. Returns the neighbour that each is left for, or -1.

    A lane with no successor ends at the map's edge, unless a neighbour goes on.
    """
    chains, neighbours = graph.lanes, np.full(len(graph.lanes), -1)
    lanes["last_exit"] = np.inf
    if not graph.two_way:
        has_successor = chains["successor_count"] > 0
        _mark_exits(graph, lanes, neighbours, ~has_successor, has_successor)
        lanes["is_trap"] = trapped = _traps(graph, lanes["exit_side"] != 0)
        has_run = chains["length"] > 2 * _MERGE_RUN
        # A neighbour that ends is no way out, or the two would send cars to each other.
        goes_on = ~trapped & (lanes["exit_side"] == 0)
        _mark_exits(graph, lanes, np.empty_like(neighbours), trapped & has_run, goes_on)
    return neighbours


def _mark_exits(
    graph: Graph,
    lanes: NDArray[Any],
    neighbours: NDArray[np.int64],
    ends: NDArray[np.bool_],
    goes_on: NDArray[np.bool_],
) -> None:
    """For lanes that `ends` marks, and that lie beside one that `goes_on` or is much longer."""
    segments, chains = graph.segments, graph.lanes
    ending = np.flatnonzero(ends[segments["lane"]])
    left = chains["length"][segments["lane"]] - segments["station"]
    for _ in range(4 if len(ending) else 0):  # Several lanes may end side by side.
        for side, name in ((-1, "left"), (1, "right")):
            own = ending[(segments[name][ending] >= 0) & (lanes["exit_side"][segments["lane"][ending]] == 0)]
            beside = segments[name][own]
            other = segments["lane"][beside]
            outlasts = (left[beside] > left[own] + _OUTLASTS) & (chains["successor_count"][other] == 0)
            kept = goes_on[other] | (lanes["exit_side"][other] == side) | outlasts
            lane = segments["lane"][own[kept]]
            lanes["exit_side"][lane], lanes["exit_lane"][lane], neighbours[lane] = (
                side,
                other[kept],
                other[kept],
            )
            last = segments["station"][own[kept]] + _CHANGE_RUN
            lanes["last_exit"][lane] = np.minimum(last, np.maximum(chains["length"][lane] - _MERGE_RUN, 0))


def _traps(graph: Graph, has_exit: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The lanes that lead only onto a small loop, such as a roundabout's inner lane."""
    count, links = len(graph.lanes), lane_links(graph)
    parts = connected_components(_matrix(links, count), connection="strong")[1]
    is_free = (np.bincount(parts, graph.lanes["length"])[parts] > _SMALL_LOOP) | (
        graph.lanes["successor_count"] == 0
    )
    roots = np.flatnonzero(is_free | has_exit)
    backwards = np.vstack([links[:, ::-1], np.column_stack([np.full(len(roots), count), roots])])
    reached = breadth_first_order(_matrix(backwards, count + 1), count, return_predecessors=False)
    return ~np.isin(np.arange(count), reached)


def _matrix(pairs: NDArray[np.int64], size: int) -> Any:
    return csr_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(size, size))


def _without_tapers(
    lanes: NDArray[Any], neighbours: NDArray[np.int64], conflicts: NDArray[Any]
) -> NDArray[Any]:
    """Cars leave a lane that ends before it narrows into its neighbour."""
    tapers = (neighbours[conflicts["lane"]] == conflicts["other"]) & (conflicts["enter"] > 2 * _MERGE_RUN)
    np.minimum.at(lanes["last_exit"], conflicts["lane"][tapers], conflicts["enter"][tapers] - _MERGE_RUN / 2)
    ends = np.where(neighbours >= 0, lanes["last_exit"] + _MERGE_RUN / 4, np.inf)
    unused = (conflicts["enter"] > ends[conflicts["lane"]]) | (
        conflicts["other_enter"] > ends[conflicts["other"]]
    )
    return conflicts[~unused]


def _zones(road_map: RoadMap, graph: Graph, lanes: NDArray[Any], conflicts: NDArray[Any]) -> NDArray[np.void]:
    """A signal or sign is a zone of its own, and so is the whole of a connector that has a conflict."""
    chains, numbers = graph.lanes, np.arange(len(graph.lanes))
    is_guarded = (chains["signal"] >= 0) | (chains["sign"] >= Sign.STOP)
    whole = np.flatnonzero(is_guarded | (chains["connector"] & np.isin(numbers, conflicts["lane"])))
    owners = np.concatenate([whole, conflicts["lane"]])
    lines = np.concatenate([-road_map.lane_table["stop_line"][graph.map_lanes[whole]], conflicts["enter"]])
    ends = np.concatenate(
        [np.where(chains["connector"], chains["length"], _LINE_DEPTH)[whole], conflicts["leave"]]
    )
    order = np.lexsort((lines, owners))
    firsts = cluster_starts(owners[order], lines[order], ends[order])[: len(order)]
    zones, owners = zeros(Zone, len(firsts)), owners[order][firsts]
    bounds = np.searchsorted(owners, np.arange(len(chains) + 1))
    lanes["first_zone"], lanes["end_zone"], lanes["next_line"] = bounds[:-1], bounds[1:], np.inf
    if len(zones) == 0:
        return zones
    zones["line"], zones["end"] = lines[order][firsts], np.maximum.reduceat(ends[order], firsts)
    zones["end"] = np.maximum(zones["end"], zones["line"] + _LINE_DEPTH)
    counts = np.add.reduceat(order >= len(whole), firsts)
    zones["end_conflict"] = np.cumsum(counts)
    zones["first_conflict"] = zones["end_conflict"] - counts
    zones["is_guarded"] = is_guarded[owners] & np.logical_or.reduceat(order < len(whole), firsts)
    np.maximum.at(lanes["overrun"], owners, zones["end"] - chains["length"][owners])
    _align_lines(graph, lanes, zones)
    return zones


def _align_lines(graph: Graph, lanes: NDArray[Any], zones: NDArray[Any]) -> None:
    """No line lies before the one that a car meets first, and the ways out of a lane share theirs."""
    lengths, (before, after) = graph.lanes["length"], lane_links(graph).T
    has_zone = lanes["end_zone"] > lanes["first_zone"]
    first, last = np.minimum(lanes["first_zone"], len(zones) - 1), lanes["end_zone"][has_zone] - 1
    for _ in range(4):
        first_lines = np.minimum(np.where(has_zone, zones["line"][first], np.inf), lanes["next_line"])
        np.minimum.at(lanes["next_line"], before, lengths[before] + first_lines[after])
        zones["line"][last] = np.minimum(zones["line"][last], lanes["next_line"][has_zone])
    shared = has_zone[after] & (zones["line"][first[after]] < _LINE_DEPTH)
    np.minimum.at(zones["line"], first[after[shared]], (lanes["next_line"] - lengths)[before[shared]])


def _count_road_lanes(road_map: RoadMap, lanes: NDArray[Any]) -> None:
    roads = road_map.lane_table["road"]
    order = np.argsort(roads, kind="stable")
    first, end = (np.searchsorted(roads[order], roads[order], side) for side in ("left", "right"))
    count = np.where(roads[order] < 0, 1, end - first)
    lanes["rightness"], lanes["road_lanes"] = 1.0, 1
    lanes["rightness"][order] = np.where(
        count > 1, (np.arange(len(roads)) - first) / np.maximum(count - 1, 1), 1
    )
    lanes["road_lanes"][order] = count
