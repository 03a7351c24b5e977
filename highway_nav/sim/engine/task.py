"""`Task`: what the engine asks of a task, and the services that it gives in return."""

from typing import Any, ClassVar

import numpy as np

from highway_nav.compiler.bundle import Bundle, array, nested, records
from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import zeros
from highway_nav.sim.batch import Batch, scene_of
from highway_nav.sim.engine.tick import move_everyone
from highway_nav.sim.keys import Parameters
from highway_nav.sim.state import Car
from highway_nav.sim.traffic.occupancy import Occupancy, new_occupancy
from highway_nav.sim.vehicles.aim import AIM_POINTS
from highway_nav.sim.vehicles.controls import obey


class Scratch(Bundle):
    """Room to work in, since hooks cannot allocate. Each thread has its own."""

    occupancy = nested(Occupancy)
    points = array(np.float64, ndim=2)  # (AIM_POINTS, 2)
    cars = records(Car)  # (2,)


def new_scratch(cars: int) -> Scratch:
    return Scratch(occupancy=new_occupancy(cars), points=np.empty((AIM_POINTS, 2)), cars=zeros(Car, 2))


class Task(Bundle):
    """A subclass gives `parameters` and `terms`, and overrides hooks with a `@helper` or an `@inline`.

    Hooks are called for agent `number` of world `index`. The engine's kernels compile once for each task,
    and each thread has an instance of its own.
    """

    batch = nested(Batch)
    scratch = nested(Scratch)
    parameters: Any  # records(P), by world. P is a `Parameters` whose first field is `weights: T`.
    terms: Any  # record_rows(T), by world and agent: each reward term of this step, before its weight
    parameters_type: ClassVar[type[Parameters]]  # P
    terms_type: ClassVar[type[Parameters]]  # T
    infos: ClassVar[dict[str, str]]  # from each key of `info` to its field of `Outcome`

    @classmethod
    def own_scratch(cls, cars: int) -> dict[str, Any]:
        """The values of any further fields, in which a task works on worlds of this many slots."""
        return {}

    def start(self, index: int, number: int, is_placed: bool) -> None:
        """Give the car a goal and, unless a user's `start` has placed it, a pose and a segment."""
        raise NotImplementedError

    @helper
    def add_road_users(self, index: int) -> None:
        """Once all the agents of a new episode have their starts. By default there are none."""

    @inline
    def surround(self, index: int) -> None:
        """On a furnished scene, after agents have started. Theirs are the `surroundings` with no radius."""

    @inline
    def obey(self, index: int, number: int, first: float, second: float) -> None:
        """Apply the agent's entry of `Batch.actions`."""
        batch = self.batch
        scene, agent = scene_of(batch, batch.worlds[index]), batch.agents[index, number]
        obey(scene, batch.controls, batch.cars[index, number], agent, first, second)

    @inline
    def tick(self, index: int) -> None:
        """One physics step, which counts itself in the world's `ticks`."""
        move_everyone(self.batch, self.scratch.occupancy, index)

    def after_tick(self, index: int, number: int) -> None:
        """After each physics step, until it sets the outcome's `terminated`."""
        raise NotImplementedError

    def after_action(self, index: int, number: int) -> None:
        """After an action's last physics step."""
        raise NotImplementedError

    @inline
    def conclude(self, index: int) -> None:
        """Once each agent's reward is the weighted sum of its terms, a task may change it, or endings."""

    def reference_action(self, index: int, number: int) -> tuple[float, float]:
        """The reference driver's entry of `Batch.actions`. It must change nothing."""
        raise NotImplementedError


@inline
def clear_terms(batch: Batch, index: int, number: int) -> None:
    batch.outcomes[index, number].reward = 0.0
    for term in range(batch.terms.shape[2]):
        batch.terms[index, number, term] = 0.0


@inline
def clear_outcome(batch: Batch, index: int, number: int) -> None:
    outcome = batch.outcomes[index, number]
    outcome.terminated = outcome.truncated = outcome.is_success = False
    outcome.off_road = outcome.navigation_failure = outcome.red_light = outcome.stop_sign = False
    outcome.hit_id, outcome.hit_kind, outcome.hit_replayed, outcome.at_fault = -1, -1, False, False
    outcome.hazard = -1
    clear_terms(batch, index, number)


@helper
def report(batch: Batch, index: int, number: int) -> None:
    """Complete the outcome with the car's state, and the weighted sum of the terms."""
    car, agent, outcome = (
        batch.cars[index, number],
        batch.agents[index, number],
        batch.outcomes[index, number],
    )
    outcome.speed, outcome.distance_to_goal, outcome.crashed = (
        car.speed,
        agent.progress.remaining,
        car.crashed,
    )
    outcome.route_completion = 1.0 if outcome.is_success else agent.completion
    outcome.cost = outcome.at_fault + outcome.off_road + outcome.red_light + outcome.stop_sign
    reward = 0.0
    for term in range(batch.terms.shape[2]):
        reward += batch.parameters[index, term] * batch.terms[index, number, term]
    outcome.reward = reward


def same_names(names: str) -> dict[str, str]:
    """For `Task.infos`: keys that are named as their fields."""
    return {name: name for name in names.split()}


BLAME = same_names("at_fault hit_kind hit_id hit_replayed cost")
"""The `infos` that the engine fills for any task."""
