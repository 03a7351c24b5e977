"""The ground that cars cover: their lanes, and the trails of their ends where a turn swings those out."""

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, hot, inline
from highway_nav.compiler.records import Int32, Record, Records, as_bytes, zeros
from highway_nav.geometry.segments import norm
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import ENTRY, Table
from highway_nav.sim.scenes.links import lane_links, link_kinks
from highway_nav.sim.state import CAR_LENGTH, CAR_WIDTH, Car
from highway_nav.sim.steering import USUAL_SLOPE, roll

CAR_SIZE = CAR_LENGTH, CAR_WIDTH

_STEP, _STEPS_PER_PIECE = 0.5, 4  # [m]
_RUN_UP, _RUN_OUT = 6.0, 40.0  # [m] driven before a lane, and at most after it
_GENTLE = 0.1  # [rad] in all, along a lane and at its ends
_GAP = 0.5  # [m] at a link
_NOSE, _REAR = 0.44, -0.4  # car lengths ahead of its centre
_ASTRAY, _WIDE = 0.15, 0.6  # [m] from its lane: of a car's nose, and of its centre
_LANE_MARGIN, _TRAIL_MARGIN = 0.1, 0.15  # [m] beside a car
_SPREAD = 0.1  # Drivers' paths differ by this share of their distance from the lane.


class Sweep(Record):
    """A straight piece of a lane or of a trail. Cars on that lane may be anywhere within `radius` of it."""

    x: float
    y: float
    ux: float
    uy: float
    length: float
    z: float
    radius: float
    station: (
        float  # of its start; for a trail, of the car's nose then, which may be off either end of the lane
    )
    span: float  # the stations that it covers
    lane: Int32
    is_wide: bool  # The whole car has left its lane, in a turn that is too tight for it.


def find_sweeps(graph: Graph, car_size: tuple[float, float]) -> NDArray[np.void]:
    segments, (length, width), car = graph.segments, car_size, zeros(Car, 1)
    car["length"], car["width"] = car_size
    lanes = zeros(Sweep, len(segments))
    for name in ("x", "y", "ux", "uy", "length", "z", "station", "lane"):
        lanes[name] = segments[name]
    # The rear axle cuts a bend.
    lanes["radius"] = (
        width / 2
        + _LANE_MARGIN
        + 0.08 * length**2 * np.minimum(np.abs(segments["turn"]) / segments["length"], 0.18)
    )
    lanes["span"] = segments["length"]
    # A car leaves the map when its centre is at a dead end, so its nose reaches further.
    ends = lanes[graph.lanes["last"][graph.lanes["successor_count"] == 0]]
    for name, step in (("x", ends["ux"]), ("y", ends["uy"]), ("station", 1.0)):
        ends[name] += step * ends["length"]
    ends["length"] = ends["span"] = length / 2
    runs, route = _runs(graph), Table(goal=-1, entries=np.zeros(len(segments), ENTRY))
    route.entries["ahead"][graph.lanes["last"]] = _straightest_successors(graph)
    trails, count = zeros(Sweep, 0), 12 * len(runs)
    while count > len(trails):
        trails = zeros(Sweep, count)
        count = _drive(graph, route, runs, car, trails)
    parts = [as_bytes(part) for part in (lanes, ends, trails[:count]) if len(part)]
    return np.concatenate(parts).view(Sweep.dtype)[:, 0]


def _runs(graph: Graph) -> NDArray[np.int64]:
    """(n, 2) a lane that turns or is linked with a kink, after the one before it, or -1."""
    segments, chains, (before, after) = graph.segments, graph.lanes, lane_links(graph).T
    turning = np.add.reduceat(np.abs(segments["turn"]), chains["first"])
    kinks = link_kinks(graph)
    gaps = np.hypot(*(graph.starts[chains["first"][after]] - graph.ends[chains["last"][before]]).T)
    linked = np.column_stack([before, after])[(turning[after] + kinks > _GENTLE) | (gaps > _GAP)]
    entries = np.setdiff1d(np.flatnonzero(turning > _GENTLE), after)
    return np.vstack([linked, np.column_stack([np.full(len(entries), -1), entries])])


