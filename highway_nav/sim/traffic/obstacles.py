"""Passing what stands in a lane: within the lane if there is room, or else on a borrowed one."""

import math

import numpy as np

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.rays import cast_ray
from highway_nav.geometry.segments import clamp
from highway_nav.navigation.matching import local, locate
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import lane_after, segment_after
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import CYCLIST, Car
from highway_nav.sim.steering import STEEPEST_SLOPE, USUAL_SLOPE
from highway_nav.sim.traffic.following import LEAST_CLEARANCE, gap_to, horizon, room_to_pull_out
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
from highway_nav.sim.traffic.stop_lines import FIRM_BRAKING, free_run
from highway_nav.sim.vehicles.braking import MAX_LANES_AHEAD, stopping_distance, to_slow_down

_CLEARANCE = 0.6  # [m] that a driver likes to keep beside an obstacle
_CYCLISTS_CLEARANCE = 0.45  # [m] at least
_PASSING_TIME = 2.5  # [s] A cyclist does not swerve before a car that would be alongside so soon.
_EDGE = 0.3  # [m] and inside its lane's edge, as the car on the next lane may be edging over too
_PULL_OUT, _RETURN = 14.0, 14.0  # [m] needed before and after the obstacles
_LONGEST_PASS = 70.0  # [m]
_PASSING_SPEED = 5.0  # [m/s]
_UNDER_WAY = 0.5  # [m] out of its lane's centre, a car does not give up a pass
_PATIENCE = 20.0  # [s] before a driver crosses a solid line into a lane that runs its own way
_HESITATION = 2.0  # [s] A car that stands this long before it has pulled out looks again.
_STRIDE = 5.0  # [m] between looks at the lane beside
_MERGING_TIME = 4.0  # [s] ahead of a car on a borrowed lane that runs the same way


