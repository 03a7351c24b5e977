"""Any highway-env lane as polylines."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from highway_env.road import lane as stock
from highway_env.road.lane import AbstractLane, CircularLane, SineLane, StraightLane

from highway_nav import checks
from highway_nav.geometry.polyline import Points, without_repeats
from highway_nav.road.poly_lane import PolyLane

TOLERANCE = 0.01
"""[m] How far a polyline strays from the arc or sine that it stands for."""
_STEP = 0.5  # [m] between the samples of a lane whose shape is unknown


def _stations(lane: AbstractLane) -> Points:
    if not 0 < lane.length < checks.MAX_COORDINATE:
        raise ValueError(f"a {type(lane).__name__} has a length of {lane.length} m")
    if type(lane) is StraightLane:
        step = lane.length
    elif type(lane) is CircularLane:
        step = math.sqrt(8 * TOLERANCE * lane.radius**2 / (lane.radius + lane.width))
    elif type(lane) is SineLane:
        step = math.sqrt(8 * TOLERANCE / max(abs(lane.amplitude) * lane.pulsation**2, 1e-12))
    else:
        step = _STEP
    return np.linspace(0, lane.length, math.ceil(lane.length / step) + 1)


def _sampled(lane: AbstractLane, side: float) -> Points:
    """The line `side` lane widths to the right of the centre, without the points that add nothing."""
    samples = [lane.position(s, side and side * lane.width_at(s)) for s in _stations(lane).tolist()]
    points = without_repeats(checks.finite_array("lane points", samples, (-1, 2)))
    headings = np.arctan2(*np.diff(points, axis=0).T)
    return points[np.concatenate([[True], np.abs(np.diff(headings)) > 1e-9, [True]])]


def centreline(lane: AbstractLane) -> Points:
    return lane.points if isinstance(lane, PolyLane) else _sampled(lane, 0.0)


def borders(lane: AbstractLane) -> tuple[Points, Points]:
    """The left border and the right one."""
    if isinstance(lane, stock.PolyLane):
        left, right = lane.left_boundary_points, lane.right_boundary_points
        return checks.finite_array("boundary", left, (-1, 2)), checks.finite_array("boundary", right, (-1, 2))
    return _sampled(lane, -0.5), _sampled(lane, 0.5)


def distinct(lanes: Iterable[AbstractLane]) -> list[AbstractLane]:
    """A bidirectional lane stands in its network twice."""
    return list({id(lane): lane for lane in lanes}.values())


def content(lane: AbstractLane) -> tuple[Any, ...]:
    """Equal for lanes of equal shape and rules; far quicker than sampling the stock types."""
    rules: Any = [getattr(lane, name, None) for name in ("forbidden", "speed_limit", "priority")]
    rules += getattr(lane, "line_types", None) or ()
    kind = type(lane)
    if kind is StraightLane or kind is SineLane:
        wave = (lane.amplitude, lane.pulsation, lane.phase) if kind is SineLane else ()
        return kind, *rules, lane.width, lane.length, *lane.start.tolist(), *lane.end.tolist(), *wave
    if kind is CircularLane:
        arc = lane.radius, lane.start_phase, lane.direction, lane.length
        return kind, *rules, lane.width, *lane.center.tolist(), *arc
    if isinstance(lane, PolyLane):
        shape = [lane.path, lane.width, lane.heights, *lane._boundaries]
    elif kind is stock.PolyLane:
        shape = [lane.curve.x_curve(lane.curve.s_samples), lane.curve.y_curve(lane.curve.s_samples)]
        shape += lane.length, lane.left_boundary_points, lane.right_boundary_points
    else:
        shape = [centreline(lane), *borders(lane)]
    return kind, *rules, *(np.asarray(part, np.float64).tobytes() for part in shape)


def storable(lane: AbstractLane) -> AbstractLane:
    """highway-env's two polyline lanes neither pickle nor read their own configs, so ours stands in."""
    if type(lane) not in (stock.PolyLane, stock.PolyLaneFixedWidth):
        return lane
    left, right = borders(lane) if isinstance(lane, stock.PolyLane) else (None, None)
    rules = lane.line_types, lane.forbidden, lane.speed_limit, lane.priority
    return PolyLane(centreline(lane), left, right, *rules, width=lane.width)
