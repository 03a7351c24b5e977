"""Phase 4: a left and a right border for every road, meeting its neighbours' at shared corners."""

from typing import NamedTuple

import numpy as np

from highway_nav.generation.corridors import Corridors
from highway_nav.geometry.curves import Curves, Floats, Points, starts_of

MAX_MITRE = 4.0  # [half widths] from a node to a corner


class Borders(NamedTuple):
    left: Curves
    right: Curves


def build_borders(roads: Corridors) -> Borders:
    half = roads.widths.repeat(2) / 2
    directions = roads.arm_directions(float(roads.widths.max()))
    following, gaps = roads.next_arms(directions)
    dead = roads.arm_degrees == 1
    # Looking out along each arm: how far out its border begins, and the corner there, on either side.
    right_setbacks = half * np.where(dead, -1.0, np.clip(1 / np.tan(gaps / 2 + 1e-9), -1.5, MAX_MITRE))
    right_corners = roads.arm_points + directions * (right_setbacks + 1j * half)
    left_setbacks, left_corners = np.empty_like(half), np.empty_like(right_corners)
    left_setbacks[following], left_corners[following] = right_setbacks, right_corners
    left_corners[dead] -= 2j * (half * directions)[dead]

    left = _border(roads, -1, _pair(left_setbacks, right_setbacks), _pair(left_corners, right_corners))
    right = _border(roads, 1, _pair(right_setbacks, left_setbacks), _pair(right_corners, left_corners))
    # The right border seals a dead end, by running on to the end of the left one.
    seals = np.flatnonzero(dead)
    places = right.starts[(seals + 1) >> 1]
    points = np.insert(right.points, places, _pair(left_corners, right_corners).ravel()[seals])
    return Borders(left, Curves(points, starts_of(right.counts + dead[0::2] + dead[1::2])))


def _pair(at_start: np.ndarray, at_end: np.ndarray) -> np.ndarray:
    """(R, 2) from values by arm. What is on the left of one of a road's arms is on the right of the other."""
    return np.column_stack([at_start[0::2], at_end[1::2]])


def _border(roads: Corridors, side: int, setbacks: Floats, corners: Points) -> Curves:
    centres, owners = roads.centres, roads.centres.owners
    points = centres.points + (0.5j * side) * roads.widths[owners] * centres.tangents
    margins = np.maximum(setbacks, 0) + 0.25 * roads.widths[:, None]
    keep = (centres.distances > margins[owners, 0]) & (
        centres.distances < (centres.lengths - margins[:, 1])[owners]
    )
    ends = np.column_stack([centres.starts[:-1], centres.starts[1:] - 1])
    points[ends], keep[ends] = corners, True
    return Curves(points, centres.starts).keeping(keep)
