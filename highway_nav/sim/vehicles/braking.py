"""Slowing down in time, for a point ahead and for bends."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.navigation.tables import lane_after
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import Car

MAX_LANES_AHEAD = 32


@inline
def stopping_distance(speed: float, reaction: float, braking: float) -> float:
    """For a driver who starts to brake after `reaction` seconds."""
    return speed * (speed / (2 * braking) + reaction)


@inline
def to_slow_down(speed: float, target: float, distance: float, dt: float) -> float:
    """The most that a car may accelerate for `dt`, and still be down to `target` within `distance`."""
    half = BRAKING * dt / 2
    squared = half * half + target * target + BRAKING * (2 * distance - speed * dt)
    return (max(math.sqrt(max(squared, 0.0)) - half, target) - speed) / dt


@helper
def for_bends(scene: CompiledScene, car: Car, index: int, along: float, dt: float) -> float:
    """The most that the car may accelerate, for the bends and speed limits ahead."""
    graph, speed = scene.graph, max(car.speed, 0.0)
    segment, acceleration = graph.segments[index], math.inf
    if not segment.last and scene.speeds[index + 1] < scene.speeds[index]:
        acceleration = to_slow_down(
            speed, scene.speeds[index + 1] * car.driver.speed_factor, segment.length - along, dt
        )
    chain = graph.lanes[segment.lane]
    ahead, reach = chain.length - segment.station - along, stopping_distance(speed, 2 * dt, BRAKING) + 1.0
    for _ in range(MAX_LANES_AHEAD):
        lane = lane_after(graph, table_of(scene, car), chain) if ahead < reach else -1
        if lane < 0:
            break
        acceleration = min(
            acceleration, to_slow_down(speed, scene.lanes[lane].speed * car.driver.speed_factor, ahead, dt)
        )
        chain = graph.lanes[lane]
        ahead += chain.length
    return acceleration
