"""`Simulation`: resets and steps a batch of worlds."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.records import zeros
from highway_nav.sim.engine.edits import (
    give_order,
    head_for_goal,
    relocate,
    replace_guests,
    take_off_road,
    vary_drivers,
)
from highway_nav.sim.engine.restart import choose_scenes, restart, surround
from highway_nav.sim.engine.step import ALL_TICKS, reference_actions, step
from highway_nav.sim.engine.store import Seat, WorldStore
from highway_nav.sim.engine.workers import Workers
from highway_nav.sim.scenes.places import Start, check_tracks, goal_at, start_at
from highway_nav.sim.sensors.base import Rows, Sensor
from highway_nav.sim.state import CONTROLLED, TRAFFIC

_CHUNK = 256  # agents stepped and then observed together, while their data is in the cache
_NO_STARTS = zeros(Start, 0, 0)


class Trips(NamedTuple):
    """What a user asks of the episodes that a reset starts. The rest is drawn."""

    maps: Mapping[int, int] = {}  # by world
    starts: Mapping[Seat, tuple[float, float, float]] = {}  # x, y, and a heading or NaN
    goals: Mapping[Seat, NDArray[np.float64]] = {}
    tracks: Mapping[Seat, int] = {}


class Simulation(WorldStore):
    """Row `world * agents + agent` of observations belongs to that agent."""

    def reset(
        self, mask: NDArray[np.bool_] | None = None, seeds: Mapping[int, int] = {}, trips: Trips | None = None
    ) -> None:
        """Start an episode for the agents in `mask` (worlds, agents), by default all.

        A world that restarts whole takes its seed. Trips that cannot be had raise, and change nothing.
        """
        if mask is None and trips is None and not seeds and self.ready:  # The common case, kept short.
            self._count_extras()
            self.ready = False
            self.state.ended.fill(True)
            self._restart(self.state.ended)
            self.ready = True
            return
        mask = np.ones_like(self.state.ended) if mask is None else mask
        everyone, still_ended, before = bool(mask.all()), self.state.ended & ~mask, None
        renewing = mask.copy() if everyone else self._to_renew(mask, trips)
        if trips is not None and self.ready and len(touched := np.flatnonzero(renewing.any(axis=1))):
            before = self.snapshot(touched), touched
        try:
            with self._changing(replaces_all=everyone):
                self._count_extras()
                for world, seed in seeds.items():
                    if everyone or renewing[world].all():
                        self.seed(world, seed)
                self._restart_as_asked(renewing, trips or Trips())
                self.state.ended[:] = still_ended
        except (ValueError, OSError):
            if before is not None:
                self.ready = True  # The other worlds were not touched.
                self.restore(*before)
            raise

    def _to_renew(self, mask: NDArray[np.bool_], trips: Trips | None) -> NDArray[np.bool_]:
        """A world that is out of time restarts whole with its first row. The others then have their start."""
        self.require_ready()
        state, whole = self.state, mask.all(axis=1, keepdims=True)
        renewing = mask & (whole | state.agents["has_acted"] | ~state.ended)
        for seat in [*trips.starts, *trips.goals] if trips else ():
            renewing[seat] = True
        renewing[state.worlds["out_of_time"] & renewing.any(axis=1)] = True
        return renewing

    def _restart(
        self, renewing: NDArray[np.bool_], starts: Any = _NO_STARTS, goals: Mapping[Seat, Any] = {}
    ) -> None:
        while restart(self._task(), renewing, starts, 0, self.worlds):
            self._load_drawn()
        if goals:
            self._send(self._routes_to((seat, position, None) for seat, position in goals.items()))
        if self.pool.is_furnished:
            surround(self._task(), 0, self.worlds)

    def _load_drawn(self) -> None:
        """For the worlds that wait for the scene which they drew."""
        worlds = self.state.worlds
        waiting = np.flatnonzero(worlds["scene_chosen"] & (worlds["slot"] < 0))
        self._load(dict(zip(waiting.tolist(), worlds["scene"][waiting].tolist(), strict=True)), may_skip=True)

    def _load(self, scenes: Mapping[int, int], may_skip: bool) -> None:
        """Each of these worlds has its next episode on the scene of that number, unless it is skipped."""
        pool, worlds = self.pool, self.state.worlds
        if any(pool.listed_slot(world, number) < 0 for world, number in scenes.items()):
            pool = pool.copy()
        _kept = pool.open_together(scenes)
        for world, number in scenes.items():
            slot = pool.load(world, number, may_skip)
            worlds["scene"][world], worlds["slot"][world], worlds["scene_chosen"][world] = (
                number,
                slot,
                slot >= 0,
            )
            if slot < 0:  # The rest of its stay goes too.
                worlds["dice"]["dealt"][world] += -worlds["dice"]["dealt"][world] % pool.stay(
                    pool.spec(world)
                )
        if pool is not self.pool:
            self._install(pool)

    def _restart_as_asked(self, renewing: NDArray[np.bool_], trips: Trips) -> None:
        for name, worlds in (("map", trips.maps), ("track", [world for world, _ in trips.tracks])):
            for world in worlds:
                if not renewing[world].all():
                    raise ValueError(f"the {name} option needs every row of world {world} to be reset")
        self._load(trips.maps, may_skip=False)
        is_asked = trips.starts or trips.tracks or trips.goals
        self._restart(renewing, self._starts(renewing, trips) if is_asked else _NO_STARTS, trips.goals)
        for seat, (x, y, _) in trips.starts.items():
            if np.isinf(self.state.outcomes["distance_to_goal"][seat]):
                raise ValueError(
                    f"none of the map's goals can be reached from ({x:.1f}, {y:.1f}): give a goal too"
                )

    def _starts(self, renewing: NDArray[np.bool_], trips: Trips) -> Any:
        while choose_scenes(self._batch, renewing):
            self._load_drawn()
        starts = zeros(Start, *renewing.shape)
        starts["segment"] = starts["track"] = -1
        scenes = [self.pool.scenes[slot] for slot in self.state.worlds["slot"].tolist()]
        for seat, pose in trips.starts.items():
            starts[seat] = start_at(scenes[seat[0]], *pose)
        for seat, track in trips.tracks.items():
            starts["track"][seat] = track
        named = {world for world, _ in trips.tracks}
        for world in named:
            check_tracks(scenes[world], [track for track in starts["track"][world].tolist() if track >= 0])
        for world in {world for world, _ in trips.goals} - named:  # A goal suits only some of the cars.
            log = scenes[world].log
            first = log.drivers[log.open[log.drivers, :1].any(axis=1)][: self.agents]
            starts["track"][world, : len(first)] = first
        return starts

    def set_goal(self, seat: Seat, position: NDArray[np.float64], heading: float | None) -> None:
        """Route a controlled car or a traffic car to the lane nearest to `position`."""
        self.require_ready()
        if self.state.cars["role"][seat] not in (CONTROLLED, TRAFFIC):
            raise ValueError(f"car {seat[1]} takes no goal: it is off the road, or a log or Python moves it")
        routes = self._routes_to([(seat, position, heading)])
        with self._changing():
            self._send(routes)

    def _routes_to(self, goals: Iterable[tuple[Seat, NDArray[np.float64], float | None]]) -> dict[int, Any]:
        """By world and car."""
        routes: dict[int, Any] = {}
        slots, segments = self.state.worlds["slot"], self.state.cars["place"]["segment"]
        for (world, car), position, heading in goals:
            table = goal_at(self.pool.scenes[slots[world]], position, heading, int(segments[world, car]))
            routes.setdefault(world, {})[car] = table
        return routes

    def _send(self, routes: Mapping[int, Any]) -> None:
        """A world with goals of its own moves to a copy of its scene that has them, and no others."""
        if not routes:
            return
        pool, slots, sent = self.pool.copy(), self.state.worlds["slot"], []
        for world, given in routes.items():
            scene, goals = pool.scenes[slots[world]], self.state.cars["goal"][world]
            sent += [(world, car, table.goal != scene.goals[goals[car]].goal) for car, table in given.items()]
            first = len(scene.prepared.goals)
            holders = np.flatnonzero(goals[: self.state.worlds["count"][world]] >= first).tolist()
            own = {car: scene.goals[goals[car]] for car in holders} | given
            slots[world] = pool.hold(scene.with_own_goals(list(own.values())))
            goals[list(own)] = range(first, first + len(own))
        self._install(pool)
        for world, car, is_new in sent:
            head_for_goal(self._batch, world, car, is_new)

    def step_alone(self, act: bool, first_tick: int = 0, end_tick: int = ALL_TICKS) -> None:
        """Part or all of an action, in the only world. Nothing restarts."""
        if not self.ready:
            self.require_ready()
        step(self._tasks[0] if self._tasks else self._task(), 0, 1, act, first_tick, end_tick, False)

    def advance(self) -> None:
        """Apply `state.actions` in the worlds that run. Rows that end stay ended, and nothing is observed."""
        self.require_ready()
        step(self._task(), 0, self.worlds, True, 0, ALL_TICKS, True)

    def step(self, actions: np.ndarray, sensor: Sensor, out: Any, workers: Workers) -> None:
        """Step the running rows, restart those that had ended, and observe all."""
        self.require_ready()
        self._count_extras()
        self.state.actions[:] = actions.reshape(self.worlds, self.agents, -1)
        batch, tasks = self._batch, [self._task(thread) for thread in range(workers.count)]
        renewing, rows = self.state.ended.copy(), np.arange(self.worlds * self.agents)
        rejoining = renewing.copy() if self.agents > 1 else None
        # Threads take chunks as they finish them, so that none waits long for another.
        size = max(min(_CHUNK // self.agents, self.worlds // workers.count), 1)
        chunks = iter(range(0, self.worlds, size))

        def work(thread: int) -> int:
            waiting = 0
            for first in chunks:
                end = min(first + size, self.worlds)
                step(tasks[thread], first, end, True, 0, ALL_TICKS, True)
                chunk = rows[first * self.agents : end * self.agents]
                if restart(tasks[thread], renewing, _NO_STARTS, first, end):
                    chunk, waiting = chunk[~renewing[first:end].ravel()], 1
                if self.pool.is_furnished:
                    surround(tasks[thread], first, end)
                sensor.read(batch, chunk, chunk, out)
            return waiting

        self.ready, self._in_step = False, True
        if workers.run(work):
            waited = np.flatnonzero(renewing)
            self._load_drawn()
            self._restart(renewing)
            sensor.read(self._batch, waited, waited, out)
        self.ready, self._in_step = True, False
        if rejoining is not None:
            self._restart_for_latecomers(rejoining, sensor, out)

    def _restart_for_latecomers(self, rejoined: NDArray[np.bool_], sensor: Sensor, out: Any) -> None:
        """A row that rejoined a world in its last step starts the next episode, and the others follow it."""
        late = rejoined & self.state.worlds["out_of_time"][:, None]
        if late.any():
            others = self.state.ended & late.any(axis=1, keepdims=True)
            outcomes, terms = self.state.outcomes[others], self.state.terms[others]
            self.reset(late)
            self.state.outcomes[others], self.state.terms[others] = outcomes, terms
            self.observe(sensor, out, np.flatnonzero(late))

    def restart_ended(self, sensor: Sensor, out: Any) -> dict[int, Any]:
        """For resets within the same step. Returns the last observation of each row that ended."""
        rows = np.flatnonzero(self.state.ended)
        if len(rows) == 0:
            return {}
        last = sensor.empty(len(rows))
        sensor.read(self.batch, rows, np.arange(len(rows)), last)
        with self._changing():
            self._restart(self.state.ended)
        self.observe(sensor, out, rows)
        return {row: sensor.present(last, place) for place, row in enumerate(rows.tolist())}

    def observe(self, sensor: Sensor, out: Any, rows: Rows | None = None) -> None:
        rows = np.arange(self.worlds * self.agents) if rows is None else rows
        sensor.read(self.batch, rows, rows, out)

    def expert_actions(self) -> NDArray[np.float64]:
        """(rows, 2) the reference driver's actions, as in `Batch.actions`."""
        actions = np.zeros_like(self.state.actions)
        self.require_ready()
        reference_actions(self._task(), actions)
        return self.by_row(actions)

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """From (worlds, agents) to (rows,), with any third axis."""
        return values.ravel() if values.ndim == 2 else values.reshape(-1, values.shape[2])

    def seats(self) -> NDArray[np.int64]:
        """(rows, 2) each row's world, and its car's slot there."""
        return np.column_stack(np.divmod(np.arange(self.worlds * self.agents), self.agents))

    def ended_rows(self) -> NDArray[np.bool_]:
        return self.by_row(self.state.ended)

    def own_infos(self) -> dict[str, np.ndarray]:
        """Columns of `info`, besides the task's."""
        return {}

    def tracks(self) -> NDArray[np.int64]:
        """By row: the logged track that the agent's trip is that of, or -1."""
        agents = self.by_row(self.batch.agents)  # type: ignore[arg-type]
        return np.where(np.isnan(agents["log_delay"]), -1, agents["track"]).astype(np.int64)

    def relocate(self, seat: Seat, jumped: bool) -> None:
        """After a car's pose was written."""
        relocate(self.batch, *seat, jumped)

    def take_off_road(self, seat: Seat) -> None:
        take_off_road(self.batch, *seat)

    def replace_guests(self, first: Seat, kinds: list[int]) -> None:
        """From this slot on, the world holds bodies of these kinds that Python moves."""
        if first[1] + len(kinds) > self.state.cars.shape[1]:
            self._install(self.pool.copy(), first[1] + len(kinds))
        replace_guests(self.batch, *first, np.array(kinds, np.int64))

    def vary_drivers(self, world: int, seed: int) -> None:
        self.seed(world, seed)
        vary_drivers(self.batch, world)

    def give_order(self, seat: Seat, order: int) -> None:
        self.require_ready()
        give_order(self._task(), *seat, float(order))
