"""The closest lane of a network, without asking every lane."""

import math
from typing import Any

import numpy as np
from highway_env.road import lane as stock
from highway_env.road.lane import AbstractLane, CircularLane, SineLane, StraightLane
from highway_env.road.road import LaneIndex

from highway_nav.checks import MAX_COORDINATE
from highway_nav.geometry.polyline import Points, to_path
from highway_nav.geometry.polyline_search import closest_path, index_paths
from highway_nav.road.poly_lane import PolyLane
from highway_nav.road.shapes import centreline

_MEASURES = ("distance_with_heading", "distance", "local_coordinates", "local_angle", "heading_at")
_BOX_MARGIN = 2.0  # [m] highway-env's polyline lanes measure from poses a metre apart.


class LaneSearch:
    """A kernel measures straight lanes and our polylines. Other lanes measure themselves, if near."""

    def __init__(self, lanes: dict[LaneIndex, AbstractLane], cell: float) -> None:
        self._indices, self._lanes = list(lanes), list(lanes.values())
        # A bidirectional lane is listed twice, and highway-env answers with its first entry.
        firsts = sorted({id(self._lanes[rank]): rank for rank in reversed(range(len(lanes)))}.values())
        polylines = {kind for kind in set(map(type, self._lanes)) if _measures_like_polyline(kind)}
        self._compiled = [rank for rank in firsts if type(self._lanes[rank]) in polylines]
        self._others = [rank for rank in firsts if type(self._lanes[rank]) not in polylines]
        self._paths = index_paths([_path(self._lanes[rank]) for rank in self._compiled], cell)
        outlines = [centreline(self._lanes[rank]) for rank in self._others]
        self._lows = np.array([points.min(axis=0) - _BOX_MARGIN for points in outlines])
        self._highs = np.array([points.max(axis=0) + _BOX_MARGIN for points in outlines])
        self._ratios = np.array([_least_ratio(self._lanes[rank]) for rank in self._others])

    def closest(self, position: Any, heading: float | None) -> LaneIndex:
        x, y = float(position[0]), float(position[1])
        angle, weight = (0.0, 0.0) if heading is None else (float(heading), 1.0)
        if not abs(x) + abs(y) + abs(angle) < 100 * MAX_COORDINATE:
            raise ValueError(f"position and heading must be finite, not {position!r} and {heading!r}")
        path, least = closest_path(self._paths, x, y, angle, weight)
        rank = self._compiled[path] if path >= 0 else -1
        if self._others:
            rank = self._closer_other(np.array([x, y]), heading, least, rank)
        if rank < 0:
            raise ValueError("the network has no lanes")
        return self._indices[rank]

    def _closer_other(self, position: Points, heading: float | None, least: float, rank: int) -> int:
        outside = np.maximum(np.maximum(self._lows - position, position - self._highs), 0.0)
        bounds = self._ratios * np.hypot(outside[:, 0], outside[:, 1])
        for other in np.argsort(bounds).tolist():
            if bounds[other] > least:
                break
            distance = self._lanes[self._others[other]].distance_with_heading(position, heading)
            least, rank = min((least, rank), (distance, self._others[other]))
        return rank


def _measures_like_polyline(kind: type) -> bool:
    base = PolyLane if issubclass(kind, PolyLane) else StraightLane
    return issubclass(kind, base) and all(getattr(kind, name) is getattr(base, name) for name in _MEASURES)


def _path(lane: AbstractLane) -> Points:
    return lane.path if isinstance(lane, PolyLane) else to_path(centreline(lane))


def _least_ratio(lane: AbstractLane) -> float:
    """The lane's own distance to a point is at least this share of the straight-line distance."""
    if type(lane) is CircularLane:
        return 1.0
    if type(lane) is SineLane:
        return 1 / math.hypot(1, lane.amplitude * lane.pulsation)
    if type(lane) in (stock.PolyLane, stock.PolyLaneFixedWidth):
        directions = np.array([pose.normal for pose in lane.curve.poses])
        return max(0.0, (directions[1:] * directions[:-1]).sum(axis=1).min(initial=1.0))
    return 0.0
