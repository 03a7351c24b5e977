"""Where cars on different lanes could touch, worked out from the lanes' shapes, and who goes first there."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import hot, inline
from highway_nav.compiler.records import Float32, Int8, Int32, Record, Records, zeros
from highway_nav.geometry.grid import LEVEL_GAP, Grid, build_grid, cells_near, row_span
from highway_nav.geometry.segments import distance_to_segment
from highway_nav.maps.road_map import RoadMap, Sign
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.matching import local
from highway_nav.sim.scenes.links import joined, lane_links, matches
from highway_nav.sim.scenes.sweeps import CAR_SIZE, Sweep, find_sweeps

# A conflict's precedence. Where it is OPEN, the pair of connectors before or after it decides.
GOES_FIRST, EQUAL, GIVES_WAY, OPEN = range(4)

WAITING_ROOM = 8.0
"""[m] A car cannot wait between two conflicts that are closer than this."""

_SHORT_LANE = 6.0  # [m] Lanes joined by less than this still lie end to end.
_APPROACH = 12.0  # [m] A conflict this near the end of a road is one of the lanes that follow.
_PARALLEL = 0.8  # the cosine between lanes on which one car can follow another
_SAME_PLACE = 2.0  # [m]
_SAMPLES = 6  # along a piece
_MARGIN = 0.3  # [m] along a lane


class Conflict(Record):
    """Cars on two lanes could touch between `enter` and `leave` of this one, and the other's range [m]."""

    lane: Int32
    other: Int32
    enter: Float32
    leave: Float32
    other_enter: Float32
    other_leave: Float32
    shift: Float32  # in a merge, from the other's stations to this lane's; NaN in a crossing
    precedence: Int8
    joins: bool  # Both lanes lead into the same one.


class _Contact(Record):
    """Of two sweeps."""

    lane: int
    other: int
    enter: float
    leave: float
    other_enter: float
    other_leave: float
    shift: float  # NaN unless they run the same way
    is_wide: bool
    is_head_on: bool


def find_conflicts(
    road_map: RoadMap, graph: Graph, car_size: tuple[float, float] = CAR_SIZE
) -> tuple[NDArray[np.void], NDArray[np.float64]]:
    """The conflicts, by lane and station; and where each lane parts from those that fork with it."""
    count, fork_ends = len(graph.lanes), np.zeros(len(graph.lanes))
    if graph.two_way:  # Open corridors have no right of way.
        return zeros(Conflict, 0), fork_ends
    links, lengths = lane_links(graph), graph.lanes["length"]
    reached = onward = links
    for _ in range(3):
        onward = joined(onward[lengths[onward[:, 1]] < _SHORT_LANE], links)
        reached = np.vstack([reached, onward])
    in_line = np.append(reached @ (count, 1), reached @ (1, count))
    contacts = _contacts(graph, car_size)
    # Two roads that a turnaround joins may still be too close to each other.
    is_road = ~graph.lanes["connector"]
    contacts["is_head_on"] &= is_road[contacts["lane"]] & is_road[contacts["other"]] & ~contacts["is_wide"]
    contacts = contacts[
        ~np.isin(contacts["lane"] * count + contacts["other"], in_line) | contacts["is_head_on"]
    ]
    contacts = contacts[~_is_one_way(links, lengths, contacts)]
    forking = np.isin(
        contacts["lane"] * count + contacts["other"], joined(links[:, ::-1], links) @ (count, 1)
    )
    forking &= ~contacts["is_wide"] & (contacts["enter"] < lengths[contacts["lane"]])
    forking &= contacts["other_enter"] < lengths[contacts["other"]]
    for lane, leave in (("lane", "leave"), ("other", "other_leave")):
        np.maximum.at(fork_ends, contacts[lane][forking], contacts[leave][forking])
    contacts = contacts[~forking]
    for _ in range(2):
        contacts = _swapped(_moved_past_approaches(graph, links, contacts))
    contacts = contacts[
        ~np.isin(contacts["lane"] * count + contacts["other"], in_line) | contacts["is_head_on"]
    ]
    conflicts = _merged(contacts[contacts["lane"] != contacts["other"]])
    _rank(road_map, graph, links, conflicts)
    return conflicts, np.minimum(fork_ends, lengths)


def _contacts(graph: Graph, car_size: tuple[float, float]) -> NDArray[Any]:
    sweeps = find_sweeps(graph, car_size)
    starts = np.column_stack([sweeps["x"], sweeps["y"]])
    ends = starts + sweeps["length"][:, None] * np.column_stack([sweeps["ux"], sweeps["uy"]])
    grid = build_grid(np.stack([starts, ends], axis=1), 5.0, sweeps["z"])
    contacts, count = zeros(_Contact, 0), 4 * len(sweeps)
    while count > len(contacts):
        contacts = zeros(_Contact, count)
        count = _find_contacts(sweeps, grid, sweeps["radius"].max(), np.full(len(sweeps), -1), contacts)
    return contacts[:count]


