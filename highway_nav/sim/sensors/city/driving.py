"""The city's default observation: the car, its lane, the rules ahead, and the road users that matter."""

import threading

import numpy as np
from numpy.typing import NDArray

from highway_nav import checks
from highway_nav.compiler.bundle import Bundle, nested, number
from highway_nav.compiler.jit import helper, inline, kernel
from highway_nav.geometry.fan import Fan, build_fan, cast_fan
from highway_nav.navigation.matching import local
from highway_nav.sim.batch import Batch, scene_of, seat
from highway_nav.sim.prefetch import prefetch_view
from highway_nav.sim.scenes.signals import signal_time
from highway_nav.sim.sensors.base import PartedSensor, Rows, Values, clear
from highway_nav.sim.sensors.city.path import (
    KNOTS,
    LANE_SIZE,
    NEAR,
    SHOWN_KNOTS,
    braking_needed,
    lane_path,
    squashed,
    straight_path,
)
from highway_nav.sim.sensors.city.road_users import (
    STRIP_SIZE,
    STRIPS,
    USER_SIZE,
    Workspace,
    new_workspace,
    write_road_users,
)
from highway_nav.sim.sensors.guidance import (
    BOUND,
    EGO_SIZE,
    RULES_RANGE,
    SIGNAL_SIZE,
    Guidance,
    bounded,
    checked_guidance,
    write_ego,
    write_guidance,
)
from highway_nav.sim.state import ABSENT, Car

_RULES = 3  # the signal, the sign and the right of way, which are parts of one size
_THREAD = threading.local()


class _Layout(Bundle):
    curb_fan = nested(Fan)
    guidance = nested(Guidance)
    reach = number(float)
    has_lane = number(bool)
    # Where parts start:
    waypoints = number(int)
    stop_lines = number(int)
    strips = number(int)


class CityDriving(PartedSensor):
    def __init__(
        self,
        road_users: int = 12,
        maximum_range: float = 100.0,
        lane_frame: bool = True,
        lane_rays: int = 16,
        curb_range: float = 15.0,
        waypoints: int = 8,
        spacing: float = 7.5,
        feasibility: bool = True,
        sparse_goal: bool = False,
        flatten: bool = True,
    ) -> None:
        guidance = checked_guidance(waypoints, spacing, feasibility, sparse_goal, True, True)
        has_lane = checks.flag("lane_frame", lane_frame) and not sparse_goal  # It would give the route away.
        shapes = {
            "ego": (EGO_SIZE,),
            "size": (2,),
            "lane_lidar": (checks.integer("lane_rays", lane_rays, 0, 4096),),
            **guidance.shapes,
            "stop_lines": (_RULES, 2),
            "lane": (LANE_SIZE * has_lane,),
            "path": (len(SHOWN_KNOTS) * has_lane, 2),
            "strips": (2, STRIPS, STRIP_SIZE),
            "road_users": (checks.integer("road_users", road_users, 0, 1000), USER_SIZE),
        }
        super().__init__(shapes, BOUND, flatten)
        self.layout = _Layout(
            curb_fan=build_fan(lane_rays, checks.real("curb_range", curb_range, 1, 1000)),
            guidance=guidance,
            reach=checks.real("maximum_range", maximum_range, 1, 1000),
            has_lane=has_lane,
            waypoints=self.slices["size"].stop + lane_rays,
            stop_lines=self.slices["stop_lines"].start,
            strips=self.slices["strips"].start,
        )

    def read(self, batch: Batch, rows: Rows, places: Rows, out: Values) -> None:
        slots = batch.cars.shape[1]
        if getattr(_THREAD, "slots", 0) < slots:
            _THREAD.workspace, _THREAD.slots = new_workspace(slots), slots
        _read(batch, self.layout, _THREAD.workspace, rows, places, out)


@kernel
def _read(batch: Batch, layout: _Layout, work: Workspace, rows: Rows, places: Rows, out: Values) -> None:
    shares, points = np.empty(len(layout.curb_fan.cos), np.float32), np.empty((layout.guidance.waypoints, 2))
    for item in range(len(rows)):
        prefetch_view(batch, rows, item, layout.curb_fan.reach, KNOTS[-1])
        _read_row(batch, layout, work, rows[item], out[places[item]], shares, points)


@helper
def _read_row(
    batch: Batch,
    layout: _Layout,
    work: Workspace,
    row: int,
    values: Values,
    shares: Values,
    points: NDArray[np.float64],
) -> None:
    index, me = seat(batch, row)
    world, car, agent = batch.worlds[index], batch.cars[index, me], batch.agents[index, me]
    if car.role == ABSENT:
        clear(values)
        return
    scene, at = scene_of(batch, world), layout.stop_lines
    write_ego(scene, car, layout.guidance.sparse_goal, values)
    values[EGO_SIZE], values[EGO_SIZE + 1] = bounded(car.length / 10), bounded(car.width / 2)
    cast_fan(scene.far_curbs, layout.curb_fan, car.x, car.y, car.z, car.hx, car.hy, shares)
    for ray in range(layout.curb_fan.count):
        values[EGO_SIZE + 2 + ray] = shares[ray]
    write_guidance(layout.guidance, scene, car, agent, signal_time(world), points, values[layout.waypoints :])
    _write_stop_lines(car, values[at - _RULES * SIGNAL_SIZE :], values[at:])

    segment, offset = scene.graph.segments[agent.progress.guide], 0.0
    if layout.has_lane:
        lane_path(scene, car, agent, work.path, values[at + 2 * _RULES :])
        offset = local(segment, car.x, car.y)[1]
    else:
        straight_path(car, work.path)
    cars, order = batch.cars[index, : world.count], batch.order[index]
    write_road_users(
        work, cars, order, me, layout.reach, offset, 2.0 * segment.half_width, values[layout.strips :]
    )


@inline
def _write_stop_lines(car: Car, rules: Values, values: Values) -> None:
    """The gap from the car's nose to each rule's line, and the braking needed to stop there."""
    for rule in range(_RULES):
        share = rules[SIGNAL_SIZE * rule + SIGNAL_SIZE - 1]
        gap = share * RULES_RANGE - car.length / 2
        values[2 * rule] = 1.0 if share == 1.0 else squashed(gap, NEAR / 2)
        values[2 * rule + 1] = 0.0 if share == 1.0 else braking_needed(car.speed, gap)
