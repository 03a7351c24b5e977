"""The path that a car would take with no change of lanes. Road users are measured along it and across it."""

import math

import numpy as np

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Float32, Record, Records
from highway_nav.geometry.boxes import in_frame
from highway_nav.geometry.segments import clamp, norm
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.matching import local
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import Table, segment_after
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.sensors.base import Values
from highway_nav.sim.sensors.guidance import SPEED_UNIT, bounded
from highway_nav.sim.state import Agent, Car
from highway_nav.sim.vehicles.dynamics import pursuit_distance

KNOTS = (-90.0, -20.0, 0.0, 3.0, 6.0, 9.0, 12.0, 16.0, 20.0, 25.0, 31.0, 38.0, 47.0, 58.0, 72.0, 90.0, 120.0)
"""[m] along the lanes from the car. The path is straight between them."""
ABREAST = KNOTS.index(0.0)
SHOWN_KNOTS = (3, 4, 6, 8, 10, 12, 14)
LANE_SIZE = 12
NEAR = 15.0
"""[m] A distance along the path is squashed by this."""

_CORNERING = 3.0  # [m/s2]


class Piece(Record):
    """Of the path, from one knot to the next, in the car's frame."""

    x: Float32
    y: Float32
    z: Float32
    ux: Float32
    uy: Float32
    length: Float32
    slope: Float32


@inline
def squashed(value: float, scale: float) -> float:
    """Within ±1, and a half at `scale`: fine where the value is small, and never clipped."""
    return value / (abs(value) + scale)


@inline
def braking_needed(closing: float, gap: float) -> float:
    """To lose the `closing` speed within the gap, squashed."""
    return squashed(max(closing, 0.0) ** 2, 2 * BRAKING * max(gap, 0.1))


@inline
def straight_path(car: Car, path: Records[Piece]) -> None:
    """Along the car's heading."""
    for knot in range(len(KNOTS)):
        path[knot].x, path[knot].y, path[knot].z = KNOTS[knot], 0.0, car.z
    _join(path)


@helper
def lane_path(scene: CompiledScene, car: Car, agent: Agent, path: Records[Piece], values: Values) -> None:
    """Along the middle of the route's lanes, and straight on where they end. Writes `lane` and `path`."""
    graph, table, first = scene.graph, table_of(scene, car), agent.progress.guide
    segment = graph.segments[first]
    along, offset = local(segment, car.x, car.y)
    index, station = first, along + KNOTS[ABREAST - 1]
    while station < 0.0 and graph.segments[index].station > 0.0:
        index -= 1
        station += graph.segments[index].length
    for knot in range(ABREAST):
        _place(graph, car, index, station + KNOTS[knot] - KNOTS[ABREAST - 1], path[knot])

    # Squared speeds from which braking would be in time for each segment ahead.
    index, start, knot, for_bends, advised = first, -along, as_int(ABREAST), math.inf, math.inf
    while True:
        piece, following = graph.segments[index], segment_after(graph, table, index)
        run_up = 2 * BRAKING * max(start, 0.0)
        for_bends = min(for_bends, _CORNERING * piece.length / max(abs(piece.turn), 1e-9) + run_up)
        advised = min(advised, scene.speeds[index] ** 2 + run_up)
        end = start + max(np.float64(piece.length), 0.01)
        while knot < len(KNOTS) and (KNOTS[knot] <= end or following < 0):
            _place(graph, car, index, KNOTS[knot] - start, path[knot])
            knot += 1
        if knot == len(KNOTS):
            break
        index, start = following, end
    _join(path)

    entry = table.entries[first]
    is_ending = entry.time < np.float32(graph.horizon)
    left = max(entry.time * segment.speed_limit - along, 0.0)
    values[0] = _parallel_bearing(graph, table, car, first, along, offset)
    values[1], values[2] = bounded(offset / 2), bounded(segment.half_width / 2)
    values[3], values[4], values[5] = segment.left >= 0, segment.right >= 0, segment.connector
    values[6] = entry.change
    values[7] = squashed(left, 2 * NEAR) if is_ending else 1.0
    values[8] = braking_needed(car.speed, left) if is_ending else 0.0
    values[9] = squashed(clamp(agent.progress.remaining, 0.0, 1e9), 2 * NEAR)
    values[10] = bounded(math.sqrt(for_bends) / SPEED_UNIT)
    values[11] = bounded(math.sqrt(advised) / SPEED_UNIT)
    for number in range(len(SHOWN_KNOTS)):
        point, at = path[SHOWN_KNOTS[number]], LANE_SIZE + 2 * number
        scale = 1.0 / KNOTS[SHOWN_KNOTS[number]]
        values[at], values[at + 1] = bounded(point.x * scale), bounded(point.y * scale)


@inline
def _place(graph: Graph, car: Car, index: int, along: float, point: Piece) -> None:
    segment = graph.segments[index]
    dx, dy = segment.x + along * segment.ux - car.x, segment.y + along * segment.uy - car.y
    point.x, point.y = in_frame(car, dx, dy)
    point.z = segment.z


@inline
def _join(path: Records[Piece]) -> None:
    for knot in range(len(KNOTS) - 1):
        piece, end = path[knot], path[knot + 1]
        piece.length = max(norm(end.x - piece.x, end.y - piece.y), 1e-3)
        scale = 1.0 / piece.length
        piece.ux, piece.uy = (end.x - piece.x) * scale, (end.y - piece.y) * scale
        piece.slope = (end.z - piece.z) * scale


@inline
def _parallel_bearing(graph: Graph, table: Table, car: Car, index: int, along: float, offset: float) -> float:
    """Of the point to steer for, to stay this far from the middle of the lane."""
    along += pursuit_distance(car, 0.0)
    while along > graph.segments[index].length:
        following = as_int(segment_after(graph, table, index))
        if following < 0:
            break
        index, along = following, along - max(np.float64(graph.segments[index].length), 0.01)
    segment = graph.segments[index]
    dx = segment.x + along * segment.ux - offset * segment.uy - car.x
    dy = segment.y + along * segment.uy + offset * segment.ux - car.y
    ahead, right = in_frame(car, dx, dy)
    return bounded(math.atan2(right, ahead))
