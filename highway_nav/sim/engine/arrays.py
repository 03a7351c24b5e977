"""`State`: the arrays that a simulation owns."""

from typing import NamedTuple

import numpy as np

from highway_nav.compiler.records import as_bytes, zeros
from highway_nav.sim.batch import HINTS, Batch
from highway_nav.sim.engine.task import Task, new_scratch
from highway_nav.sim.scenes.pool import PoolTable
from highway_nav.sim.state import FAR, MOST_HAZARDS, Agent, Car, Hazard, Outcome, World
from highway_nav.sim.vehicles.dynamics import Controls

MAX_BATCH_CARS = 100_000_000
"""About 20 GB of state."""

_SHOWN = "id present controlled kind x y heading speed acceleration steering length width"
ROAD_USER = Car.dtype[_SHOWN.split()]
"""The documented fields of a `Car`, at their places in it."""

_NO_CAR = zeros(Car, 1, 1)
_NO_CAR["x"] = _NO_CAR["last_x"] = FAR
_NO_CAR["id"] = _NO_CAR["goal"] = _NO_CAR["track"] = -1


class State(NamedTuple):
    """The first axis of each is the world. `Batch` says what they hold."""

    worlds: np.ndarray
    parameters: np.ndarray
    cars: np.ndarray
    order: np.ndarray
    agents: np.ndarray
    hazards: np.ndarray
    outcomes: np.ndarray
    terms: np.ndarray
    ended: np.ndarray
    actions: np.ndarray
    memory: np.ndarray

    def copy(self) -> "State":
        return State._make([values.view(np.uint8).copy().view(values.dtype) for values in self])

    def select(self, worlds: np.ndarray) -> "State":
        """A copy of these worlds."""
        return State._make([values.take(worlds, axis=0) for values in self])

    def put(self, worlds: np.ndarray, other: "State") -> None:
        """`other` has a world for each of these, or one for all."""
        if other.memory.shape[2] != self.memory.shape[2]:  # It had another sensor.
            other = other._replace(memory=np.zeros_like(self.memory[:1]))
        for own, values in zip(self, other.with_room(self.cars.shape[1]), strict=True):
            as_bytes(own)[worlds] = as_bytes(values)

    def with_room(self, cars: int) -> "State":
        """The same state, with at least this many slots in each world."""
        worlds, held = self.cars.shape
        if held >= cars:
            return self
        _check_size(worlds, cars)
        grown = self._replace(cars=zeros(Car, worlds, cars), order=np.zeros((worlds, cars), np.int32))
        grown.cars.view(np.uint8).reshape(worlds, cars, -1)[:] = as_bytes(_NO_CAR)
        as_bytes(grown.cars)[:, : held * Car.dtype.itemsize] = as_bytes(self.cars)
        grown.order[:, :held] = self.order
        return grown

    def batch(self, controls: Controls, pool: PoolTable) -> Batch:
        return Batch(
            **self._asdict() | {"hazards": self.hazards.reshape(-1, MOST_HAZARDS)},
            controls=controls,
            pool=pool,
            world_numbers=as_bytes(self.worlds).view(np.float64),
            hints=np.zeros((self.ended.size, HINTS), np.int64),
        )

    def task(self, kind: type[Task], batch: Batch) -> Task:
        parameters, terms = (
            self.parameters.view(kind.parameters_type.dtype),
            self.terms.view(kind.terms_type.dtype),
        )
        cars = self.cars.shape[1]
        scratch = kind.own_scratch(cars) | {"scratch": new_scratch(cars)}
        return kind(batch=batch, parameters=parameters[:, 0], terms=terms[:, :, 0], **scratch)


def new_state(task: type[Task], worlds: int, agents: int, memory: int = 1) -> State:
    _check_size(worlds, agents)
    return State(
        worlds=zeros(World, worlds),
        parameters=np.zeros((worlds, task.parameters_type.dtype.itemsize // 8)),
        cars=np.tile(_NO_CAR, (worlds, agents)),
        order=np.zeros((worlds, agents), np.int32),
        agents=zeros(Agent, worlds, agents),
        hazards=zeros(Hazard, worlds, agents, MOST_HAZARDS),
        outcomes=zeros(Outcome, worlds, agents),
        terms=np.zeros((worlds, agents, len(task.terms_type.keys))),
        ended=np.ones((worlds, agents), np.bool_),
        actions=np.zeros((worlds, agents, 2)),
        memory=np.zeros((worlds, agents, max(memory, 1)), np.uint8),
    )


def _check_size(worlds: int, cars: int) -> None:
    if worlds * cars > MAX_BATCH_CARS:
        raise ValueError(
            f"num_envs of {worlds:,} makes {worlds * cars:,} cars: the limit is {MAX_BATCH_CARS:,}"
        )
