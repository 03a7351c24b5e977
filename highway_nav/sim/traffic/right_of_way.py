"""Who may enter a junction or a merge. A car claims its way through, and only when it can also leave.

A passage is a run of zones with no room to wait between them. It is claimed whole.
"""

import math

import numpy as np

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.navigation.matching import local
from highway_nav.navigation.segments import as_int
from highway_nav.sim.scenes.conflicts import EQUAL, GIVES_WAY, GOES_FIRST, Conflict
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.signals import RED, YELLOW, light_on
from highway_nav.sim.state import (
    IGNORES_AGENTS,
    NO_CLAIM,
    NO_ROOM,
    STANDING,
    TRAFFIC,
    WANTS,
    YIELDS_LATE,
    Car,
)
from highway_nav.sim.traffic.announcing import STALL_TIME, held_to
from highway_nav.sim.traffic.following import STANDING_GAP, behind, horizon
from highway_nav.sim.traffic.gridlock import EXIT_SIGHT, STARVED, breaks_cycle, exit_blocker
from highway_nav.sim.traffic.occupancy import (
    OBSTACLE,
    ON_ROUTE,
    QUEUEING,
    Occupancy,
    Occupant,
    first_occupant,
    is_ignored,
    next_occupant,
)
from highway_nav.sim.traffic.stop_lines import (
    AFTER_ALL,
    HALTING_ROOM,
    IN_JUNCTION,
    can_stop,
    first_zone,
    must_stop,
    next_zone,
    rank_under,
)
from highway_nav.sim.vehicles.braking import stopping_distance, to_slow_down

# How a passage is looked at: asked for, held but not yet entered, or past the point of stopping.
_ASKING, _HOLDING, _COMMITTED = range(3)

STOP_SHORT = 1.0
"""[m] of a line."""

_COURTESY = 25.0  # [s] After this long a refusal, a car goes before any that has been refused for less.
_CLEARING_TIME = 8.0  # [s] that a junction may take to empty
_ZIPPING = 2.0  # [s] The same where queues merge, so that they take turns.
_NOSED_IN = 3.0  # [m] into a conflict, an agent still stops for a driver who does not see it
_GAP_MARGIN = 1.0  # [s]
_CROSSING_SPEED = 4.0  # [m/s] assumed of a car that has yet to get going
_POLITE_BRAKING = 0.5  # [m/s2] that a car which gives way may force on the one that it merges before
_MOST_PASSAGES, _MOST_ZONES = 3, 32


