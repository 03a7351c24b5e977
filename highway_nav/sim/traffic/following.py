"""How hard to accelerate behind others: the Intelligent Driver Model."""

import math
from typing import Any

import numpy as np

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.segments import clamp
from highway_nav.navigation.matching import local
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import lane_after
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import CYCLIST, Car
from highway_nav.sim.steering import SIDEWAYS_SPEED, STEEPEST_SLOPE, sideways_slope
from highway_nav.sim.traffic.occupancy import (
    AT_CURB,
    BODY,
    CYCLING,
    OBSTACLE,
    ON_ROUTE,
    STALLED,
    Occupancy,
    Occupant,
    first_occupant,
    is_ignored,
    next_occupant,
)
from highway_nav.sim.vehicles.braking import MAX_LANES_AHEAD

STANDING_GAP = 2.0
"""[m]"""
HARDEST_BRAKING = 8.0
"""[m/s2]"""
LEAST_CLEARANCE = 0.2
"""[m] beside an obstacle."""

_PASSING_GAP = 3.0  # [m] more, which leaves room to pull out
_SOON = 30.0  # [m] before a leader halts for good
_SURE_SHARE = 0.75  # of its slope, which a car's nose is sure to move sideways at


@inline
def idm(car: Car, speeding: float, crowding: float) -> float:
    """The acceleration of a driver with the habits of `car`, from a `speed_term` and a `gap_term`.

    highway-env's drivers heed both at once. All others heed the larger alone, and so keep their headway.
    """
    return car.driver.max_acceleration * (1.0 - speeding - crowding)


@inline
def speed_term(car: Car, speed: float, desired: float) -> float:
    ratio, exponent = speed / desired, car.driver.exponent
    # In single precision, any other power takes a third of the time.
    return (ratio * ratio) ** 2 if exponent == 4.0 else np.float32(ratio) ** exponent  # type: ignore[return-value]


@inline
def gap_term(wanted: float, gap: float) -> float:
    return (wanted / max(gap, 0.01)) ** 2


@inline
def desired_speed(scene: CompiledScene, car: Car, index: int) -> float:
    return min(scene.speeds[index] * car.driver.speed_factor, car.driver.top_speed)


@inline
def on_free_road(scene: CompiledScene, car: Car, index: int) -> float:
    """On segment `index`."""
    return max(idm(car, speed_term(car, car.speed, desired_speed(scene, car, index)), 0.0), -BRAKING)


@inline
def moving_gap(car: Car, speed: float, leader_speed: float, braking: float) -> float:
    """What a driver with the habits of `car` wants at `speed`, on top of its gap at a standstill [m]."""
    closing = speed * (speed - leader_speed) / (2 * math.sqrt(car.driver.max_acceleration * braking))
    return speed * car.driver.headway + closing


@inline
def behind(car: Car, speed: float, gap: float, leader_speed: float) -> float:
    """The acceleration of a driver with the habits of `car`, at `speed`, `gap` metres behind a leader."""
    wanted = STANDING_GAP + max(moving_gap(car, speed, leader_speed, BRAKING), 0.0)
    return idm(car, 0.0, gap_term(wanted, gap))


@inline
def gap_to(car: Car, station: float, occupant: Occupant) -> float:
    return occupant.station - occupant.half_length - station - car.length / 2


@inline
def behind_occupant(car: Car, station: float, occupant: Occupant, leader: Car) -> float:
    """Behind a leader that slows with no reason, a driver keeps the room to pass it."""
    gap, speed = gap_to(car, station, occupant), max(car.speed, 0.0)
    usual = behind(car, speed, gap, occupant.speed)
    dawdles = leader.controlled and not leader.claim.is_held_up and occupant.speed < 6.0
    if occupant.flags & STALLED or dawdles or leader.driver.halt_at < leader.driver.odometer + _SOON:
        return min(usual, max(behind(car, speed, gap - _PASSING_GAP, occupant.speed), -BRAKING))
    return usual


@inline
def is_clear_of(car: Car, station: float, obstacle: Occupant, nose: float, planned: float) -> bool:
    """Will the car pass it, if its nose moves sideways from the offset `nose` towards `planned`?"""
    reach = _SURE_SHARE * sideways_slope(car) * max(gap_to(car, station, obstacle), 0.0)
    needed = obstacle.half_width + car.width / 2 + LEAST_CLEARANCE - 0.01
    reached = nose + clamp(planned - nose, -reach, reach)
    return (
        abs(planned - obstacle.offset) > needed and abs(reached - obstacle.offset) > needed - LEAST_CLEARANCE
    )


@inline
def room_to_pull_out(car: Car, obstacle: Occupant) -> float:
    """The gap from which the car can get clear of it on either side."""
    sideways = abs(obstacle.offset) + obstacle.half_width + car.width / 2 + LEAST_CLEARANCE
    return max(sideways / (_SURE_SHARE * STEEPEST_SLOPE), STANDING_GAP + _PASSING_GAP)


