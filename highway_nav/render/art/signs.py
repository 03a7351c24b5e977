"""Stop and yield signs beside the road, and their marks across it. Glyphs have x forwards, y to the right."""

import numpy as np

from highway_nav.geometry.curves import Curves, Floats, Indices, Points
from highway_nav.maps.road_map import Light, RoadMap, Sign
from highway_nav.render.art import palette
from highway_nav.render.art.shapes import Shapes, boxes, joined, polylines
from highway_nav.render.art.stop_lines import StopLines

_TRIANGLE = -np.exp(2j * np.pi / 3 * np.arange(4))  # It points at the driver.
_TOOTH = np.array([-0.85, -0.1 - 0.22j, -0.1 + 0.22j, -0.85, -0.1])
_VERGE = 2.1  # [m] from a lane's side to the middle of its sign


def sign_shapes(road_map: RoadMap, curves: Curves) -> tuple[Shapes, Floats]:
    """The shapes, and the height of the road at each."""
    table, phases, lines = road_map.lane_table, road_map.phases, StopLines(road_map, curves)
    always_lit = (table["signal"] >= 0) & ~np.isin(
        table["signal"], phases["signal"][phases["light"] == Light.OFF]
    )
    signs = np.where(always_lit, Sign.NONE, table["sign"])
    waits = np.isin(np.arange(len(table)), road_map.yields[:, 0]) & (table["signal"] < 0)
    lanes = np.flatnonzero((signs != Sign.NONE) | (waits & (table["stop_line"] > 0)))
    # Ways on from one lane share a line, which is that of the strictest sign.
    lanes = lanes[np.argsort(-signs[lanes], kind="stable")]
    lanes = lanes[np.unique(lines.places[lanes].round(0), return_index=True)[1]]

    posts = _outermost(road_map, lines, lanes[signs[lanes] != Sign.NONE])
    kerbward = (-1j if road_map.left_hand else 1j) * lines.directions
    beside = lines.places + kerbward * (table["width"] / 2 + _VERGE) - lines.directions
    parts, heights = [], []
    for draw, places, chosen in (
        (_stop_line, lines.places, lanes[signs[lanes] != Sign.YIELD]),
        (_teeth, lines.places, lanes[signs[lanes] == Sign.YIELD]),
        (_yield_sign, beside, posts[signs[posts] == Sign.YIELD]),
        (_stop_sign, beside, posts[signs[posts] >= Sign.STOP]),
        (_all_way_plate, beside, posts[signs[posts] == Sign.ALL_WAY_STOP]),
    ):
        for shapes in draw(
            places[chosen, None], lines.directions[chosen, None], table["width"][chosen, None]
        ):
            parts.append(shapes)
            heights.append(
                road_map.points[road_map.lane_starts[chosen], 2].repeat(len(shapes) // max(len(chosen), 1))
            )
    return joined(*parts), np.concatenate(heights)


def sign_face(sign: int) -> Shapes:
    """A yield sign, or a stop sign with no lettering: about 2.3 units wide, and upright at the origin."""
    pose = np.zeros((1, 1), np.complex128), np.full((1, 1), -1j), np.zeros(0)
    return joined(*(_yield_sign(*pose) if sign == Sign.YIELD else _stop_sign(*pose)[:-1]))


def _outermost(road_map: RoadMap, lines: StopLines, lanes: Indices) -> Indices:
    """Of the lanes that are entered from one road, that nearest to the kerb."""
    before = np.where(lines.before[lanes] >= 0, lines.before[lanes], lanes)
    # A roundabout's line lies a little way past the end of the road.
    is_inner = road_map.lane_table["connector"][before] & (lines.before[before] >= 0)
    before = np.where(is_inner, lines.before[before], before)
    order = np.argsort(before if road_map.left_hand else -before)
    roads = np.where(
        road_map.lane_table["road"][before] >= 0, road_map.lane_table["road"][before], -1 - before
    )
    return lanes[order][np.unique(roads[order], return_index=True)[1]]


def _stop_line(places: Points, forward: Points, widths: Floats) -> list[Shapes]:
    return [boxes(places - 0.25 * forward, forward, 0.5, widths, palette.PAINT)]


def _teeth(places: Points, forward: Points, widths: Floats) -> list[Shapes]:
    centres = places + 1j * forward * widths * np.linspace(-0.345, 0.345, 4)
    return [polylines(centres[..., None] + forward[..., None] * _TOOTH, 0.2, palette.PAINT)]


def _yield_sign(places: Points, forward: Points, _: Floats) -> list[Shapes]:
    return [
        polylines(places + forward * radius * _TRIANGLE, width, colour)
        for radius, width, colour in ((1.15, 0.45, palette.SIGN), (0.35, 0.38, palette.WHITE))
    ]


def _stop_sign(places: Points, forward: Points, _: Floats) -> list[Shapes]:
    """An octagon is four bars, an eighth of a turn apart."""
    centres, axes = places.repeat(4, axis=1), forward * np.exp(0.25j * np.pi * np.arange(4))
    octagons = [
        boxes(centres, axes, size, size * np.tan(np.pi / 8), colour)
        for size, colour in ((2.3, palette.WHITE), (2.05, palette.SIGN))
    ]
    return [*octagons, boxes(places, forward, 0.36, 1.4, palette.WHITE)]


def _all_way_plate(places: Points, forward: Points, _: Floats) -> list[Shapes]:
    return [
        boxes(places - 1.7 * forward, forward, length, width, colour)
        for length, width, colour in (
            (0.85, 2.0, palette.WHITE),
            (0.62, 1.77, palette.SIGN),
            (0.16, 1.2, palette.WHITE),
        )
    ]
