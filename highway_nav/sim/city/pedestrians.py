"""Pedestrians walk from leg to leg, keep clear of each other, and cross where drivers can stop for them."""

import math

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import first_contact, in_frame
from highway_nav.geometry.grid import LEVEL_GAP
from highway_nav.geometry.segments import norm
from highway_nav.sim.chance import between, uniform
from highway_nav.sim.city.config import CityConfig
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.signals import OFF, RED, TURN_ON_RED, light_on, signal_time
from highway_nav.sim.scenes.streets.records import FOOTWAY, JAYWALK, MARKED_CROSSING
from highway_nav.sim.scenes.streets.roadsides import lane_clearance
from highway_nav.sim.state import (
    BLOCKED,
    CROSSING,
    LINGERING,
    PARKED,
    PEDESTRIAN,
    STANDING,
    STROLLING,
    WAITING,
    WALKING,
    Car,
    World,
    remove,
)
from highway_nav.sim.traffic.announcing import add_walker
from highway_nav.sim.traffic.occupancy import SIGNALS, Occupancy, first_occupant, is_ignored, next_occupant
from highway_nav.sim.vehicles.braking import stopping_distance
from highway_nav.sim.vehicles.placing import new_car

_SIZE = 0.6  # [m]
_SPEEDS = 1.0, 1.7  # [m/s]
_LINGERERS, _LINGERING = 0.2, (5.0, 60.0)  # their share at first, and for how long [s]
_ARRIVAL, _NEAR_ENOUGH = 0.4, 1.6  # [m] from a leg's end; and if someone stands there
_PERSONAL_SPACE, _BESIDE_CARS = 0.9, 0.5  # [m] to another's middle, and to a vehicle's side
_WARINESS = 0.8  # the share of its room that it takes, since others move too
_LONGEST_HALF = 7.0  # [m] of a vehicle
_WIDEST_SIDESTEP = 0.95  # [m] to the left of its leg
_TURNING_BACK, _CROSSING_OVER = 0.01, 1.5  # the odds, against 1 for walking on
_HESITATION = 1.0  # [s] on the road, before it gives up its claim
_SHORT_WAIT, _AT_CROSSING, _AT_LIGHTS = 4.0, 15.0, 70.0  # [s] before it turns back
_BRAKING, _JAYWALK_BRAKING, _HAZARD_BRAKING = 2.0, 3.0, 5.0  # [m/s2] that it asks of drivers
_REACTION = 0.6  # [s]
_WALK_TIME = 6.0  # [s] of red that it needs to set off
_ROADSIDE, _WIDEST_ROAD = 0.9, 40.0  # [m]


@inline
def new_pedestrian(world: World, car: Car, x: float, y: float, z: float) -> None:
    new_car(car, WALKING)
    car.kind, car.length, car.width = PEDESTRIAN, _SIZE, _SIZE
    car.x, car.y, car.z, car.last_x, car.last_y = x, y, z, x, y
    car.driver.top_speed = between(world.dice, _SPEEDS[0], _SPEEDS[1])


@helper
def add_pedestrian(
    scene: CompiledScene, world: World, cars: Records[Car], me: int, site: int, first: int
) -> None:
    """At the start of a leg. The slot stays empty if a pedestrian from slot `first` on is there."""
    car, leg = cars[me], scene.streets.legs[site]
    new_pedestrian(world, car, leg.x - leg.ux * leg.length, leg.y - leg.uy * leg.length, leg.z)
    for number in range(first, world.count):
        other = cars[number]
        is_near = (abs(other.x - car.x) < _NEAR_ENOUGH) & (abs(other.y - car.y) < _NEAR_ENOUGH)
        if is_near and other.kind == PEDESTRIAN and number != me:
            remove(car)
            return
    _take_leg(scene, car, site)
    face(car, leg.ux, leg.uy)
    if leg.kind == FOOTWAY and uniform(world.dice) < _LINGERERS:
        car.walk.stage, car.driver.until_release = (
            LINGERING,
            between(world.dice, _LINGERING[0], _LINGERING[1]),
        )
    car.speed = _SPEEDS[0] * (car.walk.stage == STROLLING)


@inline
def face(car: Car, ux: float, uy: float) -> None:
    scale = 1.0 / norm(ux, uy)
    car.hx, car.hy, car.heading = ux * scale, uy * scale, math.atan2(uy, ux)


@inline
def _take_leg(scene: CompiledScene, car: Car, number: int) -> None:
    leg, walk = scene.streets.legs[number], car.walk
    walk.leg, walk.x, walk.y, walk.stage = number, leg.x, leg.y, STROLLING if leg.kind == FOOTWAY else WAITING
    car.z, car.driver.waiting_time = leg.z, 0.0


