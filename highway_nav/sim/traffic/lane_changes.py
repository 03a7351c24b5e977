"""MOBIL, with a bias from the route that grows as the time left in a lane runs out."""

import math
from typing import Any

import numpy as np

from highway_nav.compiler.jit import helper, inline
from highway_nav.navigation.matching import local
from highway_nav.sim.scenes.lane_rules import BRAKING, LaneRules
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import CUTS_IN, STANDING, Car
from highway_nav.sim.traffic.announcing import segment_beside
from highway_nav.sim.traffic.following import STANDING_GAP, behind, find_leader, gap_to, on_free_road
from highway_nav.sim.traffic.occupancy import (
    AWAITS_ROOM,
    BODY,
    OBSTACLE,
    ON_ROUTE,
    STALLED,
    Occupancy,
    first_occupant,
    is_ignored,
    next_occupant,
)
from highway_nav.sim.traffic.stop_lines import FIRM_BRAKING, free_run

LEAST_GAIN = 0.2
"""[m/s2] A smaller one is not worth a change."""
DARING = 1.8
"""How many times harder than they like a driver who cuts in makes others brake."""

_ROUTE_BIAS = 0.3  # [m/s2] towards the route's lane, with plenty of time
_URGENT_BIAS = 6.0  # and with none
_PLENTY = 12.0  # [s]
_LEAST_GAP = 1.0  # [m]
_CRAWLING = 3.0  # [m/s] A car that crawls would straddle two lanes for long.
_CHANGE_TIME, _CHANGE_RUN = 1.8, 9.0  # A change takes so many seconds, and at least so many metres.
_JAM_LENGTH = 60.0  # [m]
_STALLED_SIGHT = 40.0  # [m]


@inline
def _follower_on(occupancy: Occupancy, lane: int, car: Car, me: int, station: float) -> int:
    follower, nearest, index = -1, -math.inf, first_occupant(occupancy, lane)
    while index >= 0:
        occupant = occupancy.items[index]
        aside = occupant.flags & OBSTACLE and abs(occupant.offset) > occupant.half_width + 1.0
        counts = occupant.flags & (BODY | ON_ROUTE) and occupant.car != me and not aside
        if counts and nearest < occupant.station <= station and not is_ignored(car, occupant):
            follower, nearest = index, np.float64(occupant.station)
        index = next_occupant(occupancy, occupant)
    return follower


@helper
def prospects(
    scene: CompiledScene, occupancy: Occupancy, car: Car, me: int, index: int
) -> tuple[float, float, float]:
    """With the car on segment `index`: its acceleration, the braking that it forces on the next, and its run.

    The run is the way that it would have before it in a few seconds, or -1 behind a stalled car.
    """
    segment = scene.graph.segments[index]
    along = local(segment, car.x, car.y)[0]
    own, imposed, run = on_free_road(scene, car, index), 0.0, math.inf
    leader, station = find_leader(scene, occupancy, car, me, index, along)
    if leader >= 0:
        occupant = occupancy.items[leader]
        gap, speed = gap_to(car, station, occupant), max(car.speed, 0.0)
        own = min(own, behind(car, speed, gap, occupant.speed))
        stalled = occupant.flags & STALLED and gap < _STALLED_SIGHT + speed * speed / (2 * BRAKING)
        run = -1.0 if stalled else max(gap + 2.0 * occupant.speed, 0.0)
    follower = _follower_on(occupancy, segment.lane, car, me, segment.station + along)
    if follower >= 0:
        occupant = occupancy.items[follower]
        gap = segment.station + along - car.length / 2 - occupant.station - occupant.half_length
        imposed = max(
            -behind(car, max(np.float64(occupant.speed), 0.0), gap + STANDING_GAP / 2, car.speed), 0.0
        )
        imposed = math.inf if gap < _LEAST_GAP else imposed
    return own, imposed, run


@inline
def incentive(car: Car, gain: float, others_gain: float) -> float:
    """MOBIL's worth of a change that lets the car, and those behind it, accelerate so much more."""
    return gain + car.driver.politeness * others_gain


@inline
def is_safe(own: float, imposed: float, daring: float) -> bool:
    """Would nobody have to brake more than `daring` times as hard as they like to?"""
    return max(-own, imposed) <= daring * BRAKING


@inline
def has_run_for_change(scene: CompiledScene, car: Car, index: int) -> bool:
    """Can the car settle on this segment's lane, and still stop before the next stop line?"""
    segment, speed = scene.graph.segments[index], max(car.speed, 0.0)
    station = segment.station + local(segment, car.x, car.y)[0]
    run = free_run(scene, segment.lane, station - car.length / 2) - car.length
    return run > max(speed * speed / (2 * FIRM_BRAKING), _CHANGE_TIME * speed, _CHANGE_RUN)