@helper
def claim_way(
    scene: CompiledScene,
    occupancy: Occupancy,
    cars: Records[Car],
    car: Car,
    me: int,
    index: int,
    along: float,
    leader: int,
    leader_station: float,
    time: float,
    dt: float,
) -> tuple[float, float]:
    """Renew the claim of a car that is `along` segment `index`, behind the occupant `leader`.

    Returns the most that it may accelerate, and how far its nose may go, which is inf with a free way.
    """
    claim, segment, odometer = car.claim, scene.graph.segments[index], car.driver.odometer
    table, speed, half = table_of(scene, car), max(car.speed, 0.0), car.length / 2
    lane, station = as_int(segment.lane), segment.station + along
    granted, inside = claim.held - odometer, claim.inside - odometer
    claim.held = claim.wanted = claim.inside = -math.inf
    had_status, awaited, acceleration, halts = claim.status, claim.waits_for, math.inf, False
    claim.status, claim.waits_for, claim.is_at_red, claim.is_early = NO_CLAIM, -1, False, False
    reach, zone = max(horizon(speed) + 2 * speed * dt + half, inside), first_zone(scene, lane, station - half)
    for passage in range(_MOST_PASSAGES):
        lane, zone, station = next_zone(scene, table, lane, zone, station, reach)
        if zone < 0:
            break
        line = scene.zones[zone].line - station
        room = line - half
        if scene.zones[zone].is_guarded and must_stop(scene, car, lane, zone, station, time, dt):
            claim.inside = max(claim.inside, odometer + line + half) if line < inside else claim.inside
            claim.is_early = room > HALTING_ROOM and light_on(scene, lane, time) not in (YELLOW, RED)
            # If its last green was in vain, it goes on counting.
            if claim.refused > 0.0 and speed < STANDING:
                claim.status, claim.waits_for = had_status, awaited
            if claim.refused > STARVED and speed < STANDING:
                end = _survey(scene, occupancy, cars, car, me, lane, zone, station, -1, granted, time, dt)[3]
                claim.wanted = odometer + end
                claim.is_at_red = had_status == WANTS and not _opens_soon(scene, lane, time)
            return acceleration, room
        halts = halts or zone == claim.halted_at
        mode = _HOLDING if granted > line + 1.0 else _ASKING
        if not can_stop(car, room) or (mode == _HOLDING and line < inside):
            mode = _COMMITTED
        elif not _is_first(occupancy, cars, leader, leader_station, line):
            return acceleration, room
        if mode != _COMMITTED or passage == 0:
            claim.rank = (
                IN_JUNCTION if line < inside else rank_under(light_on(scene, scene.lanes[lane].guard, time))
            )
        too_soon = (
            mode == _ASKING and room > stopping_distance(speed, max(1.0, 2 * dt), BRAKING) + HALTING_ROOM
        )
        lane, zone, station, end, limit = _survey(
            scene, occupancy, cars, car, me, lane, zone, station, -1 if too_soon else mode, granted, time, dt
        )
        if (
            mode != _COMMITTED
            and not (too_soon or claim.presses_on)
            and _stops_within(occupancy, cars, leader, leader_station, end)
        ):
            claim.status, claim.waits_for = NO_ROOM, occupancy.items[leader].car
        if too_soon or claim.status != NO_CLAIM:
            claim.wanted, claim.status, claim.is_early = odometer + end, max(claim.status, WANTS), too_soon
            claim.inside = max(claim.inside, odometer + line + half) if line < inside else claim.inside
            return acceleration, room
        claim.held, acceleration = odometer + end, min(acceleration, limit)
        if room <= 0.0 or line < inside:
            inside = (
                max(end + car.length + STANDING_GAP, inside)
                if _is_cut_short(scene, car, zone, station, end)
                else end
            )
            claim.inside = odometer + inside
            # Its tail may still be in one junction while it waits for the next.
            claim.refused = 0.0 if end > half else claim.refused
        if zone < 0:
            break
    if not halts and claim.inside < odometer:
        claim.halted_at = -1
    return acceleration, math.inf


@inline
def _is_cut_short(scene: CompiledScene, car: Car, zone: int, station: float, end: float) -> bool:
    return zone >= 0 and scene.zones[zone].line - station < end + car.length + STANDING_GAP


@inline
def _opens_soon(scene: CompiledScene, lane: int, time: float) -> bool:
    return (
        light_on(scene, lane, time + _CLEARING_TIME) != RED
        or light_on(scene, lane, time + _CLEARING_TIME / 2) != RED
    )


@helper
def _will_open(scene: CompiledScene, outer: int, inner: int, time: float) -> bool:
    """Is the inner lane's light red or yellow, but green before the outer one's green is over?"""
    for seconds in range(0, 120, 2):
        if light_on(scene, inner, time + seconds) not in (YELLOW, RED):
            return seconds > 0
        if light_on(scene, outer, time + seconds) in (YELLOW, RED):
            break
    return False


@inline
def _is_first(occupancy: Occupancy, cars: Records[Car], leader: int, station: float, line: float) -> bool:
    """Does no car between this one and the line have to wait? `station` is on the leader's lane."""
    if leader < 0:
        return True
    occupant = occupancy.items[leader]
    other = cars[occupant.car]
    if held_to(occupant, other) - station > line or occupant.station - station > line:
        return True
    return _flows(occupant, other)