@helper
def roadside_from(scene: CompiledScene, x: float, y: float, z: float, ux: float, uy: float) -> float:
    """How far in this direction the first point is that lies clear of the lanes."""
    way = 0.0
    while way < _WIDEST_ROAD:
        gap = lane_clearance(scene.graph, x + ux * way, y + uy * way, z)[0]
        if gap >= _ROADSIDE:
            break
        way += max(_ROADSIDE - gap, 0.1)
    return way


@inline
def move_pedestrians(world: World, cars: Records[Car]) -> None:
    for car in cars[world.first_local : world.count]:
        if car.role == WALKING:
            run, car.last_x, car.last_y = car.speed * world.dt, car.x, car.y
            car.x, car.y = car.x + run * car.hx, car.y + run * car.hy


@helper
def steer_pedestrians(
    scene: CompiledScene,
    occupancy: Occupancy,
    world: World,
    config: CityConfig,
    cars: Records[Car],
    order: NDArray[np.int32],
) -> None:
    dt = world.dt * world.decide_every
    for me in range(world.first_local, world.count):
        car, walk, driver = cars[me], cars[me].walk, cars[me].driver
        if car.role != WALKING:
            continue
        if car.crashed or walk.stage == LINGERING:
            driver.until_recovery, driver.until_release = (
                driver.until_recovery - dt,
                driver.until_release - dt,
            )
            car.speed, car.crashed = 0.0, car.crashed and driver.until_recovery > 0.0
            walk.stage = STROLLING if walk.stage == LINGERING and driver.until_release <= 0.0 else walk.stage
            continue
        way = norm(walk.x - car.x, walk.y - car.y)
        if way < (_NEAR_ENOUGH if driver.waiting_time > 0.0 else _ARRIVAL) and walk.stage != WAITING:
            _choose_leg(scene, world, config, car)
        if walk.stage in (WAITING, BLOCKED) and _may_cross(scene, occupancy, world, cars, me):
            walk.stage = CROSSING
        car.speed = 0.0
        if walk.stage in (STROLLING, CROSSING):
            _step(scene, cars, order, car, dt)
        driver.waiting_time = 0.0 if car.speed > 0.0 else driver.waiting_time + dt
        if driver.waiting_time > _HESITATION and walk.stage != LINGERING:
            _give_up(scene, world, config, car)


@inline
def _choose_leg(scene: CompiledScene, world: World, config: CityConfig, car: Car) -> None:
    if car.walk.leg < 0:
        car.walk.stage, car.driver.until_release = LINGERING, math.inf
        return
    legs, total, chosen = scene.streets.legs, 0.0, 0
    last = legs[car.walk.leg]
    for number in range(last.first_next, last.end_next):
        kind, odds = legs[number].kind, 1.0
        if number == last.back:
            odds = _TURNING_BACK
        elif kind == MARKED_CROSSING:
            odds = _CROSSING_OVER
        elif kind == JAYWALK:
            odds = config.jaywalking_share
        total += odds
        if uniform(world.dice) * total < odds:
            chosen = number
    _take_leg(scene, car, chosen if total > 0.0 else last.back)


@inline
def _give_up(scene: CompiledScene, world: World, config: CityConfig, car: Car) -> None:
    """Held up on the road, it first lets the traffic move on. If its way stays shut, it turns back."""
    walk, waited = car.walk, car.driver.waiting_time
    stage = walk.stage = BLOCKED if walk.stage == CROSSING else walk.stage
    if waited < _SHORT_WAIT:
        return
    if walk.leg < 0:
        way = roadside_from(scene, car.x, car.y, car.z, -car.hx, -car.hy)
        walk.x, walk.y, car.driver.waiting_time = car.x - car.hx * way, car.y - car.hy * way, 0.0
        face(car, -car.hx, -car.hy)
        return
    leg = scene.streets.legs[walk.leg]
    if stage != WAITING:
        _take_leg(scene, car, leg.back)
        walk.stage = stage
    elif leg.kind == JAYWALK or waited > (_AT_LIGHTS if leg.signalled >= 0 else _AT_CROSSING):
        walk.leg = leg.back
        _choose_leg(scene, world, config, car)


