"""From actions to acceleration and steering, and back."""

import math

import numpy as np

from highway_nav.compiler.jit import helper, inline
from highway_nav.geometry.segments import clamp
from highway_nav.navigation.matching import local
from highway_nav.navigation.tables import segment_after
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import Agent, Car
from highway_nav.sim.vehicles.braking import for_bends
from highway_nav.sim.vehicles.dynamics import Controls, steering_along

CONTINUOUS, DISCRETE, META = range(3)
LANE_LEFT, IDLE, LANE_RIGHT, FASTER, SLOWER = range(5)

_SPEED_LAG = 0.6  # [s] as in highway-env


@inline
def _scaled(share: float, low: float, high: float) -> float:
    return low + (share + 1.0) * (high - low) / 2


@inline
def _share(value: float, low: float, high: float) -> float:
    return clamp(2 * (value - low) / max(high - low, 1e-9) - 1.0, -1.0, 1.0)


@inline
def speed_index(controls: Controls, speed: float) -> int:
    """The nearest target speed. A tie goes to the even index, as in highway-env."""
    speeds, nearest = controls.target_speeds, 0
    for index in range(len(speeds)):
        closer = abs(speeds[nearest] - speed) - abs(speeds[index] - speed)
        if closer > 0.0 or (closer == 0.0 and index % 2 == 0):
            nearest = index
    return nearest


@helper
def obey(
    scene: CompiledScene, controls: Controls, car: Car, agent: Agent, first: float, second: float
) -> None:
    """Apply an agent's entry of `Batch.actions`."""
    if controls.kind == META:
        order, target = order_of(controls, first), scene.graph.segments[agent.target]
        if order == LANE_LEFT and target.left >= 0:
            agent.target = target.left
        elif order == LANE_RIGHT and target.right >= 0:
            agent.target = target.right
        elif order >= FASTER:
            agent.target_speed = ordered_speed(controls, order, car.speed)
    else:
        set_controls(controls, car, first, second)


@inline
def order_of(controls: Controls, action: float) -> int:
    """With no lateral meta-actions, the three others are numbered from 0."""
    if controls.lateral:
        return int(action)
    return SLOWER if action == 0 else FASTER if action == 2 else IDLE


@inline
def action_for(controls: Controls, order: int) -> float:
    """The inverse of `order_of`."""
    if controls.lateral:
        return float(order)
    return 0.0 if order == SLOWER else 2.0 if order == FASTER else 1.0


@inline
def ordered_speed(controls: Controls, order: int, speed: float) -> float:
    """The target of a car at this speed, once it is told to go FASTER or SLOWER."""
    index = speed_index(controls, speed) + (1 if order == FASTER else -1)
    return controls.target_speeds[min(max(index, 0), len(controls.target_speeds) - 1)]


@inline
def set_controls(controls: Controls, car: Car, first: float, second: float) -> None:
    """From a continuous or a discrete action."""
    both = controls.longitudinal and controls.lateral
    if controls.kind == DISCRETE:
        first, second = divmod(first, controls.per_axis) if both else (first, 0.0)
        first, second = 2 * first / (controls.per_axis - 1) - 1.0, 2 * second / (controls.per_axis - 1) - 1.0
    limit = 1.0 if controls.clip else 1e3
    pedal, wheel = clamp(first, -limit, limit), clamp(second if both else first, -limit, limit)
    car.acceleration = (
        _scaled(pedal, controls.min_acceleration, controls.max_acceleration) * controls.longitudinal
    )
    car.steering = _scaled(wheel, controls.min_steering, controls.max_steering) * controls.lateral


@inline
def as_action(controls: Controls, acceleration: float, steering: float) -> tuple[float, float]:
    """The continuous or discrete action that comes closest."""
    pedal = _share(acceleration, controls.min_acceleration, controls.max_acceleration)
    wheel = _share(steering, controls.min_steering, controls.max_steering)
    both, first = controls.longitudinal and controls.lateral, pedal if controls.longitudinal else wheel
    if controls.kind != DISCRETE:
        return first, wheel
    levels = (controls.per_axis - 1) / 2
    if controls.longitudinal:  # Or a gentle wish would never move the pedal.
        first = clamp(first + clamp(first, -0.35 / levels, 0.35 / levels) * 1.2, -1.0, 1.0)
    first, wheel = np.rint((first + 1.0) * levels), np.rint((wheel + 1.0) * levels)
    return first * controls.per_axis + wheel if both else first, 0.0


@inline
def speed_control(target_speed: float, speed: float, dt: float) -> float:
    return (target_speed - speed) / max(_SPEED_LAG, dt)


@helper
def follow_target(scene: CompiledScene, controls: Controls, car: Car, agent: Agent, dt: float) -> None:
    """Under meta-actions: keep to the target lane and speed, take the route's turns, and slow for bends."""
    graph, index = scene.graph, agent.target
    for _ in range(64):
        following = segment_after(graph, table_of(scene, car), index)
        if local(graph.segments[index], car.x, car.y)[0] <= graph.segments[index].length or following < 0:
            break
        index = following
    agent.target, segment = index, graph.segments[index]
    target_speed = agent.target_speed
    if scene.speeds[index] < 0.99 * segment.speed_limit:
        target_speed = min(target_speed, scene.speeds[index])
    acceleration = speed_control(target_speed, car.speed, dt)
    acceleration = min(acceleration, for_bends(scene, car, index, local(segment, car.x, car.y)[0], dt))
    car.acceleration = clamp(acceleration, controls.min_acceleration, controls.max_acceleration)
    steering = (
        steering_along(scene, car, index, dt, dt) if target_speed >= 0.0 else _reversing(scene, car, agent)
    )
    car.steering = clamp(steering, controls.min_steering, controls.max_steering)


@helper
def _reversing(scene: CompiledScene, car: Car, agent: Agent) -> float:
    """The wheel angle that backs the car along its target lane, and past that lane's start straight on."""
    segments = scene.graph.segments
    while local(segments[agent.target], car.x, car.y)[0] < 0.0 and segments[agent.target].station > 0.0:
        agent.target -= 1
    segment = segments[agent.target]
    # In reverse it is the rear axle that follows an arc.
    offset = local(segment, car.x - car.hx * car.length / 2, car.y - car.hy * car.length / 2)[1]
    askew, way = car.hy * segment.ux - car.hx * segment.uy, math.copysign(1.0, car.speed)
    curvature = segment.turn / segment.length - (offset / car.length + 2 * way * askew) / car.length
    return math.atan(curvature * car.length)


@inline
def keep_speed(controls: Controls, car: Car, agent: Agent) -> None:
    """Meta-actions aim for the speed that the car has, as nearly as they can."""
    speeds = controls.target_speeds
    agent.target_speed = speeds[speed_index(controls, car.speed)] if len(speeds) > 0 else car.speed