@inline
def _stops_within(occupancy: Occupancy, cars: Records[Car], leader: int, station: float, end: float) -> bool:
    """Must the leader wait before it is through a passage that ends `end` metres on?"""
    if leader < 0 or occupancy.items[leader].station - station > end:
        return False
    occupant = occupancy.items[leader]
    other = cars[occupant.car]
    if occupant.flags & OBSTACLE or other.role > TRAFFIC:
        return occupant.flags & OBSTACLE != 0
    return not other.claim.is_free and held_to(occupant, other) - station < end - 1.0


@helper
def _survey(
    scene: CompiledScene,
    occupancy: Occupancy,
    cars: Records[Car],
    car: Car,
    me: int,
    lane: int,
    zone: int,
    station: float,
    mode: int,
    granted: float,
    time: float,
    dt: float,
) -> tuple[int, int, float, float, float]:
    """Look through the passage that starts with `zone`, or only measure it if `mode` is -1.

    What bars the car is noted in its claim. Returns what `next_zone` does for the one after the passage, the
    distance to the passage's end, and the most that the car may accelerate within it.
    """
    table, claim, acceleration, end = table_of(scene, car), car.claim, math.inf, -math.inf
    first_lane, last_lane, last_station, waits_within, claim.rival = lane, lane, station, False, -1
    for count in range(_MOST_ZONES):
        end, last_lane, last_station = max(end, scene.zones[zone].end - station), lane, station
        for conflict in range(
            scene.zones[zone].first_conflict, scene.zones[zone].end_conflict if mode >= 0 else 0
        ):
            if first_occupant(occupancy, scene.conflicts[conflict].other) >= 0:
                limit = _meet(occupancy, cars, car, me, scene.conflicts[conflict], station, mode, dt)
                acceleration = min(acceleration, limit)
        lane, zone, station = next_zone(scene, table, lane, zone + 1, station, end + EXIT_SIGHT)
        if not _is_cut_short(scene, car, zone, station, end):
            break
        if count == _MOST_ZONES - 1 and not car.controlled:
            claim.circles = True
            if mode == _ASKING and car.driver.waiting_time < _COURTESY:
                claim.status = NO_ROOM
        line = scene.zones[zone].line - station
        if mode == _COMMITTED:
            is_new = granted < line + 1.0 and can_stop(car, line - car.length / 2)
            if is_new or (
                scene.zones[zone].is_guarded and must_stop(scene, car, lane, zone, station, time, dt)
            ):
                return lane, zone, station, end, acceleration
        elif mode >= 0 and scene.zones[zone].is_guarded:
            waits_within |= light_on(scene, lane, time + line / _CROSSING_SPEED / 2) in (YELLOW, RED)
            if claim.refused < STARVED and _will_open(scene, first_lane, lane, time):
                claim.status = NO_ROOM  # It would wait for that light across the others' way.
    if waits_within and claim.rival >= 0 and claim.status == NO_CLAIM and not claim.presses_on:
        claim.status, claim.waits_for = WANTS, claim.rival
    if mode in (_ASKING, _HOLDING):
        line = scene.zones[zone].line - station if zone >= 0 else math.inf
        crowder = exit_blocker(scene, occupancy, cars, car, me, last_lane, last_station, end, line)
        if crowder >= 0 and not claim.presses_on:
            # Where others keep taking the room as they pass, a starved car asks them to wait.
            passes = claim.refused > STARVED and cars[crowder].speed > QUEUEING and claim.status != NO_ROOM
            claim.status, claim.waits_for = WANTS if passes else NO_ROOM, crowder
    return lane, zone, station, end, acceleration