def _is_one_way(links: NDArray[Any], lengths: NDArray[Any], contacts: NDArray[Any]) -> NDArray[np.bool_]:
    """Is the contact where a trail runs on into a later lane of the same way? There, cars simply follow."""
    is_forward = contacts["shift"] > 0
    rows = np.flatnonzero(~np.isnan(contacts["shift"]) & ~contacts["is_wide"])
    lanes = np.where(is_forward, contacts["lane"], contacts["other"])[rows]
    targets, left = np.where(is_forward, contacts["other"], contacts["lane"]), np.abs(contacts["shift"][rows])
    found = np.zeros(len(contacts), np.bool_)
    for _ in range(4):
        left = left - lengths[lanes]
        taken, lanes = matches(lanes[left > -_SAME_PLACE], links)
        rows, left = rows[left > -_SAME_PLACE][taken], left[left > -_SAME_PLACE][taken]
        found[rows[(lanes == targets[rows]) & (left < _SAME_PLACE)]] = True
    return found


def _swapped(contacts: NDArray[Any]) -> NDArray[Any]:
    """As the other lane sees them."""
    swapped = contacts.copy()
    for own, other in (("lane", "other"), ("enter", "other_enter"), ("leave", "other_leave")):
        swapped[own], swapped[other] = contacts[other], contacts[own]
    swapped["shift"] = -contacts["shift"]
    return swapped


def _moved_past_approaches(graph: Graph, links: NDArray[Any], contacts: NDArray[Any]) -> NDArray[Any]:
    """Where a turning car sweeps the end of a road, that road's stop lines move back."""
    chains, lanes = graph.lanes, contacts["lane"]
    approaches = np.zeros(len(chains), np.bool_)
    approaches[links[chains["connector"][links[:, 1]] & ~chains["connector"][links[:, 0]], 0]] = True
    lengths = chains["length"][lanes]
    moving = approaches[lanes] & (contacts["enter"] > np.maximum(lengths - _APPROACH, lengths / 2))
    rows, successors = matches(lanes[moving], links)
    moved = contacts[moving][rows]
    for name in ("enter", "leave", "shift"):
        moved[name] -= chains["length"][moved["lane"]]
    moved["lane"] = successors
    return np.concatenate([contacts[~moving], moved])


def _merged(contacts: NDArray[Any]) -> NDArray[Any]:
    """One conflict for each place where two lanes meet, as each of them sees it."""
    if len(contacts) == 0:
        return zeros(Conflict, 0)
    contacts = np.where(contacts["lane"] < contacts["other"], contacts, _swapped(contacts))
    contacts = contacts[np.lexsort((contacts["enter"], contacts["other"], contacts["lane"]))]
    pair = np.cumsum(np.append(0, (np.diff(contacts["lane"]) != 0) | (np.diff(contacts["other"]) != 0)))
    firsts = cluster_starts(pair, contacts["enter"], contacts["leave"])
    merged, group = contacts[firsts], np.searchsorted(firsts, np.arange(len(contacts)), "right") - 1
    for name, bound in (("other_enter", np.minimum), ("leave", np.maximum), ("other_leave", np.maximum)):
        merged[name] = bound.reduceat(contacts[name], firsts)
    # It is a merge if the lanes run the same way where they last touch, and no car swings wide.
    lateness = contacts["leave"] + contacts["other_leave"]
    merged["shift"] = contacts["shift"][
        np.lexsort((lateness, group))[np.append(firsts[1:], len(contacts)) - 1]
    ]
    merged["shift"][np.logical_or.reduceat(contacts["is_wide"], firsts)] = np.nan
    both = np.concatenate([merged, _swapped(merged)])
    both = both[np.lexsort((both["enter"], both["lane"]))]
    conflicts = zeros(Conflict, len(both))
    for name in set(_Contact.dtype.names or ()) & set(Conflict.dtype.names or ()):
        conflicts[name] = both[name]
    return conflicts


def cluster_starts(groups: NDArray[Any], enters: NDArray[Any], leaves: NDArray[Any]) -> NDArray[np.int64]:
    """Of ranges sorted by group and `enters`: those that start a group, or leave room to wait before them."""
    apart = 1e6 * groups.astype(np.float64)
    reached = np.maximum.accumulate(leaves + apart)
    return np.flatnonzero(np.append(True, (enters + apart)[1:] - reached[:-1] >= WAITING_ROOM))


