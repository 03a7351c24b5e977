"""The curves inside junctions and turning circles. Each leaves and arrives along given directions."""

import numpy as np

from highway_nav.geometry.curves import Curves, Points
from highway_nav.maps.layout.dimensions import LANE_WIDTH, STRAIGHT_ANGLE

CIRCLE_RADIUS = 8.5  # [m] of a turning circle's lane
FLARE_RADIUS = 11.0  # [m] of the opposite bends that lead into it and out
CIRCLE_DEPTH = float(np.sqrt((FLARE_RADIUS + CIRCLE_RADIUS) ** 2 - (FLARE_RADIUS + LANE_WIDTH / 2) ** 2))
"""[m] From the end of the road to the middle of the circle."""


def bridges(begin: Points, leave: Points, end: Points, arrive: Points, pieces: int) -> Curves:
    """For a turn, the widest arc that fits, with a straight at one end; else a cubic Bezier curve."""
    turn = np.angle(arrive * leave.conj())
    chord = end - begin
    sine = np.where(np.abs(turn) > 1e-6, np.sin(turn), 1.0)
    # The two directions meet this far after `begin`, and this far before `end`.
    lead, trail = (chord.conj() * arrive).imag / sine, (leave.conj() * chord).imag / sine
    tangent = np.minimum(lead, trail)
    is_arc = (tangent > 0) & ((np.abs(turn) > STRAIGHT_ANGLE) | (tangent > 0.4 * np.abs(chord)))
    is_arc &= np.abs(turn) > 1e-3

    t = np.linspace(0, 1, pieces + 3)
    handle = np.abs(chord) / 3
    controls = begin, begin + handle * leave, end - handle * arrive, end
    weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3
    rows = np.einsum("cn,ct->nt", np.array(controls), np.array(weights))

    spoke = (-1j * leave * tangent)[is_arc] / np.tan(turn[is_arc] / 2)  # from the arc's centre to its start
    sweep = np.exp(1j * turn[is_arc, None] * np.linspace(0, 1, pieces + 1))
    rows[is_arc, 1:-1] = (begin + (lead - tangent) * leave)[is_arc, None] + spoke[:, None] * (sweep - 1)
    rows[:, 0], rows[:, -1] = begin, end
    return Curves.from_rows(rows)


def turning_circles(begin: Points, end: Points, heading: Points, outset: float) -> Curves:
    """From the right of a dead end round to its left, `outset` outside the lane's centre."""
    flare_centre = 1j * (FLARE_RADIUS + LANE_WIDTH / 2)
    flare = np.arcsin(CIRCLE_DEPTH / (FLARE_RADIUS + CIRCLE_RADIUS))
    way_in = flare_centre - 1j * (FLARE_RADIUS - outset) * np.exp(1j * np.linspace(0, flare, 5))
    round_trip = np.linspace(np.pi / 2 + flare, -np.pi / 2 - flare, 23)[1:-1]
    circle = CIRCLE_DEPTH + (CIRCLE_RADIUS + outset) * np.exp(1j * round_trip)
    shape = np.concatenate([way_in, circle, way_in[::-1].conj()])
    rows = ((begin + end) / 2)[:, None] + heading[:, None] * shape
    rows[:, 0], rows[:, -1] = begin, end
    return Curves.from_rows(rows)
