"""The ways that pedestrians take: along pavements, over crossings, and straight across a street."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.records import zeros
from highway_nav.geometry.curves import spread
from highway_nav.geometry.grid import build_grid
from highway_nav.geometry.polyline import wrapped
from highway_nav.maps.road_map import RoadMap
from highway_nav.navigation.graph import Graph
from highway_nav.sim.scenes.streets.records import FOOTWAY, JAYWALK, MARKED_CROSSING, TOWN_SPEED, Leg
from highway_nav.sim.scenes.streets.roadsides import Points, Roadsides, cast_rays, clearances, points_on

Pairs = NDArray[np.int64]

_LONGEST_LEG = 8.0  # [m] of a footway
_KEEP_RIGHT = 0.475  # [m] Pedestrians who meet pass each other.
_CURB_GAP = 1.1  # [m] at least, from the curb to the middle of a footway
_LANE_GAP = 1.0  # [m] and from any lane
_JOIN, _CROSSING_JOIN = 3.0, 8.0  # [m] over which the end of a pavement, and of a crossing, joins a footway
_WIDEST_JAYWALK = 24.0  # [m]
_SIGNAL_REACH = 9.0  # [m] beside a crossing, in which a signalled lane starts or ends
_STRAIGHT = 0.6  # [rad]


class _Network(NamedTuple):
    points: Points
    z: NDArray[np.float64]
    pairs: Pairs


def build_legs(road_map: RoadMap, graph: Graph, roadsides: Roadsides) -> NDArray[Any]:
    """A map with no pavements gets footways beside its streets."""
    ways = _on_pavements(road_map, graph) if len(road_map.pavements) else _beside_streets(graph, roadsides)
    points, z, footways = ways
    footways = _clear(graph, points, z, footways)
    degrees = np.bincount(footways.ravel(), minlength=len(z))
    used, ends = np.flatnonzero(degrees), np.flatnonzero(degrees == 1)
    footways = np.vstack([footways, _clear(graph, points, z, _nearest(points, ends, ends, 2, _JOIN))])
    jaywalks = _jaywalks(graph, points, z, footways)
    curbs, heights, signalled = _crossing_ends(road_map, graph)
    crossings = len(points) + np.arange(len(curbs)).reshape(-1, 2)
    points, z = np.append(points, curbs), np.append(z, heights)
    ramps = _clear(graph, points, z, _nearest(points, crossings.ravel(), used, 2, _CROSSING_JOIN))
    footways = np.unique(np.sort(np.vstack([footways, ramps]), axis=1), axis=0)
    pairs = np.vstack([footways, crossings, jaywalks])
    kinds = np.repeat([FOOTWAY, MARKED_CROSSING, JAYWALK], [len(footways), len(crossings), len(jaywalks)])
    lanes = np.full(len(pairs), -1)
    lanes[kinds == MARKED_CROSSING] = signalled
    return _both_ways(_Network(points, z, pairs), kinds, lanes)


def _as_points(values: NDArray[np.float64]) -> Points:
    return values[:, 0] + 1j * values[:, 1]


def _as_rows(points: Points) -> NDArray[np.float64]:
    return np.stack([points.real, points.imag], axis=-1)


def _on_pavements(road_map: RoadMap, graph: Graph) -> _Network:
    strips = road_map.pavements
    starts, ends = _as_points(strips["start"]), _as_points(strips["end"])
    counts = np.ceil(np.abs(ends - starts) / _LONGEST_LEG).astype(np.int64)
    strip, step = spread(counts)
    shares = np.column_stack([step, step + 1]) / counts[strip, None]
    cuts = starts[strip, None] + shares * (ends - starts)[strip, None]
    _, first, pairs = np.unique(np.round(cuts, 2), return_index=True, return_inverse=True)
    points, strip = cuts.ravel()[first], strip[first // 2]
    z, normals = strips["height"][strip], 1j * (ends - starts)[strip] / np.abs(ends - starts)[strip]
    # On a narrow pavement, both streams keep further from the road.
    outwards = np.sign(clearances(graph, points + normals, z)[0] - clearances(graph, points - normals, z)[0])
    shifts = outwards * np.maximum(_CURB_GAP - strips["width"][strip] / 2 - 0.15, 0.0)
    return _Network(points + normals * shifts, z, pairs.reshape(-1, 2))


def _beside_streets(graph: Graph, roadsides: Roadsides) -> _Network:
    segments = graph.segments[roadsides.segments]
    middles, directions = points_on(segments, segments["length"] / 2)
    offsets = roadsides.sides * (np.maximum(roadsides.curbs, segments["half_width"]) + _CURB_GAP + 0.2)
    follows = (np.diff(roadsides.segments) == 1) & (np.diff(roadsides.sides) == 0) & ~segments["last"][:-1]
    first = np.flatnonzero(follows)
    return _Network(middles + 1j * directions * offsets, segments["z"], np.column_stack([first, first + 1]))


def _clear(graph: Graph, points: Points, z: NDArray[Any], pairs: Pairs) -> Pairs:
    """Those that keep off the lanes."""
    pairs = pairs[np.abs(np.diff(points[pairs], axis=1))[:, 0] > 1e-3]
    samples = points[pairs[:, :1]] + np.diff(points[pairs], axis=1) * np.linspace(0, 1, 4)
    gaps = clearances(graph, samples.ravel(), z[pairs[:, 0]].repeat(4))[0].reshape(-1, 4)
    return pairs[(gaps.min(axis=1) > _LANE_GAP) & (np.abs(np.diff(z[pairs], axis=1))[:, 0] < 1.0)]


def _nearest(points: Points, sources: NDArray[Any], targets: NDArray[Any], count: int, reach: float) -> Pairs:
    from scipy.spatial import KDTree

    if len(sources) == 0 or len(targets) == 0:
        return np.zeros((0, 2), np.int64)
    found: Any = KDTree(_as_rows(points[targets])).query(
        _as_rows(points[sources]), count, distance_upper_bound=reach
    )[1]
    rows, columns = np.nonzero(found < len(targets))
    return np.column_stack([sources[rows], targets[found[rows, columns]]])


def _jaywalks(graph: Graph, points: Points, z: NDArray[Any], footways: Pairs) -> Pairs:
    """From every third point of a footway to the footway opposite, over a street and clear of junctions."""
    starts, along = footways[::3, 0].repeat(2), np.diff(points[footways[::3]], axis=1)[:, 0]
    across = (along / np.abs(along))[:, None] * np.array([1j, -1j])
    grid = build_grid(_as_rows(points[footways]), 16.0, z[footways[:, 0]])
    runs, hits = cast_rays(grid, points[starts] + across.ravel(), z[starts], across.ravel(), _WIDEST_JAYWALK)
    ends, aims = footways[hits[hits >= 0]], (points[starts] + across.ravel() * (runs + 1))[hits >= 0]
    nearer = np.abs(points[ends] - aims[:, None]).argmin(axis=1)
    pairs = np.column_stack([starts[hits >= 0], ends[np.arange(len(ends)), nearer]])
    samples = points[pairs[:, :1]] + np.diff(points[pairs], axis=1) * np.linspace(0.1, 0.9, 7)
    gaps, under = (
        each.reshape(-1, 7) for each in clearances(graph, samples.ravel(), z[pairs[:, 0]].repeat(7))
    )
    lanes = graph.segments[under]
    is_barred = (gaps < 1.0) & (lanes["connector"] | (lanes["speed_limit"] > TOWN_SPEED))
    return pairs[(gaps < 0.0).any(axis=1) & ~is_barred.any(axis=1)]


def _crossing_ends(road_map: RoadMap, graph: Graph) -> tuple[Points, NDArray[Any], NDArray[Any]]:
    """Where pedestrians wait, two points for each crossing; their heights; and each `Leg.signalled`."""
    strips = road_map.crossings
    ends = np.column_stack([_as_points(strips["start"]), _as_points(strips["end"])])
    z = strips["height"].repeat(2)
    along = np.diff(ends, axis=1) / np.abs(np.diff(ends, axis=1))
    outwards = (along * np.array([-1, 1])).ravel()
    places = ends.ravel() + outwards * _CURB_GAP
    for _ in range(3):  # A crossing may be drawn short of the curb.
        places = places + outwards * 0.5 * (clearances(graph, places, z)[0] < _LANE_GAP)
    kept = (clearances(graph, places, z)[0] >= _LANE_GAP).reshape(-1, 2).all(axis=1)
    return places[kept.repeat(2)], z[kept.repeat(2)], _signalled_lanes(graph, ends[kept])


def _signalled_lanes(graph: Graph, crossings: Points) -> NDArray[np.int64]:
    """For each crossing, the straightest signalled lane that starts or ends across it, or -1."""
    from scipy.spatial import KDTree

    lanes, chosen = np.flatnonzero(graph.lanes["signal"] >= 0), np.full(len(crossings), -1)
    if len(lanes) == 0 or len(crossings) == 0:
        return chosen
    firsts, lasts = graph.segments[graph.lanes["first"][lanes]], graph.segments[graph.lanes["last"][lanes]]
    turns = np.abs(wrapped(lasts["heading"] - firsts["heading"]))
    (starts, entering), (ends, leaving) = points_on(firsts, 0.0), points_on(lasts, lasts["length"])
    through = np.flatnonzero((turns < _STRAIGHT) & graph.lanes["connector"][lanes])
    tips, ways = np.append(starts, ends[through]), np.append(entering, leaving[through])
    owners, middles, spans = (
        np.append(np.arange(len(lanes)), through),
        crossings.mean(axis=1),
        np.diff(crossings)[:, 0],
    )
    near = KDTree(_as_rows(tips)).query_ball_point(_as_rows(middles), np.abs(spans) / 2 + _SIGNAL_REACH)
    crossing, tip = spread(np.array([len(each) for each in near]))[0], np.concatenate(near).astype(np.int64)
    along = spans[crossing] / np.abs(spans[crossing])
    place = (tips[tip] - middles[crossing]) / along
    is_across = (np.abs(place.real) < np.abs(spans[crossing]) / 2) & (np.abs(place.imag) < _SIGNAL_REACH)
    is_across &= np.abs((ways[tip] / along).imag) > 0.8
    order = np.argsort(-turns[owners[tip[is_across]]])
    chosen[crossing[is_across][order]] = lanes[owners[tip[is_across]][order]]  # The last write stays.
    return chosen


def _both_ways(network: _Network, kinds: NDArray[Any], signalled: NDArray[Any]) -> NDArray[Any]:
    points, z, pairs = network
    directed = np.vstack([pairs, pairs[:, ::-1]])
    order = np.argsort(directed[:, 0], kind="stable")
    origins, targets = directed[order].T
    legs, ways = zeros(Leg, len(order)), points[targets] - points[origins]
    legs["length"], legs["z"] = np.abs(ways), z[targets]
    ways /= np.abs(ways)
    ends = points[targets] + 1j * ways * _KEEP_RIGHT
    legs["x"], legs["y"], legs["ux"], legs["uy"] = ends.real, ends.imag, ways.real, ways.imag
    legs["back"] = np.argsort(order)[(order + len(pairs)) % max(len(order), 1)]
    legs["first_next"], legs["end_next"] = (
        np.searchsorted(origins, targets, side) for side in ("left", "right")
    )
    legs["kind"], legs["signalled"] = np.tile(kinds, 2)[order], np.tile(signalled, 2)[order]
    return legs
