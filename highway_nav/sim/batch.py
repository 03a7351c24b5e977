"""`Batch`: all that a kernel is given of many worlds."""

import numpy as np

from highway_nav.compiler.bundle import Bundle, array, nested, record_rows, records
from highway_nav.compiler.jit import inline
from highway_nav.sim.scenes.pool import PoolTable
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import Agent, Car, Hazard, Outcome, World
from highway_nav.sim.vehicles.dynamics import Controls

HINTS = 64


class Batch(Bundle):
    """W worlds with N slots for cars, of which the first A are agents. The task has T reward terms."""

    controls = nested(Controls)
    pool = nested(PoolTable)
    worlds = records(World)  # (W,)
    cars = record_rows(Car)  # (W, N)
    order = array(np.int32, ndim=2)  # (W, N) each world's cars from left to right: the spatial index
    agents = record_rows(Agent)  # (W, A)
    hazards = record_rows(Hazard)  # (W A, MOST_HAZARDS) by row
    outcomes = record_rows(Outcome)  # (W, A)
    ended = array(np.bool_, ndim=2)  # (W, A) its episode is over: `step` passes it by
    actions = array(np.float64, ndim=3)  # (W, A, 2)
    memory = array(np.uint8, ndim=3)  # (W, A, any) what the sensor keeps of earlier observations
    # Records as rows of numbers, for the code that serves every task.
    terms = array(np.float64, ndim=3)  # (W, A, T)
    parameters = array(np.float64, ndim=2)  # (W, any) the task's, which start with the T weights
    world_numbers = array(np.float64, ndim=2)  # (W, any) `worlds`, which start with their config
    hints = array(np.int64, ndim=2)  # (W A, HINTS) scratch: see `prefetch`


@inline
def scene_of(batch: Batch, world: World) -> CompiledScene:
    return batch.pool.scenes[world.slot]


@inline
def seat(batch: Batch, row: int) -> tuple[int, int]:
    """A row's world, and its agent's number there."""
    agents = batch.agents.shape[1]
    return (row, 0) if agents == 1 else (row // agents, row % agents)


@inline
def row_of(batch: Batch, index: int, number: int) -> int:
    return index * batch.agents.shape[1] + number
