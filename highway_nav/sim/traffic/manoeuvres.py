"""The last resort in a gridlock: one car backs up, and another squeezes by. Both heed bodies, not claims."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.memory import copy_record
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import in_frame, touches_segment
from highway_nav.geometry.segments import clamp, norm
from highway_nav.navigation.matching import local
from highway_nav.sim.chance import below, uniform
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import (
    BACKS_OFF,
    KEEPS_LANE,
    NO_CLAIM,
    NO_MANOEUVRE,
    SHUNTS,
    SQUEEZES,
    STANDING,
    TRAFFIC,
    WARY,
    Car,
    World,
)
from highway_nav.sim.steering import FULL_LOCK, lock_of, roll_back
from highway_nav.sim.traffic.announcing import STALL_TIME
from highway_nav.sim.traffic.bodies import ALIGNED, crossing_car, free_way, touched_car
from highway_nav.sim.traffic.gridlock import breaks_cycle
from highway_nav.sim.traffic.occupancy import Occupancy
from highway_nav.sim.traffic.rerouting import take_detour
from highway_nav.sim.traffic.stop_lines import first_zone, must_stop, next_zone

WEDGED = 10.0
"""[s] A car that has stood this long in a gridlock looks for one that could back out of its way."""

_STUCK = 40.0  # [s] After this long, a queue backs up too, and a car squeezes on whatever others claim.
_TRIES = 2.0  # a second
_SIGHT = 12.0  # [m] in which a car looks for the body that is in its way
_FURTHEST = 10  # [m] that a car backs up at one go
_GAIN = 2.0  # [m] of free way, for which that is worth it
_BACKING_SPEED, _SQUEEZING_SPEED = 1.0, 2.0  # [m/s]
_BACK_STEP, _BACK_MARGIN = 0.25, 0.1  # [m]
_TIME = 12.0  # [s] that a manoeuvre may take, on top of its distance at backing speed
_LEEWAY, _MOST_LEEWAY = 0.5, 2.0  # [m] by which a car's ends may swing further out of its lane
_NEAR = 12.0  # [m]
_ASTRAY = 1.5  # [m] out of its lane


@helper
def manoeuvre(
    scene: CompiledScene,
    occupancy: Occupancy,
    world: World,
    cars: Records[Car],
    me: int,
    time: float,
    dt: float,
) -> bool:
    """Start, go on with or end the manoeuvre of a car that has just planned. Is it making one?"""
    car, claim = cars[me], cars[me].claim
    if claim.manoeuvre != NO_MANOEUVRE:
        _go_on(cars, me, dt)
    # Where cars have pressed on right up to each other, claims alone do not keep them apart.
    is_close = claim.presses_on or (claim.inside > car.driver.odometer and car.driver.waiting_time > WEDGED)
    if claim.manoeuvre <= WARY and is_close and claim.idle <= STALL_TIME:
        further = claim.manoeuvre_end - car.driver.odometer if claim.manoeuvre == WARY else 0.0
        _begin(car, WARY, max(further, car.length))
    if car.controlled and claim.waits_for < 0 and abs(car.place.offset) > _ASTRAY:
        claim.waits_for = free_way(scene, occupancy, cars, me, _GAIN)[1]  # No lane shows what holds it up.
    if (
        _is_wedged(cars, me)
        and uniform(world.dice) < _TRIES * dt
        and _way_to_line(scene, car, time, dt) > car.length
    ):
        _try_way_out(scene, occupancy, world, cars, me)
    if claim.manoeuvre <= WARY:
        return False
    claim.idle *= abs(car.speed) < STANDING
    claim.is_held_up, claim.is_free = True, False
    speed, blocker = manoeuvre_speed(scene, occupancy, cars, me, time, dt)
    if claim.manoeuvre != SQUEEZES:
        claim.held, claim.status = -math.inf, NO_CLAIM
        if blocker >= 0 and _can_back_up(car, cars[blocker]):
            _pass_back(car, cars[blocker])
    if not car.controlled:
        car.acceleration = (speed - car.speed) / dt
        if abs(speed) > abs(car.speed):
            car.acceleration = clamp(car.acceleration, -1.0, 1.0)
    return True


@helper
def manoeuvre_speed(
    scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], me: int, time: float, hold: float
) -> tuple[float, int]:
    """For a car that acts every `hold` seconds; and the car that is in its way, or -1."""
    car, claim, seconds = cars[me], cars[me].claim, max(1.0, 3 * hold)
    if claim.manoeuvre == SQUEEZES:
        way, blocker = free_way(scene, occupancy, cars, me, car.length)
        way = min(way, _way_to_line(scene, car, time, hold) - 1.0)
        if (blocker >= 0 and _is_reversing(cars[blocker])) or crossing_car(cars, me, 1.0) >= 0:
            way = 0.0
        return clamp(way / seconds, 0.0, _SQUEEZING_SPEED), blocker
    if not _is_reversing(car) or crossing_car(cars, me, -1.0) >= 0:
        return 0.0, -1
    way, blocker = _way_back(scene, occupancy, cars, me, 1.0, False)
    return -min(min(way, 1.0) / seconds, _BACKING_SPEED), blocker


@inline
def _is_wedged(cars: Records[Car], me: int) -> bool:
    """In a gridlock, held up while it squeezes by, or long behind a car that stays in a junction."""
    car, claim, waited = cars[me], cars[me].claim, cars[me].driver.waiting_time
    if car.crashed or claim.manoeuvre > WARY:
        return not car.crashed and claim.manoeuvre == SQUEEZES and waited > WEDGED / 2
    if waited <= WEDGED or not 0 <= claim.waits_for < len(cars):
        return False
    is_long = min(waited, cars[claim.waits_for].driver.waiting_time) > 2 * _STUCK
    return (is_long and claim.inside > car.driver.odometer) or breaks_cycle(cars, me, claim.waits_for)


@inline
def _is_reversing(car: Car) -> bool:
    return car.claim.manoeuvre >= BACKS_OFF and car.driver.odometer > car.claim.manoeuvre_end


@inline
def _begin(car: Car, kind: int, distance: float) -> None:
    claim = car.claim
    claim.manoeuvre, claim.manoeuvre_end = kind, car.driver.odometer + distance
    claim.manoeuvre_time = _TIME + abs(distance) / _BACKING_SPEED


@inline
def _go_on(cars: Records[Car], me: int, dt: float) -> None:
    car, claim = cars[me], cars[me].claim
    claim.manoeuvre_time -= dt
    is_over = claim.manoeuvre_time < 0.0
    if claim.manoeuvre == WARY:
        claim.manoeuvre = WARY if car.driver.odometer < claim.manoeuvre_end else NO_MANOEUVRE
        return
    if claim.manoeuvre == SQUEEZES:
        is_over |= car.driver.odometer > claim.manoeuvre_end
    elif claim.manoeuvre == SHUNTS:
        if not _is_reversing(car) and car.speed > -STANDING:
            _begin(car, SQUEEZES, _FURTHEST + car.length)
    else:
        # It makes way for as long as a car squeezes by, and one in the queue behind it until its time is up.
        is_passed = False
        for other in cars:
            is_near = other.present and norm(other.x - car.x, other.y - car.y) < _NEAR
            is_passed |= is_near and other.claim.manoeuvre == SQUEEZES and other.speed > STANDING
        is_over &= not is_passed
    if is_over or car.crashed:
        _begin(car, WARY, _FURTHEST + car.length)


@helper
def _try_way_out(
    scene: CompiledScene, occupancy: Occupancy, world: World, cars: Records[Car], me: int
) -> None:
    """Try one manoeuvre, drawn by lot so that the same wedge is not met in the same way for ever."""
    car, dice, waited = cars[me], world.dice, cars[me].driver.waiting_time
    way, blocker = free_way(scene, occupancy, cars, me, _SIGHT)
    if way > car.length + _GAIN:
        if waited > _STUCK and breaks_cycle(cars, me, car.claim.waits_for):
            _begin(car, SQUEEZES, min(way, _SIGHT) - 1.0)
        return
    if _is_in_queue(car, cars[blocker]) or abs(cars[blocker].speed) > STANDING:
        return
    backer = me if uniform(dice) < 0.3 else blocker
    other = cars[backer]
    if backer != me and (other.claim.manoeuvre > WARY or not _can_move(other)):
        return
    copy_record(occupancy.trial, 1, cars, backer)
    other.claim.lock = lock_of(other) if uniform(dice) < 0.4 else (below(dice, 5) - 2) * (FULL_LOCK // 2)
    keeps_route = car.controlled or car.keeps_goal or car.driver.habits & KEEPS_LANE != 0
    if backer == me and not keeps_route and uniform(dice) < 0.5:
        take_detour(world, car)
    lock, detour, route_end = other.claim.lock, other.detour, other.driver.route_end
    distance = _distance_to_back(scene, occupancy, cars, me, backer, way, blocker)
    copy_record(cars, backer, occupancy.trial, 1)
    if distance > 0.0:
        other.claim.lock, other.detour, other.driver.route_end = lock, detour, route_end
        _begin(other, SHUNTS if backer == me else BACKS_OFF, -distance)
        if backer != me:
            _begin(car, SQUEEZES, way + car.length + other.length / 2)
            car.claim.manoeuvre_time = other.claim.manoeuvre_time


@inline
def _distance_to_back(
    scene: CompiledScene,
    occupancy: Occupancy,
    cars: Records[Car],
    me: int,
    backer: int,
    way: float,
    blocker: int,
) -> float:
    """Move `backer` back until car `me`, which has `way` before `blocker`, could get by; or return 0."""
    car, waited = cars[backer], cars[me].driver.waiting_time
    allowed = _swing(scene, car) + min(_LEEWAY * waited / (2 * WEDGED), _MOST_LEEWAY)
    heeds_curbs = car.controlled or not touches_segment(scene.curbs, car)
    for metres in range(0 if backer == me else 1, _FURTHEST + 1):
        if metres > 0 and _way_back(scene, occupancy, cars, backer, 1.0, waited > _STUCK)[1] >= 0:
            break
        for _ in range(round(min(metres, 1) / _BACK_STEP)):
            roll_back(scene.graph, car, _BACK_STEP)
        car.last_x, car.last_y = car.x, car.y
        if _swing(scene, car) > allowed or (heeds_curbs and touches_segment(scene.curbs, car)):
            break
        start = metres if backer == me else 0
        freed, next_blocker = free_way(scene, occupancy, cars, me, start + way + 2 * car.length)
        # Head on, a car may have to back up more than once.
        if freed - start > way + _GAIN and (next_blocker != blocker or (metres > 4 and waited > 2 * _STUCK)):
            return metres + _BACK_STEP / 2
    return 0.0


@helper
def _way_back(
    scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], me: int, limit: float, with_queue: bool
) -> tuple[float, int]:
    """As `free_way`, in reverse. `with_queue`, a car behind that could back up too is not in the way."""
    copy_record(occupancy.trial, 0, cars, me)
    trial, way = occupancy.trial[0], 0.0
    trial.width += _BACK_MARGIN
    while way < limit:
        trial.last_x, trial.last_y = trial.x, trial.y
        roll_back(scene.graph, trial, _BACK_STEP)
        other = touched_car(trial, cars, me)
        if other >= 0 and not (with_queue and _can_back_up(cars[me], cars[other])):
            return max(way - _BACK_STEP, 0.0), other
        way += _BACK_STEP
    return math.inf, -1


@inline
def _swing(scene: CompiledScene, car: Car) -> float:
    """How far its nose or its tail is from its lane's centre."""
    segment = scene.graph.segments[car.place.segment]
    askew = car.hy * segment.ux - car.hx * segment.uy
    return abs(local(segment, car.x, car.y)[1]) + abs(askew) * car.length / 2