@inline
def _meet(
    occupancy: Occupancy,
    cars: Records[Car],
    car: Car,
    me: int,
    conflict: Conflict,
    station: float,
    mode: int,
    dt: float,
) -> float:
    """With all who are on or near the conflict's other lane. Returns the most that it may accelerate."""
    claim, speed, acceleration = car.claim, max(car.speed, 0.0), math.inf
    away = conflict.enter - station - car.length / 2
    if station - car.length / 2 > conflict.leave:
        return acceleration
    crossing = (conflict.leave - station + car.length / 2) / max(speed, _CROSSING_SPEED)  # [s]
    item = first_occupant(occupancy, conflict.other)
    while item >= 0:
        occupant = occupancy.items[item]
        other, item = cars[occupant.car], next_occupant(occupancy, occupant)
        if (
            occupant.car == me
            or not occupant.flags & ON_ROUTE
            or occupant.station - occupant.half_length > conflict.other_leave
        ):
            continue
        holds = held_to(occupant, other) > conflict.other_enter
        is_disregarded = claim.presses_on and _may_disregard(car, other, holds)
        if _is_behind(car, other) or is_disregarded or is_ignored(car, occupant):
            continue
        other_away = conflict.other_enter - occupant.station - occupant.half_length
        lead = occupant.station + conflict.shift - station  # in a merge, by how much the other is ahead
        # One that may stop on another way is no car to follow.
        is_merge = not math.isnan(conflict.shift) and (
            conflict.joins or mode == _COMMITTED or _flows(occupant, other)
        )
        gap, bars = abs(lead) - occupant.half_length - car.length / 2, False
        if holds:
            before = to_slow_down(speed, 0.0, away - STOP_SHORT / 2, dt) if away > 0.0 else -math.inf
            if is_merge and lead > 0.0:
                limit = max(before, behind(car, speed, gap, occupant.speed))
            elif is_merge:
                braking = _POLITE_BRAKING if _gives_way(conflict, car, other) else BRAKING
                bars, limit = mode == _ASKING and not _leaves_room(car, occupant, gap, braking), math.inf
            else:
                comes_anyway = car.controlled and other.driver.habits & IGNORES_AGENTS != 0
                limit = (
                    before
                    if (away > -_NOSED_IN if comes_anyway else away > 0.0 and other_away < away)
                    else math.inf
                )
                is_far = other_away > max(occupant.speed, 2 * _CROSSING_SPEED) * (crossing + 3 * _GAP_MARGIN)
                follows = speed < _CROSSING_SPEED and _clears_in_time(car, away, conflict, occupant, other)
                bars = mode != _COMMITTED and not (is_far or (follows and other_away < away))
            bars = bars and not (
                other_away > 0.0 and speed < STANDING and breaks_cycle(cars, me, occupant.car)
            )
            if limit < min(acceleration, 0.5) and claim.status == NO_CLAIM:
                claim.waits_for = occupant.car
            acceleration = min(acceleration, limit)
        elif mode == _ASKING and _wants(occupant, other, conflict) and _gives_way(conflict, car, other):
            if is_merge and other.claim.status == WANTS and occupant.speed > _CROSSING_SPEED:
                bars = lead > 0.0 or not _leaves_room(car, occupant, gap, _POLITE_BRAKING)
            else:
                margin = -_GAP_MARGIN if car.driver.habits & YIELDS_LATE else _GAP_MARGIN
                bars = other_away / max(occupant.speed, _CROSSING_SPEED) < crossing + margin
                bars |= other.claim.refused > STARVED
            bars = bars and not (speed < STANDING and breaks_cycle(cars, me, occupant.car))
            if bars and other.claim.is_at_red:
                bars, claim.rival = False, occupant.car
        if bars and claim.status != NO_ROOM:
            claim.status, claim.waits_for = WANTS, occupant.car
    return acceleration


@inline
def _may_disregard(car: Car, other: Car, holds: bool) -> bool:
    """For a car that presses on: is the other stuck, and neither about to start nor starved for longer?"""
    theirs = other.claim
    if other.driver.waiting_time <= STALL_TIME:
        return False
    if theirs.status != NO_CLAIM:
        return not theirs.presses_on and (holds or theirs.refused < max(car.claim.refused, 2 * STARVED))
    is_starting = theirs.is_free and theirs.idle < STALL_TIME and other.role <= TRAFFIC
    return theirs.waits_for >= 0 or not (theirs.presses_on or is_starting)


