"""`Frame`: everything that one picture shows. It needs neither pygame nor the simulator."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.bundle import record

if TYPE_CHECKING:
    from highway_nav.maps.road_map import RoadMap
    from highway_nav.navigation.route import Route

# The fields that `Frame.cars` must have. `kind` is a position in `maps.scenario.KINDS`.
CAR = record(
    x="f8",
    y="f8",
    z="f8",
    heading="f8",
    speed="f8",
    length="f8",
    width="f8",
    kind="i4",
    crashed="?",
    controlled="?",
    braking="?",
)


class RulesAhead(NamedTuple):
    """What the road asks of a car. Distances are from its centre, along its route [m]."""

    speed_limit: float = math.inf  # [m/s]
    sign: int = 0  # the next `Sign` in force: NONE, YIELD or STOP
    to_sign: float = math.inf
    light: int = 0  # the next `Light`: OFF, GREEN, YELLOW or RED
    to_light: float = math.inf


@dataclass(frozen=True, eq=False)
class Frame:
    """A snapshot in the world frame. Its arrays are copies, which later steps leave alone."""

    road_map: RoadMap
    time: float = 0.0  # [s] on the clock of `RoadMap.phases`
    cars: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, CAR))  # CAR's fields, or more
    focus: int = 0  # the position in `cars` of the car that the camera follows
    route: Route | None = None  # the focus car's, as are the next four
    waypoints: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 2)))  # (n, 2)
    rays: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 2)))  # where its lidar rays end
    feasibility: tuple[float, float, float] = (0.0, 0.0, 0.0)  # [s] left, own, right
    goals: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 2)))  # of all controlled cars
    # (n, 5) parking spots, which are drawn in place of the goals: x, y, heading, length, width
    spots: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 5)))
    # (len(cars),) numbers that stay with a car from frame to frame; None if its position in `cars` does.
    ids: NDArray[np.int64] | None = None
    rules: RulesAhead = field(default_factory=RulesAhead)  # for the focus car
