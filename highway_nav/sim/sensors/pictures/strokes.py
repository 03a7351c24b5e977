"""All that pictures show of a map, as short boxes in a grid."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from highway_nav.compiler.bundle import Bundle, array, bundles, nested, number, records
from highway_nav.compiler.jit import inline
from highway_nav.compiler.memory import fetch_range
from highway_nav.compiler.records import Float32, Int32, Record, zeros
from highway_nav.geometry.curves import spread
from highway_nav.geometry.grid import Grid, build_grid, cell_range, row_span
from highway_nav.maps.road_map import Line, RoadMap
from highway_nav.navigation.graph import Graph
from highway_nav.sim.scenes.signals import FLASHING_RED, GREEN, OFF, PROTECTED, YELLOW
from highway_nav.sim.sensors.levels import level_slopes

# What a stroke is a piece of. A `GUARD` is a lane's stop line, or its first metres, under a signal or sign.
PARKING_LANE, PAVEMENT, CROSSING, BROKEN_LINE, SOLID_LINE, CURB, LANE, GUARD = range(8)
LINE_WIDTH = 0.3
"""[m]"""
NO_LIGHT, GO, CAUTION, STOP = range(4)

_CELL, _LONGEST = 8.0, 10.0  # [m]
_TOLERANCE = 0.1  # [m] by which a stroke may leave the line that it stands for
_GUARDED_LENGTH, _GUARD_WIDTH = 8.0, 1.0  # [m]

Pieces = NDArray[np.float64]
"""(n, 2, 2) starts and ends."""
View = tuple[float, float, float, float, float, float]
"""A box on the map: its centre, its unit axis, its half length and its half width."""
Parts = list[NDArray[np.void]]
"""Arrays of strokes."""


class Stroke(Record):
    x: Float32  # its centre [m]
    y: Float32
    z: Float32
    ux: Float32  # its unit axis
    uy: Float32
    half_length: Float32
    half_width: Float32
    kind: Int32
    source: Int32  # in the graph: a `LANE`'s segment, a `GUARD`'s lane


class Layer(Bundle):
    grid = nested(Grid)  # of the strokes' centres
    strokes = records(Stroke)  # one for each of its pieces
    margin = number(float)  # the furthest that one reaches from its centre [m]


class Drawing(Bundle):
    ground = nested(Layer)  # lanes
    paint = nested(Layer)  # lines and strips
    guards = nested(Layer)
    slopes = array(np.float32)  # see `level_slopes`


class Drawings(Bundle):
    by_slot = bundles(Drawing)


def build_drawing(graph: Graph, ground: Parts, paint: Parts, guards: Parts) -> Drawing:
    return Drawing(
        ground=_layer(ground), paint=_layer(paint), guards=_layer(guards), slopes=level_slopes(graph)
    )


def _layer(parts: Parts) -> Layer:
    joined = np.concatenate([zeros(Stroke, 0), *parts])
    centres = np.column_stack([joined["x"], joined["y"]])
    grid = build_grid(np.stack([centres, centres], axis=1), _CELL)
    return Layer(
        grid=grid,
        strokes=joined.take(grid.pieces["index"]),
        margin=float(np.hypot(joined["half_length"], joined["half_width"]).max(initial=0)),
    )


def strokes(
    kind: ArrayLike,
    pieces: Pieces,
    widths: ArrayLike,
    heights: ArrayLike = 0.0,
    sources: ArrayLike = -1,
    longest: float = _LONGEST,
) -> NDArray[np.void]:
    """A long piece makes several."""
    steps = pieces[:, 1] - pieces[:, 0]
    lengths = np.hypot(*steps.T)
    counts = np.ceil(lengths / longest).astype(np.int64)
    piece, rank = spread(counts)
    made = zeros(Stroke, len(piece))
    made["x"], made["y"] = (pieces[piece, 0] + steps[piece] * ((rank + 0.5) / counts[piece])[:, None]).T
    made["ux"], made["uy"] = steps[piece].T / lengths[piece]
    made["half_length"] = lengths[piece] / counts[piece] / 2
    for name, values in (("kind", kind), ("half_width", widths), ("z", heights), ("source", sources)):
        made[name] = np.broadcast_to(values, len(pieces))[piece]
    made["half_width"] /= 2
    return made


def lane_strokes(graph: Graph) -> NDArray[np.void]:
    segments = graph.segments
    pieces = np.stack([graph.starts, graph.ends], axis=1)
    made = strokes(LANE, pieces, 2 * segments["half_width"], segments["z"], np.arange(len(segments)))
    # The outside of a bend is longer than its centreline.
    made["half_length"] += made["half_width"] * np.abs(segments["turn"][made["source"]]) / 2
    return made


def strip_strokes(kind: int, strips: NDArray[np.void]) -> NDArray[np.void]:
    return strokes(
        kind, np.stack([strips["start"], strips["end"]], axis=1), strips["width"], strips["height"]
    )


def line_strokes(road_map: RoadMap, longest: float = _LONGEST) -> NDArray[np.void]:
    """Painted lines and curbs. Sources draw them in pieces of anything from centimetres to kilometres."""
    import shapely

    pieces = np.concatenate([road_map.lines, road_map.curbs])
    heights = np.append(road_map.line_heights, road_map.curb_heights)
    painted = np.where(road_map.line_kinds == Line.BROKEN, BROKEN_LINE, SOLID_LINE)
    kinds = np.append(painted, np.full(len(road_map.curbs), CURB))
    if len(pieces) == 0:
        return zeros(Stroke, 0)
    goes_on = (pieces[1:, 0] == pieces[:-1, 1]).all(axis=1) & (np.diff(kinds) == 0)
    opens = np.append(True, ~goes_on | (np.diff(np.round(heights)) != 0))
    chain = np.repeat(np.cumsum(opens) - 1, 1 + opens)
    chains = shapely.linestrings(pieces[np.column_stack([opens, np.ones_like(opens)])], indices=chain)
    points, chain = shapely.get_coordinates(
        shapely.simplify(chains, _TOLERANCE, preserve_topology=False), return_index=True
    )
    joined = np.flatnonzero(chain[1:] == chain[:-1])
    first = np.flatnonzero(opens)[chain[joined]]
    return strokes(
        kinds[first], points[joined[:, None] + (0, 1)], LINE_WIDTH, np.round(heights[first]), longest=longest
    )


def guard_strokes(road_map: RoadMap, graph: Graph) -> NDArray[np.void]:
    """Lanes that share a stop line may have different lights, which their first metres tell apart."""
    segments, chains = graph.segments, graph.lanes
    is_guarded = (chains["signal"] >= 0) | (chains["sign"] > 0)
    starting = np.flatnonzero(is_guarded[segments["lane"]] & (segments["station"] < _GUARDED_LENGTH))
    lanes = np.flatnonzero(is_guarded)
    before = np.full(len(segments), -1)
    before[graph.longitudinal[:, 1]] = graph.longitudinal[:, 0]
    at, back = chains["first"][lanes], road_map.lane_table["stop_line"][graph.map_lanes[lanes]]
    while (going := (back > 0) & (before[at] >= 0)).any():
        at = np.where(going, before[at], at)
        back = back - going * np.maximum(segments["length"][at], 0.1)
    axes = np.column_stack([segments["ux"][at], segments["uy"][at]])
    middles = graph.starts[at] - axes * back[:, None]
    across = axes[:, ::-1] * (-1, 1) * segments["half_width"][at, None]
    lines = np.stack([middles - across, middles + across], axis=1)
    pieces = np.concatenate([np.stack([graph.starts, graph.ends], axis=1)[starting], lines])
    heights, sources = segments["z"][np.append(starting, at)], np.append(segments["lane"][starting], lanes)
    return strokes(GUARD, pieces, _GUARD_WIDTH, heights, sources)


@inline
def colour_of(light: int) -> int:
    """A flashing red light is a stop sign, and so none."""
    if light in (OFF, FLASHING_RED):
        return NO_LIGHT
    return GO if light in (GREEN, PROTECTED) else CAUTION if light == YELLOW else STOP


@inline
def rows_in_view(layer: Layer, view: View) -> range:
    """Those of the layer's grid. It asks memory for their strokes."""
    _, y, hx, hy, half_length, half_width = view
    reach, grid = abs(hy) * half_length + abs(hx) * half_width + layer.margin, layer.grid
    first, last = cell_range(y - grid.top - reach, y - grid.top + reach, grid.cell, grid.rows)
    for row in range(first, last + 1):
        span = in_view(layer, view, row)
        fetch_range(layer.strokes, span.start, span.stop)
    return range(first, last + 1)


@inline
def in_view(layer: Layer, view: View, row: int) -> slice:
    """Of `layer.strokes`: all in this row of its grid that may reach into the view."""
    (x, y, hx, hy, half_length, half_width), grid = view, layer.grid
    dy, low, high = grid.top + (row + 0.5) * grid.cell - y, -math.inf, math.inf
    for ux, uy, half in ((hx, hy, half_length), (-hy, hx, half_width)):
        if abs(ux) > 1e-6:
            middle, room = -dy * uy / ux, (half + layer.margin + abs(uy) * grid.cell / 2) / abs(ux)
            low, high = max(low, middle - room), min(high, middle + room)
    first_column, last_column = cell_range(x - grid.left + low, x - grid.left + high, grid.cell, grid.columns)
    first, end = row_span(grid, row, first_column, last_column)
    return slice(first, end)