@inline
def _runs_alongside(car: Car, station: float, occupant: Occupant, planned: float) -> bool:
    """People drive near the edge of their lanes. One who does so beside the car is not cutting in."""
    room = abs(planned - occupant.offset) - occupant.half_width - car.width / 2
    is_beside = gap_to(car, station, occupant) < STANDING_GAP + car.speed * car.driver.headway
    return not occupant.flags & ON_ROUTE and is_beside and room > LEAST_CLEARANCE


@inline
def _gets_past(car: Car, station: float, occupant: Occupant, nose: float, planned: float) -> bool:
    """Is the occupant ahead no reason to slow down?"""
    if is_ignored(car, occupant):
        return True
    closing = car.speed - occupant.speed
    if occupant.flags & CYCLING:
        too_near = closing > 1.0 and gap_to(car, station, occupant) < closing * closing / (2 * BRAKING)
        if not (occupant.flags & AT_CURB or too_near):
            return False
    if occupant.flags & (OBSTACLE | CYCLING):
        return is_clear_of(car, station, occupant, nose, planned)
    if car.kind == CYCLIST and closing < -1.0:  # It is being overtaken.
        return abs(planned - occupant.offset) > occupant.half_width + car.width / 2
    return car.controlled and _runs_alongside(car, station, occupant, planned)


@inline
def nose_offset(car: Car, segment: Any) -> float:
    return local(segment, car.x + car.hx * car.length / 2, car.y + car.hy * car.length / 2)[1]


@inline
def leader_on(
    occupancy: Occupancy, lane: int, car: Car, me: int, station: float, nose: float, planned: float
) -> int:
    """The nearest other body on the lane past `station`, but for those that the car is clear of; or -1."""
    leader, nearest, index = -1, math.inf, first_occupant(occupancy, lane)
    while index >= 0:
        occupant = occupancy.items[index]
        tail = occupant.station - occupant.half_length
        # An oncoming car that has borrowed a stretch of the lane is at the far end of it.
        is_loan = occupant.flags == BODY and occupant.speed == 0.0
        centre = occupant.station + (max(occupant.half_length - car.length, 0.0) if is_loan else 0.0)
        is_ahead = occupant.flags & BODY and occupant.car != me and station < centre and tail < nearest
        if is_ahead and not _gets_past(car, station, occupant, nose, planned):
            leader, nearest = index, tail
        index = next_occupant(occupancy, occupant)
    return leader


@inline
def horizon(speed: float) -> float:
    """How far a driver looks [m]."""
    return speed * speed / (2 * BRAKING) + 3.0 * speed + 15.0


@helper
def find_leader(
    scene: CompiledScene, occupancy: Occupancy, car: Car, me: int, index: int, along: float
) -> tuple[int, float]:
    """The next occupant on the route from segment `index`, or -1; and the car's station on its lane."""
    graph, segment = scene.graph, scene.graph.segments[index]
    lane, station, reach = as_int(segment.lane), segment.station + along, horizon(max(car.speed, 0.0))
    nose = nose_offset(car, segment) if occupancy.flags[0] & (OBSTACLE | CYCLING) else 0.0
    best, best_station = -1, 0.0
    for _ in range(MAX_LANES_AHEAD):
        leader = leader_on(occupancy, lane, car, me, station, nose, np.float64(car.driver.shift))
        # One that is noted past its lane's end may have a nearer car behind it, on the next lane.
        if leader >= 0 and (best < 0 or occupancy.items[leader].station - station < reach):
            best, best_station, reach = leader, station, occupancy.items[leader].station - station
        station -= graph.lanes[lane].length
        lane = lane_after(graph, table_of(scene, car), graph.lanes[lane]) if -station < reach else -1
        if lane < 0:
            break
    return best, best_station


@helper
def behind_vacated(
    scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], car: Car, me: int, index: int
) -> float:
    """The most that a car may accelerate for the lane that it is leaving, on whose segment `index` it is."""
    segment = scene.graph.segments[index]
    along, offset = local(segment, car.x, car.y)
    station, nose, planned = segment.station + along, nose_offset(car, segment), offset - car.place.offset
    leader, chain = (
        leader_on(occupancy, segment.lane, car, me, station, nose, planned),
        scene.graph.lanes[segment.lane],
    )
    if leader < 0 and chain.successor_count > 0 and chain.length - station < horizon(max(car.speed, 0.0)):
        station -= chain.length
        leader = leader_on(
            occupancy, lane_after(scene.graph, table_of(scene, car), chain), car, me, station, nose, planned
        )
    if leader < 0:
        return math.inf
    occupant = occupancy.items[leader]
    gap = gap_to(car, station, occupant)
    if occupant.flags & OBSTACLE and gap < 2.5 * _PASSING_GAP and gap > 0.0:
        car.driver.slope = STEEPEST_SLOPE
        if is_clear_of(car, station, occupant, nose, planned):
            return (SIDEWAYS_SPEED - car.speed) / 0.5
    if abs(nose - occupant.offset) > occupant.half_width + car.width / 2 + 2 * LEAST_CLEARANCE:
        return math.inf
    if gap < 2 * STANDING_GAP and car.claim.waits_for < 0:
        car.claim.waits_for = occupant.car
    return behind(car, max(car.speed, 0.0), gap, occupant.speed)