def _rank(road_map: RoadMap, graph: Graph, links: NDArray[Any], conflicts: NDArray[Any]) -> None:
    chains, count = graph.lanes, len(graph.lanes)
    lanes, others = conflicts["lane"].astype(np.int64), conflicts["other"].astype(np.int64)
    backwards = links[np.argsort(links[:, 1], kind="stable"), ::-1]
    conflicts["joins"] = joins = np.isin(lanes * count + others, joined(links, backwards) @ (count, 1))
    ends_together = joins & ~np.isnan(conflicts["shift"]) & (conflicts["leave"] > chains["length"][lanes] - 1)
    conflicts["shift"][ends_together] = (chains["length"][lanes] - chains["length"][others])[ends_together]
    yields, goes = road_map.gives_way(lanes, others), road_map.gives_way(others, lanes)
    all_way = road_map.lane_table["sign"][guarding_lanes(graph)] == Sign.ALL_WAY_STOP
    pairs = road_map.yields.astype(np.int64)
    listed = np.isin(lanes * count + others, np.append(pairs @ (count, 1), pairs @ (1, count)))
    is_open = (chains["connector"][lanes] != chains["connector"][others]) & ~listed & ~joins
    is_open &= np.where(chains["connector"][lanes], conflicts["other_enter"], conflicts["enter"]) < _APPROACH
    conflicts["precedence"] = np.select(
        [is_open, all_way[lanes] & all_way[others], yields, goes], [OPEN, EQUAL, GIVES_WAY, GOES_FIRST], EQUAL
    )


def guarding_lanes(graph: Graph) -> NDArray[np.int64]:
    """By lane, the one whose signal and sign hold for it: itself, or the first piece of its connector."""
    chains, (before, after) = graph.lanes, lane_links(graph).T
    guards = np.arange(len(chains))
    pieces = chains["connector"][before] & chains["connector"][after] & (chains["signal"][after] < 0)
    pieces &= (np.bincount(after, minlength=len(chains))[after] == 1) & (chains["sign"][after] == Sign.NONE)
    for _ in range(3):
        guards[after[pieces]] = guards[before[pieces]]
    return guards


@inline
def _within(sweep: Sweep, other: Sweep, limit: float) -> tuple[float, float]:
    """The stations of the sweep that lie within `limit` of the other; an empty range if none do."""
    first, last, step = math.inf, -math.inf, sweep.length / (_SAMPLES - 1)
    x, y, dx, dy = sweep.x - other.x, sweep.y - other.y, other.ux * other.length, other.uy * other.length
    for sample in range(_SAMPLES):
        if distance_to_segment(x + sample * step * sweep.ux, y + sample * step * sweep.uy, dx, dy) < limit:
            first, last = min(first, sample - 1.0), sample + 1.0
    scale = sweep.span / (_SAMPLES - 1)
    enter, leave = sweep.station + max(first, 0.0) * scale, sweep.station + min(last * scale, sweep.span)
    return enter - _MARGIN, leave + _MARGIN


@hot
def _find_contacts(
    sweeps: Records[Sweep], grid: Grid, widest: float, seen: NDArray[np.int64], contacts: Records[_Contact]
) -> int:
    """Count the pairs of sweeps on which cars could touch, and list those that `contacts` has room for."""
    count = 0
    for index in range(len(sweeps)):
        own = sweeps[index]
        x, y = own.x + own.ux * own.length / 2, own.y + own.uy * own.length / 2
        first_column, last_column, first_row, last_row = cells_near(
            grid, x, y, own.length / 2 + own.radius + widest
        )
        for row in range(first_row, last_row + 1):
            first, end = row_span(grid, row, first_column, last_column)
            for piece in grid.pieces[first:end]:
                if piece.index <= index or seen[piece.index] == index:
                    continue
                seen[piece.index], other = index, sweeps[piece.index]
                if other.lane == own.lane or abs(other.z - own.z) >= LEVEL_GAP:
                    continue
                limit, (along, across) = own.radius + other.radius, local(other, x, y)
                cosine, sine = own.ux * other.ux + own.uy * other.uy, own.ux * other.uy - own.uy * other.ux
                if abs(across) > limit + abs(sine) * own.length / 2:
                    continue
                if abs(along - other.length / 2) > limit + (other.length + abs(cosine) * own.length) / 2:
                    continue
                (enter, leave), (other_enter, other_leave) = (
                    _within(own, other, limit),
                    _within(other, own, limit),
                )
                if enter > leave or other_enter > other_leave:
                    continue
                if count < len(contacts):
                    contact = contacts[count]
                    contact.lane, contact.other, contact.is_wide = (
                        own.lane,
                        other.lane,
                        own.is_wide or other.is_wide,
                    )
                    contact.enter, contact.leave = enter, leave
                    contact.other_enter, contact.other_leave = other_enter, other_leave
                    shift = own.station + own.span / 2 - other.station - along
                    contact.is_head_on = cosine < -_PARALLEL
                    contact.shift = shift if cosine > _PARALLEL else math.nan
                count += 1
    return count
