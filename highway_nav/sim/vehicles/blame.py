"""What a controlled car hit, and whether that was its fault, by the rule of the nuPlan benchmark."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import extent, first_contact, in_frame
from highway_nav.geometry.grid import LEVEL_GAP
from highway_nav.geometry.segments import norm
from highway_nav.navigation.matching import local
from highway_nav.sim.scenes.logs import step_at
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.signals import signal_time
from highway_nav.sim.state import REPLAYED, STANDING, Agent, Car, Outcome, World

REAR_AXLE = 0.3
"""As a share of a car's length, behind its centre."""
BEHIND = math.cos(math.radians(150))
"""The cosine of the bearing from the rear axle, beyond which a road user is behind the car."""

_STOPPED = 0.05  # [m/s]
_BUMPER = 0.05  # [m] Boxes that have only just met do not overlap yet.


@helper
def judge_collision(
    scene: CompiledScene, world: World, cars: Records[Car], me: int, agent: Agent, outcome: Outcome
) -> None:
    """After a physics step. Of several collisions in one action, the first at fault is told, or the first."""
    car, was_touching, was_at_fault = cars[me], agent.touched_at == world.ticks - 1, agent.was_at_fault
    for number in range(len(cars)):
        other = cars[number]
        if number == me or not other.present or abs(other.z - car.z) >= LEVEL_GAP:
            continue
        contact = first_contact(car, other)
        if contact > 1.0:
            continue
        if contact == 0.0 and was_touching:  # Or a car that came from behind would end up in front.
            at_fault = was_at_fault
        else:
            at_fault = not _has_just_appeared(scene, world, other) and _is_at_fault(
                scene, car, other, contact, world.dt
            )
        agent.was_at_fault = at_fault or (agent.was_at_fault and agent.touched_at == world.ticks)
        agent.touched_at = world.ticks
        if outcome.hit_id < 0 or (at_fault and not outcome.at_fault):
            outcome.hit_id, outcome.hit_kind, outcome.at_fault = other.id, other.kind, at_fault
            outcome.hit_replayed = other.role == REPLAYED


@inline
def _has_just_appeared(scene: CompiledScene, world: World, other: Car) -> bool:
    """A track that starts late, or comes back after a gap, could not be seen in time."""
    if other.role != REPLAYED:
        return False
    return not scene.log.valid[other.track, step_at(scene.log, signal_time(world) - world.dt)]


@inline
def _is_at_fault(scene: CompiledScene, car: Car, other: Car, contact: float, dt: float) -> bool:
    """`contact` is the share of their last moves after which they met. In reverse, the rear is the front."""
    speed = in_frame(car, car.x - car.last_x, car.y - car.last_y)[0] / dt
    if abs(speed) < _STOPPED or abs(speed) < STANDING <= abs(other.speed):
        return False
    if abs(other.speed) < _STOPPED:
        return True
    dx = contact * (other.x - car.x) + (1.0 - contact) * (other.last_x - car.last_x)
    dy = contact * (other.y - car.y) + (1.0 - contact) * (other.last_y - car.last_y)
    ahead, right = in_frame(car, dx, dy)
    from_axle = (ahead if speed > 0.0 else -ahead) + REAR_AXLE * car.length
    if from_axle < BEHIND * norm(from_axle, right):
        return False
    to_front = math.copysign(car.length / 2, speed)
    return _touches_bumper(car, other, dx - to_front * car.hx, dy - to_front * car.hy) or straddles(
        scene, car
    )


@inline
def _touches_bumper(car: Car, other: Car, dx: float, dy: float) -> bool:
    """(dx, dy) leads from the middle of the car's bumper to the other's centre."""
    for ux, uy in ((car.hx, car.hy), (-car.hy, car.hx), (other.hx, other.hy), (-other.hy, other.hx)):
        bumper = _BUMPER + car.width / 2 * abs(car.hx * uy - car.hy * ux)
        if abs(dx * ux + dy * uy) > bumper + extent(other, ux, uy):
            return False
    return True


@inline
def straddles(scene: CompiledScene, car: Car) -> bool:
    """Is part of the car outside its lane?"""
    segment = scene.graph.segments[car.place.segment]
    sideways = extent(car, -float(segment.uy), float(segment.ux))
    return abs(local(segment, car.x, car.y)[1]) + sideways > segment.half_width
