"""highway-env's `OccupancyGrid`, compiled."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from highway_nav import checks
from highway_nav.compiler.bundle import Bundle, nested, number
from highway_nav.compiler.jit import helper, inline, kernel
from highway_nav.compiler.memory import fetch_item, fetch_range
from highway_nav.geometry.boxes import in_frame
from highway_nav.geometry.grid import cells_near, row_span
from highway_nav.geometry.segments import clamp, norm
from highway_nav.navigation.segments import as_int
from highway_nav.sim.batch import Batch, scene_of, seat
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.sensors.base import Rows, Sensor, by_slot, fetch_cells, ranks_within
from highway_nav.sim.sensors.features import (
    FEATURES,
    SPEED_RANGES,
    Columns,
    Description,
    build_columns,
    checked_features,
    checked_ranges,
    describe,
    make_relative,
    scaled,
)
from highway_nav.sim.sensors.levels import on_level
from highway_nav.sim.sensors.network import (
    Network,
    Networks,
    coordinates,
    is_object,
    network_of,
    position,
)
from highway_nav.sim.state import ABSENT, Car

_LAYERS, _FEATURE_COUNT = (*FEATURES, "on_road"), len(FEATURES)
_MAX_CELLS = 10_000_000
_BULGE = 1.0  # [m] by which a lane may leave its segments
_LANE_SIGHT = 100.0  # [m] along each lane, both ways from the point that is nearest to the car

Cells = NDArray[Any]
"""(layers, x, y)"""
_Scratch = tuple[Description, NDArray[np.int32], Rows]  # a car's features, each cell's car, and lanes nearby


class _Layout(Bundle):
    columns = nested(Columns)
    left = number(float)  # the least x and y [m]
    top = number(float)
    step_x = number(float)  # [m]
    step_y = number(float)
    reach = number(float)  # to the furthest corner [m]
    aligned = number(bool)
    as_image = number(bool)


class OccupancyGrid(Sensor):
    def __init__(
        self,
        features: Sequence[str] | None = None,
        grid_size: Sequence[Sequence[float]] | None = None,
        grid_step: Sequence[float] | None = None,
        features_range: Mapping[str, Sequence[float]] | None = None,
        absolute: bool = False,
        align_to_vehicle_axes: bool = False,
        clip: bool = True,
        as_image: bool = False,
    ) -> None:
        names = ("presence", "vx", "vy", "on_road") if features is None else features
        size = [[-27.5, 27.5]] * 2 if grid_size is None else grid_size
        self.features = checked_features(names, _LAYERS)
        self.grid_size = checks.finite_array("grid_size", size, (2, 2))
        self.grid_step = checks.finite_array("grid_step", (5, 5) if grid_step is None else grid_step, (2,))
        self.features_range = checked_ranges(features_range, _LAYERS) or dict(SPEED_RANGES)
        self.absolute, self.clip = checks.flag("absolute", absolute), checks.flag("clip", clip)
        self.align_to_vehicle_axes = checks.flag("align_to_vehicle_axes", align_to_vehicle_axes)
        self.as_image = checks.flag("as_image", as_image)
        if absolute:
            raise ValueError("an OccupancyGrid is always around the car: absolute must be False")
        (low, high), steps = self.grid_size.T, self.grid_step
        if not ((steps >= 1e-3) & (high - low >= steps)).all() or np.prod((high - low) / steps) > _MAX_CELLS:
            raise ValueError(f"grid_size {size} in grid_step {steps} must make 1 to {_MAX_CELLS:,} cells")
        self.layout = _Layout(
            columns=build_columns(self.features, self.features_range, clip or as_image),
            left=low[0],
            top=low[1],
            step_x=steps[0],
            step_y=steps[1],
            reach=np.hypot(*np.abs(self.grid_size).max(axis=1)) + 1e-3,
            aligned=align_to_vehicle_axes,
            as_image=as_image,
        )
        shape = len(self.features), *np.floor((high - low) / steps).astype(int).tolist()
        self.space = spaces.Box(0, 255, shape, np.uint8) if as_image else spaces.Box(-np.inf, np.inf, shape)

    def read(self, batch: Batch, rows: Rows, places: Rows, out: Cells) -> None:
        _read(batch, self.layout, by_slot(batch, Networks, network_of), rows, places, out)


@kernel
def _read(batch: Batch, layout: _Layout, networks: Networks, rows: Rows, places: Rows, out: Cells) -> None:
    lanes = 0
    for row in rows:
        lanes = max(lanes, len(networks.by_slot[batch.worlds[seat(batch, row)[0]].slot].lanes))
    owners = np.empty((out.shape[2], out.shape[3]), np.int32)
    scratch = np.zeros(_FEATURE_COUNT), owners, np.zeros(2 * lanes, np.int64)
    for item in range(len(rows)):
        cells = out[places[item]]
        cells.fill(0)
        owners.fill(batch.cars.shape[1])
        _read_row(batch, layout, networks, rows[item], cells, scratch)


@helper
def _read_row(
    batch: Batch, layout: _Layout, networks: Networks, row: int, cells: Cells, scratch: _Scratch
) -> None:
    (index, me), (values, owners, near), columns = seat(batch, row), scratch, layout.columns
    world = batch.worlds[index]
    scene, network = scene_of(batch, world), networks.by_slot[world.slot]
    cars, order = batch.cars[index, : world.count], batch.order[index]
    car = cars[me]
    if car.role == ABSENT:
        return
    fetch_cells(scene.graph.grid, car.x, car.y, layout.reach)
    first, end = ranks_within(cars, order, car, layout.reach)
    for slot in order[first:end]:
        other = cars[slot]
        i, j, outside = _cell(layout, car, other.x, other.y, cells)
        # highway-env leaves out `road.objects`, and gives a shared cell to the first car in its list.
        if outside >= 0.0 or is_object(network, other) or slot > owners[i, j]:
            continue
        if not on_level(
            network.slopes[car.place.segment], other.z - car.z, norm(other.x - car.x, other.y - car.y)
        ):
            continue
        owners[i, j] = slot
        describe(columns, network, scene, other, True, values)
        make_relative(car, values)
        for layer in range(len(cells)):
            if columns.features[layer] >= 0:
                value = scaled(columns, layer, values)
                value = clamp(value, -1.0, 1.0) if columns.clip else value
                cells[layer, i, j] = math.floor((value + 1) / 2 * 255) if layout.as_image else value
    for layer in range(len(cells)):
        if columns.features[layer] < 0:
            _mark_lanes(layout, scene, network, car, cells, layer, near)


@inline
def _cell(layout: _Layout, car: Car, x: float, y: float, cells: Cells) -> tuple[int, int, float]:
    """A point's cell, and -1. Or, for one outside the grid, by how many metres at least."""
    x, y = in_frame(car, x - car.x, y - car.y) if layout.aligned else (x - car.x, y - car.y)
    i, j = (x - layout.left) / layout.step_x, (y - layout.top) / layout.step_y
    if 0.0 <= i < cells.shape[1] and 0.0 <= j < cells.shape[2]:
        return int(i), int(j), -1.0
    return 0, 0, max(max(-i, i - cells.shape[1]) * layout.step_x, max(-j, j - cells.shape[2]) * layout.step_y)