@helper
def avoid_obstacles(
    scene: CompiledScene,
    occupancy: Occupancy,
    cars: Records[Car],
    car: Car,
    me: int,
    index: int,
    along: float,
    dt: float,
) -> float:
    """Set the driver's `shift`, `slope` and `borrowed`. Returns the most that it may accelerate."""
    graph, driver, segment = scene.graph, car.driver, scene.graph.segments[index]
    lane, station, speed = as_int(segment.lane), segment.station + along, max(car.speed, 0.0)
    offset, slack = local(segment, car.x, car.y)[1], max(segment.half_width - car.width / 2, 0.0)
    low, high = -slack, slack  # the offsets that keep clear of what can be edged round
    blocker, blocker_station, nearest, acceleration, slope = -1, 0.0, math.inf, math.inf, USUAL_SLOPE
    # Junctions keep apart only those who drive in the middle of their lanes.
    sight = _PULL_OUT if max(car.claim.held, car.claim.inside) > driver.odometer else horizon(speed)
    heeded = OBSTACLE if car.kind == CYCLIST else OBSTACLE | CYCLING
    for _ in range(MAX_LANES_AHEAD):
        item = first_occupant(occupancy, lane)
        while item >= 0:
            occupant = occupancy.items[item]
            gap = gap_to(car, station, occupant)
            passed = gap + 2 * occupant.half_length + car.length < -0.5
            alongside = (
                gap < 0.0 and abs(offset - occupant.offset) > occupant.half_width and driver.borrowed >= 0
            )
            counts = (occupant.flags & heeded or alongside) and not (passed or is_ignored(car, occupant))
            if occupant.car != me and occupant.flags & BODY and counts:
                clearance = abs(occupant.offset) - occupant.half_width - car.width / 2 + slack
                least = _CYCLISTS_CLEARANCE if occupant.flags & CYCLING else LEAST_CLEARANCE
                slope = STEEPEST_SLOPE if occupant.flags & OBSTACLE and 0.0 < gap < _PULL_OUT / 2 else slope
                if clearance < least:
                    if gap < nearest and (occupant.flags & OBSTACLE or alongside):
                        blocker, blocker_station, nearest = item, station, gap
                elif gap < (sight if occupant.flags & (OBSTACLE | AT_CURB) else speed):
                    kept = clamp(clearance - _EDGE, least, _CLEARANCE)
                    keep = occupant.half_width + car.width / 2 + kept
                    if occupant.offset > 0.0:
                        high = min(high, occupant.offset - keep)
                    else:
                        low = max(low, occupant.offset + keep)
                    acceleration = min(
                        acceleration, max(to_slow_down(speed, 4.0 + 20.0 * clearance, gap, dt), -BRAKING)
                    )
            item = next_occupant(occupancy, occupant)
        station -= graph.lanes[lane].length
        lane = lane_after(graph, table_of(scene, car), graph.lanes[lane]) if -station < horizon(speed) else -1
        if lane < 0:
            break
    was_passing, driver.borrowed = driver.borrowed, -1
    shift = (
        clamp(driver.bias if blocker < 0 else 0.0, low, high)
        if low <= high
        else clamp((low + high) / 2, -slack, slack)
    )
    if (
        car.kind == CYCLIST
        and abs(shift) < abs(driver.shift) <= slack
        and _is_being_passed(scene, occupancy, car)
    ):
        driver.bias = driver.shift
        return acceleration
    driver.shift, driver.slope = shift, slope
    if blocker >= 0 and car.place.vacated < 0:
        obstacle = occupancy.items[blocker]
        under_way = (
            (was_passing >= 0 and driver.waiting_time < _HESITATION)
            or abs(offset) > slack + _UNDER_WAY
            or (abs(offset) > _UNDER_WAY and nearest < 4.0 and obstacle.flags & STALLED != 0)
        )
        wanted = obstacle.flags & STALLED and speed < _PASSING_SPEED + 1.0
        if (
            nearest < _PULL_OUT
            and (wanted or (under_way and nearest < 0.0))
            and _borrow(scene, occupancy, cars, car, me, index, obstacle, blocker_station, under_way)
        ):
            if under_way and was_passing >= 0 and _is_upstream(scene, car, was_passing):
                driver.borrowed = was_passing
            return min(acceleration, (_PASSING_SPEED - speed) / max(dt, 0.5))
        # Even where a car that pulls out ahead hides the obstacle.
        if obstacle.flags & STALLED and nearest > 0.0 and abs(offset) <= slack:
            halting = to_slow_down(speed, 0.0, nearest - room_to_pull_out(car, obstacle), dt)
            acceleration = min(acceleration, max(halting, -FIRM_BRAKING))
    if was_passing >= 0 and abs(offset) > slack:  # It is on its way back.
        driver.borrowed = was_passing
    return acceleration


@inline
def _is_being_passed(scene: CompiledScene, occupancy: Occupancy, car: Car) -> bool:
    station = scene.graph.segments[car.place.segment].station + car.place.along
    item = first_occupant(occupancy, car.place.lane)
    while item >= 0:
        occupant = occupancy.items[item]
        item, reach = next_occupant(occupancy, occupant), occupant.half_length + car.length / 2
        sight = reach + _PASSING_TIME * max(occupant.speed - car.speed, 0.0) + 1.0
        if occupant.flags & (ON_ROUTE | CYCLING) == ON_ROUTE and -sight < occupant.station - station < reach:
            return True
    return False