def _straightest_successors(graph: Graph) -> NDArray[np.int64]:
    """By lane, the position among its successors."""
    (before, after), chains = lane_links(graph).T, graph.lanes
    bends = link_kinks(graph) + np.add.reduceat(np.abs(graph.segments["turn"]), chains["first"])[after]
    order, chosen = np.argsort(-bends, kind="stable"), np.zeros(len(chains), np.int64)
    chosen[before[order]] = order - chains["first_successor"][before[order]]
    return chosen


@hot
def _drive(
    graph: Graph, route: Table, runs: NDArray[np.int64], cars: Records[Car], trails: Records[Sweep]
) -> int:
    """Count the trails' pieces, and write those that `trails` has room for."""
    car, count = cars[0], 0
    for run in range(len(runs)):
        before, lane = runs[run, 0], runs[run, 1]
        _start(graph, car, before, lane)
        fork = route.entries[graph.lanes[max(before, 0)].last]
        usual = fork.ahead
        for choice in range(graph.lanes[before].successor_count if before >= 0 else 0):
            if graph.successors[graph.lanes[before].first_successor + choice] == lane:
                fork.ahead = choice
        count = _trace(graph, route, car, before, lane, trails, count)
        fork.ahead = usual
    return count


@inline
def _start(graph: Graph, car: Car, before: int, lane: int) -> None:
    index, along = as_int(graph.lanes[lane].first), 0.0
    if before >= 0:
        index, station = as_int(graph.lanes[before].last), max(graph.lanes[before].length - _RUN_UP, 0.0)
        while graph.segments[index].station > station:
            index -= 1
        along = station - graph.segments[index].station
    segment = graph.segments[index]
    car.x, car.y, car.z = segment.x + along * segment.ux, segment.y + along * segment.uy, segment.z
    car.hx, car.hy, car.speed = segment.ux, segment.uy, 3.0
    car.place.segment, car.place.lane, car.place.along, car.place.offset = index, segment.lane, along, 0.0
    car.driver.slope = USUAL_SLOPE


@helper
def _trace(
    graph: Graph, route: Table, car: Car, before: int, lane: int, trails: Records[Sweep], count: int
) -> int:
    place, has_entered, nose = car.place, before < 0, _NOSE * car.length
    for _ in range(int((_RUN_UP + graph.lanes[lane].length + _RUN_OUT) / (_STEP * _STEPS_PER_PIECE))):
        x, y, hx, hy, driven = car.x, car.y, car.hx, car.hy, 0.0
        start = graph.segments[place.segment].station + place.along
        for _ in range(_STEPS_PER_PIECE):
            left = place.lane
            if not roll(graph, route, car, _STEP):
                return count
            driven += graph.lanes[left].length if place.lane != left else 0.0
            has_entered |= place.lane != before or place.lane == lane
        owner, station = as_int(place.lane), graph.segments[place.segment].station + place.along
        span = max(station + driven - start, 0.1)
        if not has_entered:
            owner, station = lane, station - graph.lanes[before].length
        elif place.lane != lane and not graph.lanes[place.lane].connector:
            # Not every car on the lane after the turn comes swinging out of it.
            owner, station = as_int(place.previous_lane), station + graph.lanes[place.previous_lane].length
        segment = graph.segments[place.segment]
        swing = abs(place.offset + nose * (car.hy * segment.ux - car.hx * segment.uy))
        astray = max(swing, abs(place.offset)) > _ASTRAY
        if has_entered and place.lane != lane and not astray and abs(car.steering) < _ASTRAY:
            break
        is_wide = abs(place.offset) > _WIDE
        for arm in (nose, _REAR * car.length):
            if astray and (arm > 0 or is_wide):
                if count < len(trails):
                    trail = trails[count]
                    trail.x, trail.y, trail.z = x + arm * hx, y + arm * hy, car.z
                    dx, dy = car.x + arm * car.hx - trail.x, car.y + arm * car.hy - trail.y
                    trail.length = max(norm(dx, dy), 1e-6)
                    trail.ux, trail.uy = dx / trail.length, dy / trail.length
                    trail.radius = car.width / 2 + _TRAIL_MARGIN + _SPREAD * min(abs(place.offset), 6.0)
                    trail.lane, trail.station, trail.span, trail.is_wide = (
                        owner,
                        station - span + nose,
                        span,
                        is_wide,
                    )
                count += 1
    return count
