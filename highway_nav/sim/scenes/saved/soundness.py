"""Kernels check no bounds, so a scene from a file must have every index checked before they get it."""

import math
from typing import Any

from highway_nav.compiler.jit import helper, hot, inline
from highway_nav.geometry.grid import Grid
from highway_nav.maps.scenario import KINDS
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.tables import Table
from highway_nav.sim.scenes.logs import Log
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.starts import DETOURS

_SMALLEST_CELL = 1.0  # [m]


@hot
def is_sound(scene: CompiledScene) -> bool:
    """Do the arrays have matching sizes, and does each number that picks an item pick one that is there?"""
    graph, lanes, conflicts = scene.graph, scene.lanes, scene.conflicts
    segments, count, signals = len(graph.segments), len(graph.lanes), len(scene.first_phase) - 1
    if not (_graph_is_sound(graph, signals) and _log_is_sound(scene.log, len(scene.goals))):
        return False
    sound = len(lanes) == len(scene.set_backs) == count and len(scene.speeds) == segments
    for tables in (scene.goals, scene.detours):
        sound &= len(tables) > 0
        for number in range(len(tables)):
            sound &= _table_is_sound(graph, tables[number])
    return (
        sound
        and len(scene.detours) == DETOURS
        and _grid_is_sound(scene.curbs, math.inf)
        and _grid_is_sound(scene.far_curbs, math.inf)
        and _within(lanes["first_zone"], 0, len(scene.zones) + 1)
        and _within(lanes["end_zone"], 0, len(scene.zones) + 1)
        and _within(lanes["parent"], -1, count)
        and _within(lanes["exit_lane"], -1, count)
        and _within(lanes["guard"], -1, count)
        and _within(scene.zones["first_conflict"], 0, len(conflicts) + 1)
        and _within(scene.zones["end_conflict"], 0, len(conflicts) + 1)
        and _within(conflicts["lane"], 0, count)
        and _within(conflicts["other"], 0, count)
        and _divides(scene.first_phase, len(scene.phases), 1)
        and _divides(scene.lane_starts, len(scene.points), 2)
        and _within(graph.map_lanes, 0, len(scene.lane_starts) - 1)
        and scene.points.shape[1] == 3
        and len(scene.stock.lanes) == len(scene.spots) == 0
        and _within(scene.spawns, 0, segments)
        and _within(scene.entries, 0, segments)
        and _within(scene.starts, 0, segments)
        and _within(scene.trip_goals, 0, len(scene.goals))
        and 0 < len(scene.trip_goals) == len(scene.first_start) - 1
        and len(scene.spawns) > 0
        and _divides(scene.first_start, len(scene.starts), 1)
    )


@inline
def _graph_is_sound(graph: Graph, signals: int) -> bool:
    segments, count, following = graph.segments, len(graph.segments), 0
    if count == 0:
        return False
    for number in range(len(graph.lanes)):
        lane = graph.lanes[number]
        if not (following == lane.first <= lane.last < count and -1 <= lane.signal < signals):
            return False
        if (
            not 0
            <= lane.first_successor
            <= lane.first_successor + lane.successor_count
            <= len(graph.successors)
        ):
            return False
        for index in range(lane.first, lane.last + 1):
            if segments[index].lane != number or segments[index].last != (index == lane.last):
                return False
        following = lane.last + 1
    return (
        following == count == len(graph.first_outgoing) - 1 == len(graph.first_incoming) - 1
        and graph.starts.shape == graph.ends.shape == (count, 2)
        and len(graph.map_lanes) == len(graph.lanes)
        and _within(segments["left"], -1, count)
        and _within(segments["right"], -1, count)
        and _within(graph.successors, 0, len(graph.lanes))
        and _within(graph.outgoing["other"], 0, count)
        and _within(graph.incoming["other"], 0, count)
        and _divides(graph.first_outgoing, len(graph.outgoing), 0)
        and _divides(graph.first_incoming, len(graph.incoming), 0)
        and _grid_is_sound(graph.grid, float(count))
        and _grid_is_sound(graph.barriers.grid, float(len(graph.barriers.passable)))
        and graph.barriers.passable.shape[1] == 2
    )


@inline
def _table_is_sound(graph: Graph, table: Table) -> bool:
    if len(table.entries) != len(graph.segments) or not -1 <= table.goal < len(graph.segments):
        return False
    for lane in graph.lanes:
        if lane.successor_count > 0 and not 0 <= table.entries[lane.last].ahead < lane.successor_count:
            return False
    return True


@inline
def _log_is_sound(log: Log, goals: int) -> bool:
    tracks, steps = log.valid.shape
    if not (len(log.tracks) == tracks and log.open.shape == log.valid.shape and log.dt > 0):
        return False
    if tracks > 0 and not (
        log.states.shape == (tracks, steps, 5) and _within(log.tracks["first_open"], 0, steps)
    ):
        return False
    for track in log.drivers:
        if not (0 <= track < tracks and log.tracks[track].goal >= 0):
            return False
    return _within(log.tracks["goal"], -1, goals) and _within(log.tracks["kind"], 0, len(KINDS))


@helper
def _grid_is_sound(grid: Grid, segments: float) -> bool:
    cells = len(grid.starts) - 1
    return (
        0 < grid.columns <= cells
        and 0 < grid.rows <= cells
        and grid.columns * grid.rows == cells
        and _SMALLEST_CELL <= grid.cell < math.inf
        and math.isfinite(grid.left + grid.top)
        and _divides(grid.starts, len(grid.pieces), 0)
        and (segments == math.inf or _within(grid.pieces["index"], 0, int(segments)))
    )


@inline
def _within(values: Any, low: int, end: int) -> bool:
    sound = True
    for index in range(len(values)):
        sound &= low <= values[index] < end
    return sound


@inline
def _divides(firsts: Any, count: int, least: int) -> bool:
    """Do these cut `count` items into runs of at least `least`?"""
    sound = len(firsts) > 0 and firsts[0] == 0 and firsts[len(firsts) - 1] == count
    for index in range(1, len(firsts)):
        sound &= firsts[index] >= firsts[index - 1] + least
    return sound