@helper
def _borrow(
    scene: CompiledScene,
    occupancy: Occupancy,
    cars: Records[Car],
    car: Car,
    me: int,
    index: int,
    obstacle: Occupant,
    station: float,
    under_way: bool,
) -> bool:
    """Pass on the lane beside, if it stays free. `station` is the car's, on the obstacle's lane."""
    segment, driver = scene.graph.segments[index], car.driver
    end, left, right = _row_of_obstacles(scene, occupancy, car, me, obstacle)
    length, (along, offset) = end - station + car.length / 2 + _RETURN, local(segment, car.x, car.y)
    if not under_way and (
        length >= min(_LONGEST_PASS, free_run(scene, obstacle.lane, station) + _RETURN / 2)
        or driver.halt_at - driver.odometer < length
        or (car.controlled and table_of(scene, car).entries[index].cost < length - _RETURN / 2)
        or _has_driver_ahead(scene, occupancy, car, me, segment.lane, segment.station + along, length)
    ):
        return False
    for side in (-1.0, 1.0):
        shift = left - car.width / 2 - _CLEARANCE if side < 0.0 else right + car.width / 2 + _CLEARANCE
        if (under_way and side * (offset + driver.shift) < 0.0) or abs(shift) > 3 * segment.half_width:
            continue
        lender = segment_aside(scene, car, index, along, _next_lane(segment.half_width, shift))[0]
        if lender >= 0 and not under_way:
            may_cross = (
                _is_oncoming(scene, index, lender)
                or lender in (segment.left, segment.right)
                or cars[obstacle.car].driver.waiting_time > _PATIENCE
            )
            lender = _free_lender(scene, occupancy, car, me, index, shift, length) if may_cross else -1
        if lender >= 0:
            driver.shift, driver.borrowed, driver.loan_end = shift, lender, driver.odometer + length
            return True
    return False


@inline
def _row_of_obstacles(
    scene: CompiledScene, occupancy: Occupancy, car: Car, me: int, first: Occupant
) -> tuple[float, float, float]:
    """The end, the left edge and the right edge of it and those after it that leave no room to pull in."""
    end, lane, start = first.station + first.half_length, as_int(first.lane), 0.0
    left, right = first.offset - first.half_width, first.offset + first.half_width
    for _ in range(MAX_LANES_AHEAD):
        reached, item = end, first_occupant(occupancy, lane)
        while item >= 0:
            occupant = occupancy.items[item]
            centre, item = start + occupant.station, next_occupant(occupancy, occupant)
            is_near = first.station < centre < reached + _RETURN + occupant.half_length
            if (
                occupant.flags & OBSTACLE
                and occupant.car != me
                and is_near
                and _is_in_way(car, occupant, 0.0)
            ):
                end = max(end, centre + occupant.half_length)
                left = min(left, occupant.offset - occupant.half_width)
                right = max(right, occupant.offset + occupant.half_width)
        if end == reached:
            start += scene.graph.lanes[lane].length
            lane = lane_after(scene.graph, table_of(scene, car), scene.graph.lanes[lane])
            if lane < 0 or start > end + _RETURN:
                break
    return end, left, right


@inline
def _is_in_way(car: Car, occupant: Occupant, offset: float) -> bool:
    """Of the car, at this offset on the occupant's lane."""
    apart = abs(occupant.offset - offset) - occupant.half_width - car.width / 2
    return not occupant.flags & OBSTACLE or apart < LEAST_CLEARANCE * (offset != 0.0)


@inline
def _next_lane(half_width: float, shift: float) -> float:
    """How far to the right the lane lies that this shift leads onto."""
    return math.copysign(max(abs(shift), 2.0 * half_width), shift)


@inline
def _has_driver_ahead(
    scene: CompiledScene, occupancy: Occupancy, car: Car, me: int, lane: int, station: float, length: float
) -> bool:
    """Within `length`: one whose turn it is to pass, or who could take the room to pull in again."""
    for _ in range(MAX_LANES_AHEAD):
        item = first_occupant(occupancy, lane)
        while item >= 0:
            occupant = occupancy.items[item]
            is_near = (
                -occupant.half_length
                < occupant.station - station
                < length - car.length / 2 + occupant.half_length
            )
            waits_aside = occupant.flags & AT_CURB and occupant.speed == 0.0 and car.kind != CYCLIST
            if (
                occupant.flags & (BODY | OBSTACLE) == BODY
                and occupant.car != me
                and is_near
                and not waits_aside
            ):
                return True
            item = next_occupant(occupancy, occupant)
        station -= scene.graph.lanes[lane].length
        lane = lane_after(scene.graph, table_of(scene, car), scene.graph.lanes[lane])
        if lane < 0 or -station > length:
            break
    return False


