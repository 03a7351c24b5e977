"""How drivers differ from each other, and from the ideal."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.geometry.segments import clamp
from highway_nav.sim.chance import between, uniform
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.signals import signal_time
from highway_nav.sim.state import (
    BRAKES_HARD,
    CUTS_IN,
    CYCLIST,
    IGNORES_AGENTS,
    QUEUES,
    YIELDS_LATE,
    Car,
    World,
)
from highway_nav.sim.traffic.stop_lines import free_run

RETHINK_TIME = 0.6
"""[s] between a driver's thoughts of changing lanes."""

# The shares of imperfect drivers with each fault, added up. The rest ignore agents.
_SPEEDERS, _TAILGATERS, _CUTTERS, _BRAKERS, _LATE_YIELDERS = 0.22, 0.44, 0.62, 0.78, 0.94
_SPEEDING, _TAILGATING = (1.15, 1.35), (0.5, 0.8)  # a speed factor; a headway [s]
_BRAKING_INTERVAL, _BRAKING_TIME = 25.0, (0.6, 1.6)  # [s]
_WAVELENGTH = 140.0  # [m] of a driver's wandering
_MARGIN = 0.25  # [m] that a wandering car keeps inside its lane
_SETTLING = 25.0  # [m] before a stop line, by which a car is back in the middle
_DRIFT, _RIDERS_DRIFT = 0.03, 0.12  # metres sideways per metre
_SURGE, _SURGE_TIME, _SURGE_LENGTH = 0.85, 22.0, 250.0  # of a queue's speed: its share, [s] and [m]


@inline
def vary_driver(world: World, car: Car) -> None:
    dice, config, driver = world.dice, world.config, car.driver
    driver.speed_factor = between(dice, config.traffic_speed_factor.low, config.traffic_speed_factor.high)
    driver.headway = between(dice, config.traffic_headway.low, config.traffic_headway.high)
    driver.max_acceleration = between(dice, config.traffic_acceleration.low, config.traffic_acceleration.high)
    driver.politeness = between(dice, config.traffic_politeness.low, config.traffic_politeness.high)
    driver.until_rethink = between(dice, 0.0, RETHINK_TIME)
    driver.wander = between(dice, config.traffic_wander.low, config.traffic_wander.high)
    if config.traffic_imperfection > 0.0 and uniform(dice) < config.traffic_imperfection:
        _draw_fault(world, car)


@helper
def _draw_fault(world: World, car: Car) -> None:
    driver, draw = car.driver, uniform(world.dice)
    if draw < _SPEEDERS:
        driver.speed_factor = between(world.dice, _SPEEDING[0], _SPEEDING[1])
    elif draw < _TAILGATERS:
        driver.headway = between(world.dice, _TAILGATING[0], _TAILGATING[1])
    elif draw < _CUTTERS:
        driver.habits, driver.politeness = driver.habits | CUTS_IN, 0.0
    else:
        driver.habits |= (
            BRAKES_HARD if draw < _BRAKERS else YIELDS_LATE if draw < _LATE_YIELDERS else IGNORES_AGENTS
        )


@inline
def _wave(turns: float) -> float:
    """Close to sin(2 pi turns), and many times quicker."""
    phase = 2.0 * (turns - math.floor(turns)) - 1.0
    return 4.0 * phase * (abs(phase) - 1.0)


@inline
def follow_habits(scene: CompiledScene, world: World, car: Car, dt: float) -> None:
    driver = car.driver
    if driver.wander > 0.0 or car.kind == CYCLIST:
        step = (_RIDERS_DRIFT if car.kind == CYCLIST else _DRIFT) * car.speed * dt
        driver.bias += clamp(preferred_offset(scene, car) - driver.bias, -step, step)
    if driver.habits & QUEUES:
        driver.top_speed = queue_speed(world, car)
    driver.until_release -= dt
    may_brake = driver.habits & BRAKES_HARD and car.claim.held < driver.odometer
    if may_brake and uniform(world.dice) * _BRAKING_INTERVAL < dt:
        driver.until_release = between(world.dice, _BRAKING_TIME[0], _BRAKING_TIME[1])


@inline
def queue_speed(world: World, car: Car) -> float:
    """Waves of stop and go run back through a queue."""
    ahead = car.x * car.hx + car.y * car.hy
    return world.queue_speed * (
        1.0 + _SURGE * _wave(signal_time(world) / _SURGE_TIME + ahead / _SURGE_LENGTH)
    )


@helper
def preferred_offset(scene: CompiledScene, car: Car) -> float:
    """Junctions keep apart only those who drive in the middle of their lanes."""
    if car.kind == CYCLIST:
        return scene.streets.riding_offsets[car.place.segment]  # type: ignore[no-any-return]
    segment = scene.graph.segments[car.place.segment]
    if segment.connector or free_run(scene, segment.lane, segment.station) < _SETTLING + car.speed:
        return 0.0
    swing = 0.375 * car.length**2 * abs(segment.turn) / segment.length  # of its nose, in a bend
    room = max(segment.half_width - car.width / 2 - _MARGIN - swing, 0.0)
    phase = car.driver.odometer / _WAVELENGTH + 97.0 * car.driver.headway  # No two drivers share a headway.
    return clamp(car.driver.wander * _wave(phase), -room, room)
