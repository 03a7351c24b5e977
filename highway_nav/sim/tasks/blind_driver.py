"""The reference driver with its eyes shut: each car plans in a copy of its world that holds nobody else."""

import math

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, hot, inline
from highway_nav.compiler.memory import copy_record
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import in_frame, ray_to_box
from highway_nav.geometry.grid import LEVEL_GAP
from highway_nav.sim.batch import Batch
from highway_nav.sim.engine.arrays import new_state
from highway_nav.sim.engine.simulation import Simulation
from highway_nav.sim.engine.step import reference_actions
from highway_nav.sim.engine.task import Task
from highway_nav.sim.state import Car, drop_claim
from highway_nav.sim.steering import USUAL_SLOPE
from highway_nav.sim.tasks.driving_expert import CREEPING
from highway_nav.sim.traffic.following import behind
from highway_nav.sim.vehicles.controls import (
    DISCRETE,
    FASTER,
    IDLE,
    META,
    SLOWER,
    action_for,
    as_action,
    order_of,
    set_controls,
)
from highway_nav.sim.vehicles.dynamics import Controls

RAY_RANGE = 100.0
"""[m]"""

_SLOWER_BELOW, _FASTER_ABOVE = -0.5, 1.0  # [m/s2] that the ray allows, for meta-actions


class BlindDriver:
    """It remembers nothing: it keeps the lone worlds only to save allocating them at each step."""

    def __init__(self, has_ray: bool = False) -> None:
        """:param has_ray: it brakes for what one ray meets, straight ahead of its nose"""
        self._has_ray = has_ray
        self._alone: Task | None = None

    def actions(self, simulation: Simulation) -> NDArray[np.float64]:
        """(rows, 2) as in `Batch.actions`."""
        batch, seats = simulation.batch, simulation.seats()
        alone = self._lone_worlds(simulation, len(seats))
        actions = np.zeros((len(seats), 1, 2))
        _isolate(batch, seats, alone.batch)
        reference_actions(alone, actions)
        if self._has_ray:
            _brake_for_rays(batch, seats, alone.batch, actions)
        return actions[:, 0]

    def _lone_worlds(self, simulation: Simulation, rows: int) -> Task:
        alone, pool = self._alone, simulation.batch.pool
        if (
            alone is None
            or alone.batch.controls is not simulation.controls
            or len(alone.batch.worlds) != rows
        ):
            state = new_state(simulation.task, rows, 1)
            alone = state.task(simulation.task, state.batch(simulation.controls, pool))
        elif alone.batch.pool is not pool:
            alone = alone.replace(batch=alone.batch.replace(pool=pool))
        self._alone = alone
        return alone


@hot
def _isolate(batch: Batch, seats: NDArray[np.int64], alone: Batch) -> None:
    """World `row` of `alone` becomes that of the row's agent, with the agent alone in it."""
    for row in range(len(seats)):
        index, me = seats[row, 0], seats[row, 1]
        copy_record(alone.worlds, row, batch.worlds, index)
        copy_record(alone.cars[row], 0, batch.cars[index], me)
        copy_record(alone.agents[row], 0, batch.agents[index], me)
        for column in range(batch.parameters.shape[1]):
            alone.parameters[row, column] = batch.parameters[index, column]
        world = alone.worlds[row]
        world.agents, world.count, world.traffic = 1, 1, 0
        _forget_others(alone.cars[row, 0])


@inline
def _forget_others(car: Car) -> None:
    """The engine claims a controlled car's way among the others. Only its halt at a stop sign is its own."""
    claim, driver = car.claim, car.driver
    drop_claim(car)
    claim.refused = claim.idle = driver.route_end = 0.0
    claim.is_early = claim.is_at_red = claim.is_free = claim.is_held_up = False
    claim.rival, claim.rank, car.rank, driver.slope = -1, 0, 0, USUAL_SLOPE


@hot
def _brake_for_rays(
    batch: Batch, seats: NDArray[np.int64], alone: Batch, actions: NDArray[np.float64]
) -> None:
    """Follow whatever the ray meets, as traffic follows its leader."""
    if not batch.controls.longitudinal:
        return
    for row in range(len(seats)):
        index, me = seats[row, 0], seats[row, 1]
        world, car, action = batch.worlds[index], alone.cars[row, 0], actions[row, 0]
        if car.controlled:
            gap, speed_there = _cast_ray(batch.cars[index, : world.count], me)
            if gap < RAY_RANGE:
                most = behind(car, max(car.speed, 0.0), gap, max(speed_there, 0.0))
                hold = world.dt * world.substeps
                action[0], action[1] = _held_back(batch.controls, car, action[0], action[1], most, hold)


@helper
def _cast_ray(cars: Records[Car], me: int) -> tuple[float, float]:
    """How far the ray runs from the car's nose to a road user, and that one's speed along the ray."""
    car, gap, speed = cars[me], math.inf, 0.0
    x, y = car.x + car.hx * car.length / 2, car.y + car.hy * car.length / 2
    for number in range(len(cars)):
        other = cars[number]
        if number != me and other.present and abs(other.z - car.z) < LEVEL_GAP:
            ahead, right = in_frame(other, x - other.x, y - other.y)
            along, across = in_frame(other, car.hx, car.hy)
            run = ray_to_box(ahead, right, along, across, other.length, other.width)
            if run < gap:
                gap, speed = run, other.speed * along
    return gap, speed


@inline
def _held_back(
    controls: Controls, car: Car, first: float, second: float, most: float, hold: float
) -> tuple[float, float]:
    """The action, with an acceleration of `most` at most. It changes the car's controls."""
    if controls.kind == META:
        order = order_of(controls, first)
        if most < _SLOWER_BELOW:
            order = SLOWER
        elif order == FASTER and most < _FASTER_ABOVE:
            order = IDLE
        return action_for(controls, order), 0.0
    set_controls(controls, car, first, second)
    # A pedal with few positions would round a gentle halt to nothing, and the car would creep on.
    if controls.kind != DISCRETE or car.speed < CREEPING:
        most = max(most, -car.speed / hold)
    return as_action(controls, most, car.steering) if most < car.acceleration else (first, second)
