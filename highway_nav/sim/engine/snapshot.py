"""`Snapshot`: the state of some worlds, with all that gives its numbers their meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from highway_nav.sim.engine.arrays import State, new_state
from highway_nav.sim.engine.task import Task
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.specs import EpisodeSpec
from highway_nav.sim.state import WALKING
from highway_nav.sim.vehicles.dynamics import Controls


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """It never changes, and keeps its scenes in memory. Its length is its number of worlds."""

    _state: State
    _scenes: Sequence[CompiledScene]  # by world
    _specs: Sequence[EpisodeSpec]
    _task: type[Task]
    _controls: Controls

    def __len__(self) -> int:
        return len(self._scenes)

    def __repr__(self) -> str:
        return f"Snapshot({len(self)} worlds)"

    def __deepcopy__(self, memo: dict[int, Any]) -> "Snapshot":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._state, self._scenes, self._specs, self._task, self._controls)

    def contents(self) -> tuple[State, Sequence[CompiledScene], Sequence[EpisodeSpec]]:
        return self._state, self._scenes, self._specs

    def check_fits(self, task: type[Task], agents: int, controls: Controls, spec: EpisodeSpec) -> None:
        """Raise unless a simulation with these settings can carry on from it."""
        differences = {
            "environment id": task is not self._task or spec.config.keys() != self._specs[0].config.keys(),
            "controlled_vehicles": agents != self._state.agents.shape[1],
            "action": controls is not self._controls and controls.values != self._controls.values,
        }
        for name, differs in differences.items():
            if differs:
                raise ValueError(f"this snapshot was taken with another {name}")


def _unpickled(*fields: Any) -> Snapshot:
    """Kernels check no bounds, so the state is checked against the scenes as they were rebuilt."""
    snapshot = Snapshot(*fields)
    state, expected = snapshot._state, new_state(snapshot._task, 1, 1)
    if [values.dtype for values in state] != [values.dtype for values in expected]:
        raise ValueError("this snapshot was pickled by another version of highway-nav")
    for world, scene in enumerate(snapshot._scenes):
        if not _fits(state, world, scene):
            raise ValueError(f"this snapshot is damaged: world {world} does not fit its map")
    return snapshot


def _fits(state: State, world: int, scene: CompiledScene) -> bool:
    count, agents = state.worlds["count"][world], state.agents[world]
    cars, segments, lanes = state.cars[world, :count], len(scene.graph.segments), len(scene.lanes)
    hazards = (
        state.hazards[world][state.hazards["stage"][world] > 0]
        if scene.streets.is_furnished
        else state.hazards[0, 0, :0]
    )
    limits = [
        (cars["goal"], len(scene.goals)),
        (cars["track"], len(scene.log.tracks)),
        (cars["detour"] - 1, len(scene.detours)),
        *((cars["place"][name], segments) for name in ("segment", "vacated")),
        *((cars["place"][name], lanes) for name in ("lane", "previous_lane")),
        (cars["driver"]["borrowed"], segments),
        *((agents["progress"][name], segments) for name in ("segment", "guide")),
        (agents["target"], segments),
        (agents["track"], len(scene.log.tracks)),
        (agents["first_lane"], lanes),
        (cars["walk"]["leg"][cars["role"] == WALKING], len(scene.streets.legs)),
        *((hazards[name], segments) for name in ("site", "start")),
        (hazards["actor"], count),
    ]
    in_range = all(((values >= -1) & (values < limit)).all() for values, limit in limits)
    return in_range and np.array_equal(state.order[world, :count].argsort(), cars["rank"])
