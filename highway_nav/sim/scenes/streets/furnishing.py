"""Builds a map's `Streets`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.records import zeros
from highway_nav.geometry.curves import spread
from highway_nav.geometry.grid import Grid, build_grid
from highway_nav.maps.road_map import RoadMap
from highway_nav.navigation.graph import Graph
from highway_nav.sim.scenes.streets.fixed_routes import fixed_routes, main_roads
from highway_nav.sim.scenes.streets.footways import build_legs
from highway_nav.sim.scenes.streets.records import (
    FOOTWAY,
    MARKED_CROSSING,
    SITE_SCALE,
    TOWN_SPEED,
    ParkingPlace,
    Streets,
)
from highway_nav.sim.scenes.streets.roadsides import (
    Points,
    Roadsides,
    cast_rays,
    clearances,
    find_roadsides,
    points_on,
)

_CELL = 32.0  # [m]
_TOWN_PACE, _FAST_PACE = 0.6, 0.85  # traffic's mean speed, as a share of the limit
_WALKER_SPACING = 16.0  # [m] of footway for each site, and each way
_PLACE_LENGTH, _AFTER_JUNCTION, _BEFORE_JUNCTION = 6.3, 9.0, 11.0  # [m]
_STICKING_OUT_FROM = 22.0  # [m] after a junction
_BAY = 1.9  # [m] beside the lane
_NARROW_CAR = 1.7  # [m]
_CURBSIDE_SHARE = 1 / 6  # of the places with no bay, at which a car may park anyway
_LEEWAY, _BUS_LEEWAY = 2.45, 2.85  # [m] of a lane that a parked car leaves free
_GENTLE_RADIUS = 40.0  # [m] In a tighter bend, the ends of passing cars swing too far out.
_SWING = 16.0  # [m2] Times a bend's curvature, it is how far a van's nose swings out.
_RIDING_GAP = 0.45  # [m] from the lane's edge to a cyclist's middle
_RIDERS_RUN = 20.0  # [m] before a stop line, cyclists take the lane


def furnish(road_map: RoadMap, fields: Mapping[str, Any], room: NDArray[np.bool_]) -> dict[str, Any]:
    """What changes in the `fields` of a `CompiledScene`."""
    graph, rules, side = fields["graph"], fields["lanes"], -1 if road_map.left_hand else 1
    segments, roadsides = graph.segments, find_roadsides(graph, fields["curbs"])
    legs = build_legs(road_map, graph, roadsides)
    lane = segments["lane"]
    left = (
        np.minimum(rules["next_line"], graph.lanes["length"])[lane] - segments["station"] - segments["length"]
    )
    is_open = room & (np.abs(segments["turn"]) * _GENTLE_RADIUS < segments["length"])
    is_open &= rules["exit_side"][lane] == 0
    places, centres = _parking_places(graph, rules, roadsides, is_open & (left > _BEFORE_JUNCTION), side)
    kept = _clear_of_walks(graph, legs, places, centres)
    places, centres = places[kept], centres[kept]
    bays, riding_offsets = np.full(len(segments), -1), np.zeros(len(segments))
    bays[places["segment"][places["is_bay"]]] = np.flatnonzero(places["is_bay"])
    at_curb = roadsides.segments[roadsides.sides == side]
    at_curb = at_curb[(is_open & (left > _RIDERS_RUN))[at_curb]]
    riding_offsets[at_curb] = side * np.maximum(segments["half_width"][at_curb] - _RIDING_GAP, 0.0)
    streets = Streets(
        is_furnished=True,
        curb_side=side,
        driver_sites=_driver_sites(graph, fields["spawns"]),
        walker_sites=_walker_sites(legs),
        parking_sites=_sites(centres, np.arange(len(places))),
        legs=legs,
        places=places,
        bays=bays,
        riding_offsets=riding_offsets,
    )
    return {"streets": streets, "detours": [*fields["detours"], *fixed_routes(graph, rules, room)]}


def _sites(points: Points, numbers: NDArray[Any], velocities: Any = 0.0) -> Grid:
    ends = np.column_stack([points, points + velocities * SITE_SCALE])
    grid = build_grid(np.stack([ends.real, ends.imag], axis=-1), _CELL)
    is_first = np.zeros(len(grid.pieces), np.bool_)
    is_first[np.unique(grid.pieces["index"], return_index=True)[1]] = True
    grid.pieces["x"][~is_first] = np.inf  # One on the edge of a cell is listed twice.
    grid.pieces["index"] = numbers[grid.pieces["index"]]
    return grid


def _driver_sites(graph: Graph, spawns: NDArray[Any]) -> Grid:
    segments = graph.segments[spawns]
    (middles, directions), limits = points_on(segments, segments["length"] / 2), segments["speed_limit"]
    return _sites(
        middles, spawns, directions * limits * np.where(limits > TOWN_SPEED, _FAST_PACE, _TOWN_PACE)
    )


def _leg_ends(legs: NDArray[Any]) -> tuple[Points, Points]:
    ends, directions = legs["x"] + 1j * legs["y"].astype(np.float64), legs["ux"] + 1j * legs["uy"]
    return ends - directions * legs["length"], ends


def _walker_sites(legs: NDArray[Any]) -> Grid:
    """Pedestrians start on footways, and at the curbs of crossings."""
    share = np.where(
        legs["kind"] == FOOTWAY, legs["length"] / _WALKER_SPACING, legs["kind"] == MARKED_CROSSING
    )
    chosen = np.flatnonzero(np.random.default_rng(0).random(len(legs)) < share)
    starts = _leg_ends(legs[chosen])[0]
    return _sites(starts, chosen, legs["ux"][chosen] + 1j * legs["uy"][chosen])


def _parking_places(
    graph: Graph, rules: NDArray[Any], roadsides: Roadsides, is_open: NDArray[np.bool_], curb_side: int
) -> tuple[NDArray[Any], Points]:
    """And where the middles of their cars would be."""
    from scipy.ndimage import maximum_filter1d

    sides = graph.segments[roadsides.segments]
    first, end = (np.ceil((sides["station"] + extra) / _PLACE_LENGTH) for extra in (0.0, sides["length"]))
    side, step = spread((end - first).astype(np.int64) * is_open[roadsides.segments])
    segments, places = sides[side], zeros(ParkingPlace, len(side))
    stations, half = (first[side] + step) * _PLACE_LENGTH, segments["half_width"]
    places["segment"], places["along"] = roadsides.segments[side], stations - segments["station"]
    places["side"], places["curb"] = roadsides.sides[side], roadsides.curbs[side]
    # A bay may narrow within the length of a car.
    for neighbour in (np.maximum(side - 1, 0), np.minimum(side + 1, len(sides) - 1)):
        is_next = np.abs(roadsides.segments[neighbour] - roadsides.segments[side]) == 1
        places["curb"] = np.where(
            is_next, np.minimum(places["curb"], roadsides.curbs[neighbour]), places["curb"]
        )
    places["is_bay"] = places["curb"] - half >= _BAY
    leeway = np.where(main_roads(graph, rules)[segments["lane"]], _BUS_LEEWAY, _LEEWAY)
    places["nearest"] = np.where(places["side"] == curb_side, np.maximum(leeway - half, 0.5), np.inf)
    curvatures = maximum_filter1d(np.abs(graph.segments["turn"]) / graph.segments["length"], 5)
    places["nearest"][stations < _STICKING_OUT_FROM] = np.inf
    places["nearest"] += _SWING * curvatures[places["segment"]]
    squeezes = (places["nearest"] + _NARROW_CAR < places["curb"]) & (places["nearest"] < half)
    squeezes &= np.random.default_rng(0).random(len(side)) < _CURBSIDE_SHARE
    middles, directions = points_on(segments, places["along"])
    centres = middles + 1j * directions * places["side"] * (half + _BAY / 2 + 0.2)
    ends = (centres[:, None] + directions[:, None] * np.array([-0.5, 0.5]) * _PLACE_LENGTH).ravel()
    is_clear = clearances(graph, ends, segments["z"].repeat(2))[0].reshape(-1, 2).min(axis=1) > _BAY / 2
    kept = (places["is_bay"] | squeezes) & is_clear & (stations > _AFTER_JUNCTION)
    return places[kept], centres[kept]


def _clear_of_walks(
    graph: Graph, legs: NDArray[Any], places: NDArray[Any], centres: Points
) -> NDArray[np.bool_]:
    """The places that lie on no crossing."""
    ends = np.column_stack(_leg_ends(legs[legs["kind"] == MARKED_CROSSING]))
    crossings = build_grid(np.stack([ends.real, ends.imag], axis=-1), _CELL)
    directions = points_on(graph.segments[places["segment"]], 0.0)[1]
    rears = centres - directions * _PLACE_LENGTH
    return cast_rays(crossings, rears, np.zeros(len(rears)), directions, 2 * _PLACE_LENGTH)[1] < 0