@helper
def segment_aside(
    scene: CompiledScene, car: Car, index: int, along: float, aside: float
) -> tuple[int, float]:
    """Another lane's segment `aside` to the right of here, past no curb, or -1; and the station there."""
    segment = scene.graph.segments[index]
    x = segment.x + along * segment.ux - aside * segment.uy
    y = segment.y + along * segment.uy + aside * segment.ux
    found = locate(scene.graph, table_of(scene, car), x, y, np.float64(segment.z), 0.0, 0.0)
    other = scene.graph.segments[found]
    other_along, other_offset = local(other, x, y)
    is_on_it = other.lane != segment.lane and abs(other_offset) <= other.half_width - 0.5
    ux, uy = math.copysign(1.0, aside) * segment.ux, math.copysign(1.0, aside) * segment.uy
    is_on_it = is_on_it and cast_ray(scene.curbs, x, y, np.float64(segment.z), uy, -ux, abs(aside)) == abs(
        aside
    )
    return as_int(found) if is_on_it else -1, other.station + other_along


@inline
def _is_oncoming(scene: CompiledScene, index: int, other: int) -> bool:
    segments = scene.graph.segments
    return segments[index].ux * segments[other].ux + segments[index].uy * segments[other].uy < 0.0


@inline
def _is_upstream(scene: CompiledScene, car: Car, earlier: int) -> bool:
    """Is the segment that it borrowed earlier on another lane, which oncoming cars reach first?"""
    segments = scene.graph.segments
    return segments[earlier].lane != segments[car.driver.borrowed].lane and _is_oncoming(
        scene, car.place.segment, earlier
    )


@inline
def _free_lender(
    scene: CompiledScene, occupancy: Occupancy, car: Car, me: int, index: int, shift: float, length: float
) -> int:
    """If the stretch beside is free: the segment to borrow, on the lane that others reach first. Or -1."""
    segments, borrowed = scene.graph.segments, -1
    along, aside = local(segments[index], car.x, car.y)[0], _next_lane(segments[index].half_width, shift)
    for _ in range(int((length - _RETURN / 2) / _STRIDE) + 1):
        while along > segments[index].length:
            along -= max(np.float64(segments[index].length), 0.01)
            index = segment_after(scene.graph, table_of(scene, car), index)
            if index < 0:
                return borrowed
        lender, station = segment_aside(scene, car, index, along, aside)
        if lender < 0 or free_run(scene, segments[lender].lane, station) < 0.0:
            return -1
        oncoming, lane = _is_oncoming(scene, index, lender), segments[lender].lane
        ahead, seconds = _STRIDE + _RETURN / 2, length / _PASSING_SPEED if oncoming else _MERGING_TIME
        first, last = (
            (station - ahead, station + car.length) if oncoming else (station - car.length, station + ahead)
        )
        # Where the car would be, from the middle of that lane and as its own traffic sees it.
        offset = (shift - math.copysign(2.0 * segments[index].half_width, shift)) * (
            -1.0 if oncoming else 1.0
        )
        if not _is_free(occupancy, lane, car, me, offset, first, last, seconds):
            return -1
        if borrowed < 0 or (oncoming and lane != segments[borrowed].lane):
            borrowed = lender
        along += _STRIDE
    return borrowed


@inline
def _is_free(
    occupancy: Occupancy,
    lane: int,
    car: Car,
    me: int,
    offset: float,
    first: float,
    last: float,
    seconds: float,
) -> bool:
    """Is nobody between these stations, nor so near that they would be there within `seconds`?"""
    item = first_occupant(occupancy, lane)
    while item >= 0:
        occupant = occupancy.items[item]
        speed = max(occupant.speed, 0.0)
        run = speed * seconds
        if car.driver.waiting_time > _PATIENCE:  # By now, others will stop for it.
            run = min(run, stopping_distance(speed, 1.0, BRAKING))
        nose = occupant.station + occupant.half_length + run
        is_near = nose > first and occupant.station - occupant.half_length < last
        if occupant.car != me and is_near and _is_in_way(car, occupant, offset):
            return False
        item = next_occupant(occupancy, occupant)
    return True