@inline
def _mark_lanes(
    layout: _Layout,
    scene: CompiledScene,
    network: Network,
    car: Car,
    cells: Cells,
    layer: int,
    near: Rows,
) -> None:
    count = (
        len(network.lanes) if network.is_original else _list_lanes(layout, scene, network, car, cells, near)
    )
    for place in range(count):
        _mark_lane(layout, network, scene, place if network.is_original else near[place], car, cells, layer)


@inline
def _list_lanes(
    layout: _Layout, scene: CompiledScene, network: Network, car: Car, cells: Cells, near: Rows
) -> int:
    """Those on the car's level that may cross the grid. Returns how many."""
    grid, (x, y, reach) = scene.graph.grid, _bounds(layout, car, cells)
    first_column, last_column, first_row, last_row = cells_near(grid, x, y, reach)
    count, slope = 0, network.slopes[car.place.segment]
    for row in range(first_row, last_row + 1):
        first, end = row_span(grid, row, first_column, last_column)
        fetch_range(grid.pieces, first, end)
    for row in range(first_row, last_row + 1):
        first, end = row_span(grid, row, first_column, last_column)
        for piece in grid.pieces[first:end]:
            lane = as_int(network.lane_of_segment[piece.index])
            distance = norm(grid.left + piece.x - car.x, grid.top + piece.y - car.y)
            # The second half of `near` says where in the first each lane is, or holds anything.
            place = near[len(near) // 2 + lane]
            if not (place < count and near[place] == lane) and on_level(slope, piece.z - car.z, distance):
                near[count], near[len(near) // 2 + lane], count = lane, count, count + 1
                fetch_item(scene.lane_starts, lane)
                fetch_item(network.lanes, lane)
    for lane in near[:count]:
        fetch_range(network.paths, 3 * scene.lane_starts[lane], 3 * scene.lane_starts[lane + 1])
    return count


@inline
def _bounds(layout: _Layout, car: Car, cells: Cells) -> tuple[float, float, float]:
    """The centre and half side of an upright square that holds the grid."""
    half_x, half_y = cells.shape[1] * layout.step_x / 2, cells.shape[2] * layout.step_y / 2
    x, y = layout.left + half_x, layout.top + half_y
    hx, hy = (car.hx, car.hy) if layout.aligned else (1.0, 0.0)
    reach = max(abs(hx) * half_x + abs(hy) * half_y, abs(hy) * half_x + abs(hx) * half_y)
    return car.x + x * hx - y * hy, car.y + x * hy + y * hx, reach + _BULGE


@helper
def _mark_lane(
    layout: _Layout, network: Network, scene: CompiledScene, lane: int, car: Car, cells: Cells, layer: int
) -> None:
    """The cells of points along the centreline, a step apart. Those beyond an end stand at that end."""
    start, step = (
        coordinates(network, scene, lane, car.x, car.y)[0] - _LANE_SIGHT,
        min(layout.step_x, layout.step_y),
    )
    count, step = math.ceil(2 * _LANE_SIGHT / step), (start + step) - start  # rounded as in `np.arange`
    stride, length = step, network.lanes[lane].length  # how far a point can be from the one before
    if network.is_original:  # A sine has the stations of its axis.
        stride *= 1.0 + abs(scene.stock.lanes[lane].amplitude * scene.stock.lanes[lane].pulsation)
    point = min(max(math.floor(-start / step), 0), count - 1)
    while point < count:
        station = start + point * step
        x, y = position(network, scene, lane, clamp(station, 0.0, length))
        i, j, outside = _cell(layout, car, x, y, cells)
        if outside < 0.0:
            cells[layer, i, j] = 255 if layout.as_image else 1
        if station >= length:
            break
        point += max(int(outside / stride), 1)
