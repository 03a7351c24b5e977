"""How far a car can go among the bodies of others, whatever their lanes and claims."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.memory import copy_record
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import extent, first_contact, in_frame
from highway_nav.geometry.grid import LEVEL_GAP
from highway_nav.geometry.segments import distance_to_segment
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import STANDING, WARY, Car
from highway_nav.sim.steering import roll
from highway_nav.sim.traffic.occupancy import (
    Occupancy,
)
from highway_nav.sim.vehicles.braking import stopping_distance

ALIGNED = 0.8
"""The cosine between cars in a queue."""

_TRIAL_STEP, _TRIAL_MARGIN = 0.5, 0.2  # [m]
_PASSING = 2.8  # [m] between the centres of cars that pass each other
_STARTING = 2.0  # [m/s]


@helper
def free_way(
    scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], me: int, limit: float
) -> tuple[float, int]:
    """How far, up to `limit`, the car can drive along its route before it touches a car; and that car."""
    copy_record(occupancy.trial, 0, cars, me)
    trial, way = occupancy.trial[0], 0.0
    trial.width, trial.speed = trial.width + _TRIAL_MARGIN, 1.0
    while way < limit:
        trial.last_x, trial.last_y = trial.x, trial.y
        if not roll(scene.graph, table_of(scene, trial), trial, _TRIAL_STEP):
            break
        other = touched_car(trial, cars, me)
        if other >= 0:
            return way, other
        way += _TRIAL_STEP
    return math.inf, -1


@helper
def touched_car(trial: Car, cars: Records[Car], me: int) -> int:
    """One that a copy of car `me` met in its last move, or -1."""
    for number in range(len(cars)):
        other = cars[number]
        reach = (trial.length + other.length) / 2 + 2.0
        is_near = (
            abs(other.x - trial.x) < reach
            and abs(other.y - trial.y) < reach
            and abs(other.z - trial.z) < LEVEL_GAP
        )
        if is_near and number != me and first_contact(trial, other) <= 1.0:
            # Cars that touch already must be able to part.
            width, trial.width, before = trial.width, cars[me].width, _separation(cars[me], other)
            parts, trial.width = before < _TRIAL_MARGIN and _separation(trial, other) >= before, width
            if not parts:
                return number
    return -1


@helper
def _separation(a: Car, b: Car) -> float:
    """The widest gap between their shadows on their own axes, which is negative if they overlap."""
    widest = -math.inf
    for ux, uy in ((a.hx, a.hy), (-a.hy, a.hx), (b.hx, b.hy), (-b.hy, b.hx)):
        widest = max(widest, abs((b.x - a.x) * ux + (b.y - a.y) * uy) - extent(a, ux, uy) - extent(b, ux, uy))
    return widest


@inline
def safe_way(
    scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], me: int, limit: float
) -> tuple[float, int]:
    """As `free_way`, but a wary car does not start across the way of one that moves."""
    is_starting = cars[me].claim.manoeuvre == WARY and cars[me].speed < _STARTING
    crosser = crossing_car(cars, me, 1.0) if is_starting else -1
    if not cars[me].claim.presses_on:
        limit = min(limit, _STARTING + stopping_distance(cars[me].speed, 1.0, BRAKING))
    return (0.0, crosser) if crosser >= 0 else free_way(scene, occupancy, cars, me, limit)


@helper
def crossing_car(cars: Records[Car], me: int, direction: float) -> int:
    """One that could not stop short of the ground just ahead of this car (1) or behind it (-1); or -1."""
    car = cars[me]
    reach = direction * (car.length / 2 + 1.0)
    x, y = car.x + reach * car.hx, car.y + reach * car.hy
    for number in range(len(cars)):
        other = cars[number]
        if other.present and other.speed > STANDING and other.claim.manoeuvre <= WARY:
            run = other.length / 2 + stopping_distance(other.speed, 1.0, BRAKING)
            is_following = direction * in_frame(car, other.x - car.x, other.y - car.y)[0] < -car.length / 2
            is_following &= car.hx * other.hx + car.hy * other.hy > ALIGNED
            near = distance_to_segment(x - other.x, y - other.y, run * other.hx, run * other.hy) < _PASSING
            if near and not is_following and number != me:
                return number
    return -1