@inline
def _can_move(car: Car) -> bool:
    return car.role <= TRAFFIC and not car.crashed and car.driver.speed_factor > 0.02


@inline
def _is_in_queue(car: Car, leader: Car) -> bool:
    ahead, right = in_frame(car, leader.x - car.x, leader.y - car.y)
    return car.hx * leader.hx + car.hy * leader.hy > ALIGNED and ahead > car.length / 2 + 2 * abs(right)


@inline
def _can_back_up(car: Car, follower: Car) -> bool:
    """Could the follower make room for this car by backing up as well?"""
    is_free = follower.claim.manoeuvre not in (SQUEEZES, SHUNTS) and follower.speed < STANDING
    is_behind = in_frame(follower, car.x - follower.x, car.y - follower.y)[0] > follower.length / 2
    is_aligned = car.hx * follower.hx + car.hy * follower.hy > ALIGNED / 2
    return is_free and is_behind and is_aligned and _can_move(follower)


@inline
def _pass_back(car: Car, follower: Car) -> None:
    if not _is_reversing(follower):
        follower.claim.lock = lock_of(follower)
        _begin(follower, BACKS_OFF, car.claim.manoeuvre_end - car.driver.odometer)
        follower.claim.manoeuvre_time = car.claim.manoeuvre_time


@helper
def _way_to_line(scene: CompiledScene, car: Car, time: float, hold: float) -> float:
    """To what stops a car even in a gridlock: a light, a stop sign, or the end of its lane or its way."""
    segment = scene.graph.segments[car.place.segment]
    lane, station = segment.lane, segment.station + car.place.along
    way = math.inf if car.controlled else scene.lanes[lane].last_exit + 1.0 - station
    way = min(way, car.driver.halt_at + 1.0 - car.driver.odometer)
    zone = first_zone(scene, lane, station - car.length / 2)
    for _ in range(4):
        lane, zone, station = next_zone(scene, table_of(scene, car), lane, zone, station, _SIGHT)
        if zone < 0:
            break
        if scene.zones[zone].is_guarded and must_stop(scene, car, lane, zone, station, time, hold):
            return min(way, scene.zones[zone].line - station - car.length / 2)
        zone += 1
    return way
