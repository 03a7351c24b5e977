"""Asks memory for the next worlds' map data while this one is stepped. It never changes a result.

A large batch on many maps outgrows the CPU's cache, and each miss costs as much as a whole car's step.
An agent reads nearly the same places as a few steps ago, so it keeps a row of hints: an address, with a
count of cache lines in its low bits.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.memory import CACHE_LINE, bundle_address, fetch, fetch_item, item_address
from highway_nav.geometry.grid import Grid, cells_near, row_span
from highway_nav.navigation.tables import lane_after
from highway_nav.sim.batch import HINTS, Batch, scene_of, seat
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import TRAFFIC, Car, World

_SMALL_BATCH = 32  # So few worlds stay in the cache.
_FOR_STEP, _FOR_CURBS, _FOR_ROUTE = (0, 24), (24, 40), (40, HINTS)  # shares of a row of hints
_TABLE_HEADER = 24  # [bytes]
_ASTRAY = 1.0  # [m]
_NEAR_END = 2.0  # [m] along a segment
_RENEWAL = 4  # physics steps for which hints are good enough


@inline
def prefetch_step(batch: Batch, first: int, index: int, end: int) -> None:
    """Before world `index`, of those from `first` to `end`, is stepped."""
    if _outgrows_cache(batch):
        _prepare_step(batch, index, end)
        if index > first and _is_stale(batch.worlds[index - 1]):
            for number in range(batch.worlds[index - 1].agents):
                _note_step(batch, index - 1, number)


@inline
def prefetch_view(batch: Batch, rows: NDArray[np.int64], item: int, reach: float, route: float) -> None:
    """Before `rows[item]` looks at the curbs within `reach`, and then at so many metres of its `route`."""
    if _outgrows_cache(batch):
        _recall(batch, rows[item], _FOR_ROUTE)
        if item > 0:
            _note_view(batch, rows[item - 1], reach, route)
        if item + 1 < len(rows):
            _recall(batch, rows[item + 1], _FOR_CURBS)


@helper
def _note_view(batch: Batch, row: int, reach: float, route: float) -> None:
    index, number = seat(batch, row)
    world, car, hints = batch.worlds[index], batch.cars[index, number], batch.hints[row]
    if car.present and _is_stale(world):
        scene = scene_of(batch, world)
        _note_grid(hints[_FOR_CURBS[0] : _FOR_CURBS[1]], 0, scene.far_curbs, car.x, car.y, reach)
        _note_route(hints[_FOR_ROUTE[0] : _FOR_ROUTE[1]], 0, scene, car, int(route / 4))


@inline
def _recall(batch: Batch, row: int, share: tuple[int, int]) -> None:
    for hint in batch.hints[row, share[0] : share[1]]:
        if hint == 0:
            break
        for line in range(hint % CACHE_LINE):
            fetch(hint + line * CACHE_LINE)


@inline
def _outgrows_cache(batch: Batch) -> bool:
    return len(batch.worlds) > _SMALL_BATCH and len(batch.pool.scenes) > 1


@inline
def _is_stale(world: World) -> bool:
    return world.ticks <= 1 or world.ticks % _RENEWAL < world.substeps


@helper
def _note(hints: NDArray[np.int64], count: int, first: int, end: int) -> int:
    """Add the addresses from `first` to `end` to the `count` hints so far, if there is room."""
    if first >= end or count >= len(hints) - 1:
        return count
    first -= first % CACHE_LINE
    hints[count], hints[count + 1] = (
        first + min((end - first + CACHE_LINE - 1) // CACHE_LINE, CACHE_LINE - 1),
        0,
    )
    return count + 1


@inline
def _note_items(hints: NDArray[np.int64], count: int, values: Any, first: int, end: int) -> int:
    return _note(hints, count, item_address(values, first), item_address(values, end))


@helper
def _note_grid(hints: NDArray[np.int64], count: int, grid: Grid, x: float, y: float, reach: float) -> int:
    first_column, last_column, first_row, last_row = cells_near(grid, x, y, reach)
    for row in range(first_row, last_row + 1):
        first, end = row_span(grid, row, first_column, last_column)
        cell = row * grid.columns
        count = _note_items(hints, count, grid.starts, cell + first_column, cell + last_column + 2)
        count = _note_items(hints, count, grid.pieces, first, end)
    return count


@helper
def _note_route(hints: NDArray[np.int64], count: int, scene: CompiledScene, car: Car, segments: int) -> int:
    """The next so many segments of the route, roughly."""
    graph, table, index = scene.graph, table_of(scene, car), car.place.segment
    count = _note_items(hints, count, scene.goals, car.goal, car.goal + 1)
    count = _note(hints, count, bundle_address(table), bundle_address(table) + _TABLE_HEADER)
    while segments > 0 and index >= 0 and count < len(hints) - 1:
        segment, change = graph.segments[index], table.entries[index].change
        beside = -1 if change == 0 or segments < 4 else segment.left if change < 0 else segment.right
        end = index + 2 if beside >= 0 else min(graph.lanes[segment.lane].last + 1, index + segments)
        count = _note_items(hints, count, graph.segments, index, end)
        count = _note_items(hints, count, table.entries, index, end)
        segments, index = segments - (end - index), beside
        if beside < 0 and segments > 0:
            chain = graph.lanes[segment.lane]
            count = _note_items(hints, count, graph.lanes, segment.lane, segment.lane + 1)
            count = _note_items(
                hints, count, graph.successors, chain.first_successor, chain.first_successor + 1
            )
            lane = lane_after(graph, table, chain)
            index = graph.lanes[lane].first if lane >= 0 else -1
    return count


@helper
def _prepare_step(batch: Batch, index: int, end: int) -> None:
    """Each stage reads only what the one before it fetched."""
    agents = batch.agents.shape[1]
    if index + 2 < end:
        for row in range((index + 2) * agents, (index + 2) * agents + batch.worlds[index + 2].agents):
            _recall(batch, row, _FOR_STEP)
        _fetch_traffic(batch, index + 2, False)
    if index + 1 < end:
        _fetch_traffic(batch, index + 1, True)
    _fetch_next_lanes(batch, index)


@inline
def _fetch_next_lanes(batch: Batch, index: int) -> None:
    world = batch.worlds[index]
    if world.traffic == 0 or (world.substeps == 1 and world.ticks % world.decide_every != 0):
        return
    scene = scene_of(batch, world)
    for car in batch.cars[index, : world.count]:
        if car.role == TRAFFIC:
            table = table_of(scene, car)
            lane = lane_after(scene.graph, table, scene.graph.lanes[car.place.lane])
            if lane >= 0:
                fetch_item(scene.lanes, lane)
                fetch_item(table.entries, scene.graph.lanes[lane].last)
                fetch_item(scene.graph.successors, scene.graph.lanes[lane].first_successor)


@helper
def _fetch_traffic(batch: Batch, index: int, second_stage: bool) -> None:
    world = batch.worlds[index]
    if world.traffic == 0:
        return
    scene, cars = scene_of(batch, world), batch.cars[index, : world.count]
    graph = scene.graph
    deciding = world.substeps > 1 or world.ticks % world.decide_every == 0
    if not second_stage:
        row = batch.cars.shape[1]
        count = batch.worlds[min(index + 1, len(batch.worlds) - 1)].count
        for address in range(item_address(cars, row), item_address(cars, row + count), CACHE_LINE):
            fetch(address)
    for car in cars:
        if car.role != TRAFFIC:
            continue
        if not second_stage:
            fetch_item(graph.segments, car.place.segment)
            if car.place.along > _NEAR_END:
                fetch_item(graph.segments, car.place.segment + 1)
            if deciding:
                fetch(bundle_address(table_of(scene, car)))
                fetch_item(scene.speeds, car.place.segment)
                fetch_item(graph.lanes, car.place.lane)
                fetch_item(scene.lanes, car.place.lane)
        elif deciding:
            entries = table_of(scene, car).entries
            fetch_item(entries, car.place.segment)
            chain = graph.lanes[car.place.lane]
            fetch_item(entries, chain.last)
            fetch_item(graph.successors, chain.first_successor)
            fetch_item(scene.zones, scene.lanes[car.place.lane].first_zone)


@helper
def _note_step(batch: Batch, index: int, number: int) -> None:
    scene, car = scene_of(batch, batch.worlds[index]), batch.cars[index, number]
    if not car.present:
        return
    hints = batch.hints[index * batch.agents.shape[1] + number, _FOR_STEP[0] : _FOR_STEP[1]]
    count = _note_route(hints, 0, scene, car, 2)
    count = _note_items(hints, count, scene.lanes, car.place.lane, car.place.lane + 1)
    count = _note_grid(hints, count, scene.curbs, car.x, car.y, 4.5)
    if abs(car.place.offset) > _ASTRAY:  # It may soon have to be located anew.
        grid = scene.graph.grid
        count = _note_grid(hints, count, grid, car.x, car.y, 3.0)
        first_column, last_column, first_row, last_row = cells_near(grid, car.x, car.y, 3.0)
        noted = car.place.segment
        for line in range(first_row, last_row + 1):
            first, end = row_span(grid, line, first_column, last_column)
            for piece in grid.pieces[first:end]:
                if abs(piece.index - noted) > 1:
                    noted = piece.index
                    count = _note_items(hints, count, scene.graph.segments, noted - 1, noted + 2)
