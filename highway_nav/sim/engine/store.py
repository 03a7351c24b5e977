"""`WorldStore`: a batch's state and the pool that it refers to, kept consistent with each other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from highway_nav.navigation.route import Follower, Route
from highway_nav.sim.batch import Batch
from highway_nav.sim.chance import state_for
from highway_nav.sim.engine.arrays import ROAD_USER, State, new_state
from highway_nav.sim.engine.snapshot import Snapshot
from highway_nav.sim.engine.task import Task
from highway_nav.sim.keys import Span
from highway_nav.sim.scenes.pool import Pool, PoolTable
from highway_nav.sim.scenes.scene import CompiledScene, PreparedMap
from highway_nav.sim.scenes.specs import EpisodeSpec
from highway_nav.sim.vehicles.dynamics import Controls

Seat = tuple[int, int]
"""A world, and a car's slot in it."""

Store = TypeVar("Store", bound="WorldStore")

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def _cut(seed: Any) -> Any:
    """Any run of seeds cuts a deck at evenly spread places, so a batch's worlds share it out among them."""
    return seed * _GOLDEN_RATIO % 1.0


class WorldStore:
    """Kernels check nothing, so they get the state only while `ready` says that it is whole.

    A change of several stages clears `ready` until it is done. After an error or an interrupt it stays
    cleared, and only a reset or a restore of every world sets it again.
    """

    pool_class = Pool
    pool: Pool
    _batch: Batch
    _tasks: list[Task]  # by thread
    _routes: dict[Seat, Route]  # A route keeps what Python has worked out from it, so few are kept.

    def __init__(
        self,
        task: type[Task],
        controls: Controls,
        spec: EpisodeSpec,
        worlds: int,
        agents: int,
        max_bytes: int,
        memory: int = 0,
    ) -> None:
        """:param memory: the bytes that the sensor needs for each agent"""
        self.task, self.controls, self.worlds, self.agents = task, controls, worlds, agents
        self.ready = self._in_step = False
        self.state = new_state(task, worlds, agents, memory)
        self.state.worlds["slot"] = -1
        dice, rng = self.state.worlds["dice"], np.random.default_rng()
        dice["state"], dice["cut"] = (
            rng.integers(1 << 63, size=worlds),
            _cut(rng.integers(1 << 20) + np.arange(worlds)),
        )
        self._install(self.pool_class(spec, worlds, agents, max_bytes))

    def _install(self, pool: Pool, cars: int = 0) -> None:
        """Run on this pool, less what it must drop, with room for this many cars in a world."""
        self._extras_counted = PreparedMap.extras_built
        pool.trim(set(self.state.worlds["slot"].tolist()))
        state = self.state.with_room(max(cars, self.agents * (1 + pool.local_slots) + pool.road_users))
        if not hasattr(self, "_batch") or state.cars is not self._batch.cars:
            self._bind(state, pool, pool.table())
            return
        batch = self._batch.replace(pool=pool.table())  # A dataset's scenes come and go at nearly every step.
        tasks = [task.replace(batch=batch) for task in self._tasks]
        vars(self).update(pool=pool, _batch=batch, _tasks=tasks, _routes={})

    def _bind(self, state: State, pool: Pool, table: PoolTable) -> None:
        # In one call, which no interrupt can split.
        vars(self).update(
            state=state, pool=pool, _batch=state.batch(self.controls, table), _tasks=[], _routes={}
        )

    @contextmanager
    def _changing(self, replaces_all: bool = False) -> Iterator[None]:
        if not (self.ready or replaces_all):
            self.require_ready()
        if self._in_step:  # It was interrupted, and its threads may still be at work on the old arrays.
            self._bind(self.state.copy(), self.pool, self._batch.pool)
            self._in_step = False
        if not self.ready:
            self.state.worlds["scene_chosen"] = False
        self.ready = False
        yield
        self.ready = True

    def require_ready(self) -> None:
        if not self.ready:
            raise ResetNeeded(
                "call reset first: there was none yet, or the last call failed or was interrupted"
            )

    @property
    def batch(self) -> Batch:
        """For a kernel."""
        if not self.ready:
            self.require_ready()
        return self._batch

    def _task(self, thread: int = 0) -> Task:
        while len(self._tasks) <= thread:
            self._tasks.append(self.state.task(self.task, self._batch))
        return self._tasks[thread]

    def _count_extras(self) -> None:
        """Sensors and views build their part of a map after it was loaded."""
        if self._extras_counted != PreparedMap.extras_built:
            self._extras_counted = PreparedMap.extras_built
            if self.pool.nbytes > self.pool.max_bytes:
                self._install(self.pool.copy())

    @property
    def road_users(self) -> np.ndarray:
        view = self.state.cars.view(ROAD_USER)
        view.flags.writeable = False
        return view

    def episode_config(self) -> dict[str, np.ndarray]:
        """What each world drew for its episode: every parameter by its key, and the `map`."""
        worlds = self.state.worlds.copy()
        parameters = self.state.parameters.copy().view(self.task.parameters_type.dtype)[:, 0]
        drawn = {"map": worlds["scene"]}
        records = [worlds["config"], parameters]
        for values in records:
            for name in values.dtype.names or ():
                column = values[name]
                if column.dtype == Span.dtype:
                    drawn[name] = structured_to_unstructured(column)
                elif column.dtype.names:
                    records.append(column)
                elif name != "hazards":
                    drawn[name] = column
        return drawn

    def scene(self, world: int = 0) -> CompiledScene:
        return self.batch.pool.scenes[self.state.worlds["slot"].item(world)]

    def clock(self, world: int = 0) -> tuple[int, float, int]:
        """Physics steps so far, the seconds that one lasts, and how many make an action."""
        worlds = self.state.worlds
        return worlds["ticks"].item(world), worlds["dt"].item(world), worlds["substeps"].item(world)

    def route(self, seat: Seat) -> Route:
        """Of a car that has a goal."""
        scene = self.scene(seat[0])
        table = scene.goals[self.state.cars["goal"].item(seat)]
        route = self._routes.get(seat)
        if route is None or route.table is not table:
            route = self._routes[seat] = Route(scene.graph, table)
        return route

    def follower(self, seat: Seat, waypoints: int, spacing: float) -> Follower:
        """An agent's place on its route."""
        car, follower = self.state.cars[seat], Follower(self.route(seat), waypoints, spacing)
        return follower.resume(self.state.agents["progress"][seat]).update(
            (car["x"], car["y"]), car["heading"]
        )

    def seed(self, world: int, seed: int) -> None:
        self.state.worlds["dice"][world] = state_for(seed), _cut(seed % (1 << 32)), 0

    def configure(self, worlds: NDArray[np.int64], specs: Sequence[EpisodeSpec]) -> None:
        """Each world's spec, from its next episode. One whose scenes are all unfit changes nothing."""
        pool = self.pool.copy()
        pool.assign(worlds, specs)
        for world in dict(zip(specs, worlds.tolist(), strict=True)).values():
            pool.check(world)
        self._install(pool)

    def succeed(self, old: WorldStore) -> None:
        """Take over the random streams of a store with other settings, and its maps if they still serve."""
        self.state.worlds["dice"] = old.state.worlds["dice"]
        self.share_maps(old)

    def share_maps(self, other: WorldStore) -> None:
        pool = self.pool.copy()
        if other.pool.spec(0).source == pool.spec(0).source:
            for scene in filter(None, other.pool.scenes):
                pool.hold(scene)
        self._install(pool)

    def snapshot(self, worlds: NDArray[np.int64]) -> Snapshot:
        if len(worlds) == 0:
            raise ValueError("a snapshot needs at least one world")
        scenes, state = self.batch.pool.scenes, self.state.select(worlds)
        specs = [self.pool.specs[number] for number in self.pool.spec_of_world[worlds].tolist()]
        return Snapshot(
            state, [scenes[slot] for slot in state.worlds["slot"].tolist()], specs, self.task, self.controls
        )

    def check_snapshot(self, snapshot: Any, worlds: NDArray[np.int64]) -> None:
        if not isinstance(snapshot, Snapshot):
            raise ValueError(f"restore takes what snapshot() returned, not {snapshot!r}")
        snapshot.check_fits(self.task, self.agents, self.controls, self.pool.spec(0))
        if len(snapshot) not in (1, len(worlds)):
            raise ValueError(f"a snapshot of {len(snapshot)} worlds cannot fill {len(worlds)}: give `worlds`")

    def restore(self, snapshot: Snapshot, worlds: NDArray[np.int64]) -> None:
        """`worlds` are distinct. The snapshot has one world for each, or one for all."""
        self.check_snapshot(snapshot, worlds)
        state, scenes, specs = snapshot.contents()
        pool, cars = self.pool, state.cars.shape[1]
        has_specs = pool.has_specs(worlds, specs)
        if not has_specs or min(map(pool.slot_of, scenes)) < 0 or cars > self.state.cars.shape[1]:
            pool = pool.copy()
        if not has_specs:
            pool.assign(worlds, [*specs] * (len(worlds) // len(specs)))
        with self._changing(replaces_all=len(worlds) == self.worlds):
            self.state = self.state.with_room(cars)
            self.state.put(worlds, state)
            self.state.worlds["slot"][worlds] = [pool.hold(scene) for scene in scenes]
            if pool is not self.pool:
                self._install(pool)

    def copy(self: Store) -> Store:
        """To be run on independently. The pool is shared."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._bind(self.state.copy(), self.pool, self._batch.pool)
        return other

    def __deepcopy__(self: Store, memo: dict[int, Any]) -> Store:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        pool = self.pool
        return {
            "arguments": (self.task, self.controls, pool.spec(0), self.worlds, self.agents, pool.max_bytes),
            "memory": self.state.memory.shape[2],
            "specs": [pool.spec(world) for world in range(self.worlds)],
            "dice": self.state.worlds["dice"],
            "running": self._running_state() if self.ready else None,
        }

    def _running_state(self) -> Any:
        return self.snapshot(np.arange(self.worlds))

    def _resume(self, running: Any) -> None:
        self.restore(running, np.arange(self.worlds))

    def __setstate__(self, saved: dict[str, Any]) -> None:
        WorldStore.__init__(self, *saved["arguments"], memory=saved["memory"])  # type: ignore[misc]
        worlds, pool = np.arange(self.worlds), self.pool.copy()
        pool.assign(worlds, saved["specs"])
        self._install(pool)
        self.state.worlds["dice"] = saved["dice"]
        if saved["running"] is not None:
            self._resume(saved["running"])