@helper
def better_lane(scene: CompiledScene, occupancy: Occupancy, car: Car, me: int) -> int:
    """The segment alongside to change to, or -1. A car that must change and cannot sets its `signal`."""
    index, driver = car.place.segment, car.driver
    entries, segment = table_of(scene, car).entries, scene.graph.segments[index]
    entry, rules = entries[index], scene.lanes[segment.lane]
    current, relieved, run = prospects(scene, occupancy, car, me, index)
    is_stuck = run < 0.0
    until_end = (rules.last_exit - segment.station) / segment.speed_limit
    # In a queue that does not end at a line in sight, and that has just left it the room to pull out.
    is_jammed = car.speed > STANDING and free_run(scene, segment.lane, segment.station) > _JAM_LENGTH
    current = min(current, 0.0) if is_jammed and car.speed < _CRAWLING else current
    best, highest = -1, LEAST_GAIN
    for side in (-1, 1):
        beside = segment_beside(scene, car, side)
        if beside < 0:
            continue
        target = scene.graph.segments[beside]
        must = (rules.exit_side == side and until_end < _PLENTY) or is_stuck
        if (_ends_soon(scene, target) and rules.exit_side != side) or scene.lanes[
            target.lane
        ].is_passing_lane:
            continue
        if not must and scene.lanes[target.lane].is_trap and not rules.is_trap:
            continue
        if not must and occupancy.flags[0] & AWAITS_ROOM and _is_awaited(occupancy, target.lane):
            continue
        if must:
            bias = 2 * _URGENT_BIAS
        elif rules.exit_side != 0 and until_end < _PLENTY:
            continue
        elif car.speed < _CRAWLING:
            if not is_jammed:
                continue
            bias = 0.0  # Whatever its route, it can take another.
        elif entry.change == side:
            bias = _ROUTE_BIAS + _URGENT_BIAS * max(1.0 - entry.time / _PLENTY, 0.0)
        elif entries[beside].time >= min(_PLENTY, scene.graph.horizon) or entry.cost == math.inf:
            bias = _ROUTE_BIAS / 2 if driver.habits & CUTS_IN else -_ROUTE_BIAS
        else:
            continue
        relief = min(relieved, BRAKING)
        if incentive(car, driver.max_acceleration - current, relief) + bias <= highest:
            continue
        if not (has_run_for_change(scene, car, beside) or (must and _is_held_by_end(car, rules, segment))):
            continue
        own, imposed, run = prospects(scene, occupancy, car, me, beside)
        needed = 0.0 if must else _JAM_LENGTH / 2 if car.speed < _CRAWLING else 1.5 * _CHANGE_RUN
        gain = incentive(car, own - current, relief - imposed) + bias
        if (
            gain > highest
            and is_safe(own, imposed, DARING if driver.habits & CUTS_IN else 1.0)
            and run >= needed
        ):
            best, highest = beside, gain
        elif must and run >= 0.0 and (is_stuck or _nears_end(car, rules, segment)):
            driver.signal = side
    return best


@inline
def _is_awaited(occupancy: Occupancy, lane: int) -> bool:
    index = first_occupant(occupancy, lane)
    while index >= 0 and not occupancy.items[index].flags & AWAITS_ROOM:
        index = next_occupant(occupancy, occupancy.items[index])
    return index >= 0


@inline
def _ends_soon(scene: CompiledScene, segment: Any) -> bool:
    return scene.lanes[segment.lane].last_exit - segment.station < 1.5 * _PLENTY * segment.speed_limit


@inline
def _nears_end(car: Car, rules: LaneRules, segment: Any) -> bool:
    """In a queue, cars use a lane to its end before they ask to be let in, or they would hold up both."""
    return rules.last_exit - segment.station < 2 * _CHANGE_RUN + _PLENTY * car.speed


@inline
def _is_held_by_end(car: Car, rules: LaneRules, segment: Any) -> bool:
    """With no lane left, a slow car changes wherever it is."""
    return car.speed < _CRAWLING and rules.last_exit - segment.station < _CHANGE_RUN


@helper
def drop_behind(scene: CompiledScene, occupancy: Occupancy, car: Car, me: int, index: int) -> float:
    """The gentle acceleration that puts the car behind the next one on this segment's lane."""
    leader, station = find_leader(
        scene, occupancy, car, me, index, local(scene.graph.segments[index], car.x, car.y)[0]
    )
    if leader < 0:
        return math.inf
    occupant = occupancy.items[leader]
    if occupant.speed < 1.0 and occupant.flags & OBSTACLE:
        return math.inf
    return max(behind(car, max(car.speed, 0.0), gap_to(car, station, occupant), occupant.speed), -BRAKING / 2)