@helper
def _may_cross(scene: CompiledScene, occupancy: Occupancy, world: World, cars: Records[Car], me: int) -> bool:
    car, braking = cars[me], _HAZARD_BRAKING
    if car.walk.leg >= 0:
        leg, time = scene.streets.legs[car.walk.leg], signal_time(world)
        braking = _JAYWALK_BRAKING if leg.kind == JAYWALK else _BRAKING
        if leg.signalled >= 0 and car.walk.stage == WAITING:
            for then in (time, time + _WALK_TIME):
                if light_on(scene, leg.signalled, then) not in (OFF, RED, TURN_ON_RED):
                    return False
    first = occupancy.used[0]
    add_walker(scene, occupancy, car, me, True)
    for ground in occupancy.items[first : occupancy.used[0]]:
        item = first_occupant(occupancy, ground.lane)
        while item >= 0:
            occupant = occupancy.items[item]
            item, apart = next_occupant(occupancy, occupant), ground.station - occupant.station
            if cars[occupant.car].role == WALKING or occupant.flags == SIGNALS or is_ignored(car, occupant):
                continue
            speed, reach = max(occupant.speed, 0.0), ground.half_length + occupant.half_length
            stopping = stopping_distance(speed, _REACTION, braking) + 1.0 if speed > STANDING else 0.0
            if -reach < apart < reach + stopping:
                return False
    path = occupancy.trial[0]
    path.length, path.width = path.length - 1.0, _SIZE + _BESIDE_CARS
    for other in cars[world.first_local :]:
        if (
            other.role == PARKED
            and abs(other.x - car.x) < path.length + 3.0
            and first_contact(path, other) <= 1.0
        ):
            return False
    return True


@inline
def _step(scene: CompiledScene, cars: Records[Car], order: NDArray[np.int32], car: Car, dt: float) -> None:
    """Straight for its point if it can. It follows one who goes its way, and passes any other on the left."""
    dx, dy = car.walk.x - car.x, car.walk.y - car.y
    way = max(norm(dx, dy), 1e-6)
    ux, uy, wanted = dx / way, dy / way, min(car.driver.top_speed, way / dt)
    for turns in range(3):
        room, can_pass = _room_ahead(cars, order, car, ux, uy, dt, turns > 0 or car.walk.stage == CROSSING)
        speed = min(wanted, _WARINESS * room / dt)
        if turns > 0:
            speed = min(speed, _room_to_the_left(scene, car, ux, uy) / dt)
        if speed > (STANDING if turns else wanted / 2) or not can_pass:
            if speed > STANDING:
                car.speed = speed
                if ux * car.hx + uy * car.hy < 1.0 - 1e-6:
                    face(car, ux, uy)
            return
        ux, uy = (ux + uy) / math.sqrt(2.0), (uy - ux) / math.sqrt(2.0)


@inline
def _room_to_the_left(scene: CompiledScene, car: Car, ux: float, uy: float) -> float:
    """How far it may walk this way, and still be on its footway."""
    if car.walk.leg < 0:
        return math.inf
    leg = scene.streets.legs[car.walk.leg]
    left, drift = (car.x - leg.x) * leg.uy - (car.y - leg.y) * leg.ux, ux * leg.uy - uy * leg.ux
    return (_WIDEST_SIDESTEP - left) / drift if drift > 1e-3 else math.inf


@helper
def _room_ahead(
    cars: Records[Car], order: NDArray[np.int32], car: Car, ux: float, uy: float, dt: float, minds_cars: bool
) -> tuple[float, bool]:
    """How far it may walk this way, and whether it would step round whoever is there."""
    room, can_pass = math.inf, False
    step = car.driver.top_speed * dt
    reach = 2.5 * step + (_LONGEST_HALF if minds_cars else _PERSONAL_SPACE)
    for side in (1, -1):
        for rank in range(car.rank + side, len(cars) if side > 0 else -1, side):
            other = cars[order[rank]]
            dx, dy = other.x - car.x, other.y - car.y
            if abs(dx) > reach:
                break
            if abs(dy) > reach or abs(other.z - car.z) >= LEVEL_GAP:
                continue
            if other.role == WALKING:
                for run in (0.0, other.speed * dt):  # It may yet stop.
                    ahead = (dx + run * other.hx) * ux + (dy + run * other.hy) * uy
                    aside = (dy + run * other.hy) * ux - (dx + run * other.hx) * uy
                    if ahead > 0.0 and abs(aside) < _PERSONAL_SPACE:
                        gap = ahead - math.sqrt(_PERSONAL_SPACE**2 - aside * aside)
                        if gap < room:
                            room, can_pass = gap, other.speed * (other.hx * ux + other.hy * uy) < STANDING
            elif minds_cars:
                ahead, aside = in_frame(other, step * ux - dx, step * uy - dy)
                if (
                    abs(ahead) < other.length / 2 + _BESIDE_CARS
                    and abs(aside) < other.width / 2 + _BESIDE_CARS
                ):
                    return 0.0, False
    return room, can_pass
