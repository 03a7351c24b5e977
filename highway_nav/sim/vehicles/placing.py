"""Puts cars on the road."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.segments import norm
from highway_nav.navigation.matching import local, locate
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import CAR_LENGTH, CAR_WIDTH, VEHICLE, Car, drop_claim, set_role
from highway_nav.sim.steering import USUAL_SLOPE

START_CLEARANCE = 9.0
"""[m] along the lane, around a new car."""

_SIDE_CLEARANCE = 1.5  # [m] from a lane's centre
_START_RUN = 7.5  # [m] of the clearance are a car's own way to a halt, at the usual speed of a start.
_STRAIGHT = 6.0  # [m] Further along than this, the lane may have bent away from its segment's line.
_BEND = 0.25  # metres sideways per metre
_ONCOMING = -0.9  # the cosine of a car that is on the other side of the road, if it is not straight ahead


@inline
def new_car(car: Car, role: int) -> None:
    """A standing car of the usual size, with an average driver and no goal."""
    place, driver, claim = car.place, car.driver, car.claim
    set_role(car, role)
    car.kind, car.length, car.width = VEHICLE, CAR_LENGTH, CAR_WIDTH
    car.speed = car.acceleration = car.steering = place.along = place.offset = 0.0
    car.crashed = car.keeps_goal = claim.is_held_up = claim.is_free = claim.is_at_red = claim.circles = False
    claim.is_early = False
    car.goal = car.track = place.previous_lane = place.vacated = claim.halted_at = claim.rival = -1
    place.segment = place.lane = claim.rank = car.detour = 0
    driver.odometer = driver.route_end = driver.waiting_time = driver.until_rethink = (
        driver.until_recovery
    ) = 0.0
    driver.slope, claim.refused, claim.idle = USUAL_SLOPE, 0.0, 0.0
    driver.wander = driver.bias = driver.until_release = 0.0
    driver.top_speed, driver.halt_at, driver.habits = math.inf, math.inf, 0
    driver.target_lane, driver.exponent = -1, 4.0
    driver.gains.speed = driver.gains.closing = driver.gains.gap = 0.0
    drop_claim(car)
    driver.speed_factor, driver.headway, driver.max_acceleration, driver.politeness = 1.0, 1.2, 2.5, 0.0


@inline
def stand_on(scene: CompiledScene, car: Car, index: int) -> None:
    """In the middle of the segment."""
    segment, place = scene.graph.segments[index], car.place
    place.segment, place.lane, place.along = index, segment.lane, segment.length / 2
    car.z, car.heading, car.hx, car.hy = segment.z, segment.heading, segment.ux, segment.uy
    car.x = car.last_x = segment.x + place.along * car.hx
    car.y = car.last_y = segment.y + place.along * car.hy
    scale = 1.0 / norm(car.hx, car.hy)  # The segment's are only float32.
    car.hx, car.hy = car.hx * scale, car.hy * scale


@inline
def shift_car(car: Car, ahead: float, right: float) -> None:
    """From where `stand_on` put it."""
    car.x = car.last_x = car.x + ahead * car.hx - right * car.hy
    car.y = car.last_y = car.y + ahead * car.hy + right * car.hx
    car.place.along, car.place.offset = car.place.along + ahead, right


@helper
def find_lane(scene: CompiledScene, car: Car, height: float) -> None:
    """Set `car.place` from the pose. A NaN `height` admits every level."""
    place = car.place
    place.segment = locate(scene.graph, scene.goals[max(car.goal, 0)], car.x, car.y, height, car.hx, car.hy)
    place.along, place.offset = local(scene.graph.segments[place.segment], car.x, car.y)
    place.lane = scene.graph.segments[place.segment].lane


@helper
def leave_log(scene: CompiledScene, car: Car, role: int) -> None:
    """A logged car drives by itself from here, to where its log ends."""
    set_role(car, role)
    car.goal, car.track = scene.log.tracks[car.track].goal, -1
    find_lane(scene, car, car.z)


@helper
def is_free(scene: CompiledScene, cars: Records[Car], index: int, clearance: float, speed: float) -> bool:
    """Is no car within `clearance` of a segment's centre, along its lane, or too near to brake for it?

    The new car there has `speed`, or 0 if it is about as slow as at the usual start.
    """
    for car in cars:  # noqa: SIM110 (numba has no generators)
        if car.present and clearance_from(scene, car, index, speed) < clearance:
            return False
    return True


@inline
def clearance_from(scene: CompiledScene, car: Car, index: int, speed: float) -> float:
    """What is left of the distance to a new car on the segment, after braking. It is inf off that lane."""
    segment = scene.graph.segments[index]
    along, across = local(segment, car.x, car.y)
    away, sine = abs(along - segment.length / 2), abs(car.hx * segment.uy - car.hy * segment.ux)
    reach = _SIDE_CLEARANCE + (car.width + sine * car.length) / 2
    facing = car.hx * segment.ux + car.hy * segment.uy
    if away > _STRAIGHT and facing > _ONCOMING:
        reach += _BEND * away
    towards = car.speed * facing * (1.0 if along < 0.0 else -1.0)
    own = speed if along < 0.0 else -speed  # like `towards`, so negative for one that the new car follows
    closing = towards * abs(towards) - own * abs(own)
    braking = max(closing, 0.0) / (2 * BRAKING) + max(towards, speed) - _START_RUN
    return away - max(braking, 0.0) - car.length / 2 if abs(across) < reach else math.inf
