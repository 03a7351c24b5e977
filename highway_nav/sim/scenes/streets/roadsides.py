"""The sides of lanes on which no other lane lies, and the room there up to the curb."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, hot
from highway_nav.geometry.grid import LEVEL_GAP, Grid, cells_near, row_span
from highway_nav.geometry.rays import first_hit
from highway_nav.geometry.segments import clamp, norm
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.matching import local
from highway_nav.sim.scenes.streets.records import TOWN_SPEED

Points = NDArray[np.complex128]

_SIGHT = 5.0  # [m] from a point, in which lanes' middles are looked for
_WIDEST_VERGE, _USUAL_VERGE = 3.2, 2.4  # [m] With no curb that near, the road is taken to end so far out.


@helper
def lane_clearance(graph: Graph, x: float, y: float, z: float) -> tuple[float, int]:
    """How far a point is outside the nearest lane on its level, and that segment; or `_SIGHT` and -1."""
    grid, least, nearest = graph.grid, _SIGHT, -1
    first_column, last_column, first_row, last_row = cells_near(grid, x, y, _SIGHT)
    for row in range(first_row, last_row + 1):
        first, end = row_span(grid, row, first_column, last_column)
        for piece in grid.pieces[first:end]:
            segment = graph.segments[piece.index]
            along, across = local(segment, x, y)
            away = norm(along - clamp(along, 0.0, np.float64(segment.length)), across) - segment.half_width
            if away < least and abs(segment.z - z) < LEVEL_GAP:
                least, nearest = away, piece.index
    return least, nearest


@hot
def _clearances(graph: Graph, points: Points, z: Any, distances: Any, segments: Any) -> None:
    for row in range(len(points)):
        distances[row], segments[row] = lane_clearance(graph, points[row].real, points[row].imag, z[row])


def clearances(graph: Graph, points: Points, z: Any) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    distances, segments = np.empty(len(points)), np.empty(len(points), np.int64)
    _clearances(graph, np.ascontiguousarray(points), np.array(z, np.float64), distances, segments)
    return distances, segments


@hot
def _cast(grid: Grid, points: Points, z: Any, directions: Points, runs: Any, hits: Any) -> None:
    for row in range(len(points)):
        point, way = points[row], directions[row]
        runs[row], hits[row] = first_hit(
            grid, point.real, point.imag, z[row], way.real, way.imag, runs[row], hits[row]
        )


def cast_rays(
    grid: Grid, points: Points, z: Any, directions: Points, reach: Any
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """As `first_hit`, for each."""
    runs, hits = np.zeros(len(points)) + reach, np.full(len(points), -1)
    _cast(grid, points, np.array(z, np.float64), directions, runs, hits)
    return runs, hits


def points_on(segments: NDArray[Any], along: Any) -> tuple[Points, Points]:
    """And the segments' directions."""
    directions = segments["ux"].astype(np.float64) + 1j * segments["uy"]
    return segments["x"] + 1j * segments["y"].astype(np.float64) + along * directions, directions


class Roadsides(NamedTuple):
    """Of the streets, in the order of the sides and then of the segments."""

    segments: NDArray[np.int64]
    sides: NDArray[np.int64]  # -1 left, 1 right
    curbs: NDArray[np.float64]  # from the middle of the lane [m]


def find_roadsides(graph: Graph, curbs: Grid) -> Roadsides:
    is_street = ~graph.segments["connector"] & (graph.segments["speed_limit"] <= TOWN_SPEED)
    numbers, sides = np.tile(np.flatnonzero(is_street), 2), np.repeat([-1, 1], is_street.sum())
    segments = graph.segments[numbers]
    (middles, directions), half = points_on(segments, segments["length"] / 2), segments["half_width"]
    outwards = 1j * sides * directions
    is_free = clearances(graph, middles + outwards * (half + 1.0), segments["z"])[0] > 0.8
    runs, hits = cast_rays(curbs, middles, segments["z"], outwards, half + _WIDEST_VERGE)
    return Roadsides(numbers[is_free], sides[is_free], np.where(hits < 0, half + _USUAL_VERGE, runs)[is_free])