@inline
def _clears_in_time(car: Car, away: float, conflict: Conflict, occupant: Occupant, other: Car) -> bool:
    """Will the other be out of the conflict before a slow car, which is `away` from it, gets there?"""
    is_going = (
        other.claim.inside > other.driver.odometer and other.claim.is_free and other.claim.waits_for < 0
    )
    left = conflict.other_leave - occupant.station + occupant.half_length
    speed, rate = max(car.speed, 0.0), car.driver.max_acceleration
    arrival = (math.sqrt(speed * speed + 2 * rate * max(away, 0.0)) - speed) / rate
    return is_going and occupant.speed > 1.0 and left < (occupant.speed + 1.0) * (arrival + _GAP_MARGIN)


@inline
def _flows(occupant: Occupant, other: Car) -> bool:
    return occupant.speed > _CROSSING_SPEED and (other.role > TRAFFIC or other.claim.is_free)


@inline
def _is_behind(car: Car, other: Car) -> bool:
    """In the same lane, so that it follows anyway."""
    if other.role > TRAFFIC or other.place.lane != car.place.lane:
        return False
    return other.place.segment < car.place.segment or (
        other.place.segment == car.place.segment and other.place.along < car.place.along
    )


@inline
def _wants(occupant: Occupant, other: Car, conflict: Conflict) -> bool:
    """One that has no room to leave counts only for those who would take that room."""
    shares_exit = conflict.joins or (other.claim.refused > _COURTESY and not math.isnan(conflict.shift))
    if other.claim.status == NO_CLAIM or (other.claim.status == NO_ROOM and not shares_exit):
        return False
    return (
        occupant.station + other.claim.wanted - other.driver.odometer > conflict.other_enter
        and other.claim.idle == 0.0
    )


@inline
def _gives_way(conflict: Conflict, car: Car, other: Car) -> bool:
    own, theirs = car.claim, other.claim
    if other.role > TRAFFIC:
        return conflict.precedence != GOES_FIRST
    is_starving = max(own.refused, theirs.refused) > 2 * STARVED
    if own.rank != theirs.rank and IN_JUNCTION in (own.rank, theirs.rank) and not is_starving:
        return own.rank < theirs.rank
    in_queue = conflict.joins and not math.isnan(conflict.shift) and theirs.status == NO_ROOM
    if max(own.refused, theirs.refused) > (_ZIPPING if in_queue else _COURTESY):
        return own.refused < theirs.refused
    if own.rank != theirs.rank:
        return own.rank < theirs.rank
    return own.refused < theirs.refused if conflict.precedence == EQUAL else conflict.precedence == GIVES_WAY


@inline
def _leaves_room(car: Car, follower: Occupant, gap: float, braking: float) -> bool:
    """If the car merges `gap` before the follower, does that brake no harder than this?"""
    return gap > 0.0 and behind(car, max(np.float64(follower.speed), 0.0), gap, car.speed) > -braking


@helper
def is_clear_passage(
    scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], car: Car, me: int, index: int
) -> bool:
    """For a car that would appear in a zone, on segment `index`: could it have been granted its passage?"""
    segment = scene.graph.segments[index]
    station = segment.station + local(segment, car.x, car.y)[0]
    zone = first_zone(scene, segment.lane, station - car.length / 2)
    lane, zone, station = next_zone(scene, table_of(scene, car), segment.lane, zone, station, car.length)
    car.claim.status, car.claim.rank = NO_CLAIM, AFTER_ALL
    if zone >= 0:
        _survey(scene, occupancy, cars, car, me, lane, zone, station, _ASKING, 0.0, 0.0, 1.0)
    return car.claim.status == NO_CLAIM
