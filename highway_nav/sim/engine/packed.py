"""`PackedSimulation`: controls every logged car that can be, on as many scenes as fill its rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav.sim.engine.arrays import State
from highway_nav.sim.engine.seating import (
    NEEDS_SCENE,
    SEATED,
    Seating,
    adjust_reserve,
    free_ended_rows,
    new_seating,
    seat_cars,
)
from highway_nav.sim.engine.simulation import Simulation, Trips
from highway_nav.sim.engine.snapshot import Snapshot
from highway_nav.sim.engine.step import ALL_TICKS, step
from highway_nav.sim.engine.workers import Workers
from highway_nav.sim.scenes.capacity import NoRoomError, check_room
from highway_nav.sim.scenes.pool import Pool
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.specs import EpisodeSpec
from highway_nav.sim.sensors.base import Rows, Sensor
from highway_nav.sim.state import FAR

_USUAL_DRIVERS = 12  # of a scene
_BY_AGENT = ("agents", "hazards", "outcomes", "terms", "ended", "actions", "memory")
_NO_SNAPSHOTS = 'with controlled_vehicles="all", rows move between worlds: copy the batch with copy.deepcopy'


class _PackedPool(Pool):
    def stay(self, spec: EpisodeSpec) -> int:
        return spec.stay(self.max_bytes, _USUAL_DRIVERS)

    def check_scene(self, scene: CompiledScene, spec: EpisodeSpec) -> None:
        check_room(scene, 1, spec.most_traffic)
        drivers, rows = scene.log.tracks[scene.log.drivers], len(self.spec_of_world)
        if len(drivers) == 0:
            raise NoRoomError('controlled_vehicles is "all", but it has no logged car that can be controlled')
        if (first := drivers["company"][drivers["first_open"].argmin()]) > rows:
            raise NoRoomError(f"num_envs is {rows:,}, but it starts with {first:,} cars to control")


class PackedSimulation(Simulation):
    """It has as many worlds as rows, of which few run. `agents` grows to fit the largest log so far."""

    pool_class = _PackedPool
    _seating: Seating

    def reset(
        self, mask: NDArray[np.bool_] | None = None, seeds: Mapping[int, int] = {}, trips: Trips | None = None
    ) -> None:
        """`mask` is by row. With only some rows, their cars leave, and their worlds go on."""
        everyone = mask is None or bool(mask.all())
        with self._changing(replaces_all=everyone):
            self._count_extras()
            if mask is None or everyone:
                self._stop_all()
                for world, seed in seeds.items():
                    self.seed(world, seed)
                self._seat_cars()
                return
            seats, ended = self._flat_seats(), self.state.ended.reshape(-1)
            still_ended = seats[ended[seats] & ~mask.ravel() & (seats > 0)]
            ended[seats[mask.ravel()]], ended[still_ended] = True, False
            free_ended_rows(self._batch, self._seating)
            ended[still_ended] = True
            self._seat_cars()

    def _stop_all(self) -> None:
        state, self._seating = self.state, new_seating(self.worlds)
        for name in ("count", "agents", "traffic", "scene_chosen"):
            state.worlds[name] = 0
        for name, value in (
            ("role", 0),
            ("present", False),
            ("controlled", False),
            ("x", FAR),
            ("last_x", FAR),
        ):
            state.cars[name] = value
        state.ended.fill(True)
        state.agents["log_delay"][0, 0], state.outcomes[["hit_id", "hit_kind"]][0, 0] = np.nan, (-1, -1)

    def _seat_cars(self) -> None:
        while (need := seat_cars(self._task(), self._seating)) != SEATED:
            if need == NEEDS_SCENE:
                self._load_drawn()
            else:
                self.state, self.agents = _widened(self.state, need), need
                self._bind(self.state, self.pool, self._batch.pool)
                self._install(self.pool)

    def step(self, actions: np.ndarray, sensor: Sensor, out: Any, workers: Workers) -> None:
        self.require_ready()
        self._count_extras()
        self.ready, self._in_step = False, True
        self.state.actions.reshape(-1, 2)[self._flat_seats()] = actions.reshape(self.worlds, -1)
        adjust_reserve(self._seating)
        free_ended_rows(self._batch, self._seating)
        tasks, running = list(map(self._task, range(workers.count))), int(self.tally["end_world"])

        def advance(thread: int) -> int:
            first, end = (running * part // workers.count for part in (thread, thread + 1))
            step(tasks[thread], first, end, True, 0, ALL_TICKS, True)
            return 0

        def look(thread: int) -> int:
            rows = order[self.worlds * thread // workers.count : self.worlds * (thread + 1) // workers.count]
            sensor.read(self._batch, seats[rows], rows, out)
            return 0

        workers.run(advance)
        self._seat_cars()
        seats = self._flat_seats()
        order = seats.argsort()  # World by world, while each one's map is in the cache.
        workers.run(look)
        self.ready, self._in_step = True, False

    def restart_ended(self, sensor: Sensor, out: Any) -> dict[int, Any]:
        rows, before = np.flatnonzero(self.ended_rows()), self._seating.seats.copy()
        if len(rows) == 0:
            return {}
        last = sensor.empty(len(rows))
        sensor.read(self.batch, self._flat_seats()[rows], np.arange(len(rows)), last)
        with self._changing():
            free_ended_rows(self._batch, self._seating)
            self._seat_cars()
        self.observe(
            sensor, out, np.union1d(rows, np.flatnonzero((before != self._seating.seats).any(axis=1)))
        )
        return {row: sensor.present(last, place) for place, row in enumerate(rows.tolist())}

    def observe(self, sensor: Sensor, out: Any, rows: Rows | None = None) -> None:
        rows = np.arange(self.worlds) if rows is None else rows
        sensor.read(self.batch, self._flat_seats()[rows], rows, out)

    def seats(self) -> NDArray[np.int64]:
        self.require_ready()
        return self._seating.seats.copy()

    @property
    def tally(self) -> Any:
        return self._seating.tally[0]

    def _flat_seats(self) -> Rows:
        return self._seating.seats[:, 0] * self.agents + self._seating.seats[:, 1]

    def by_row(self, values: np.ndarray) -> np.ndarray:
        return super().by_row(values).take(self._flat_seats(), axis=0)

    def ended_rows(self) -> NDArray[np.bool_]:
        return super().ended_rows() & ~self.own_infos()["idle"]

    def own_infos(self) -> dict[str, np.ndarray]:
        return {"idle": self._seating.seats[:, 1] == 0}

    def configure(self, worlds: NDArray[np.int64], specs: Sequence[EpisodeSpec]) -> None:
        super().configure(worlds, specs)
        self.state.worlds["scene_chosen"][worlds] = False  # One of them may wait with a scene that it drew.

    def snapshot(self, worlds: NDArray[np.int64]) -> Snapshot:
        raise ValueError(_NO_SNAPSHOTS)

    def restore(self, snapshot: Snapshot, worlds: NDArray[np.int64]) -> None:
        raise ValueError(_NO_SNAPSHOTS)

    def copy(self) -> "PackedSimulation":
        other = super().copy()
        if self.ready:
            other._seating = Seating(
                **{name: part.copy() for name, part in self._seating.__getstate__().items()}
            )
        return other

    def _running_state(self) -> Any:
        slots = self.state.worlds["slot"].tolist()
        return self.state, [self.pool.scenes[slot] if slot >= 0 else None for slot in slots], self._seating

    def _resume(self, running: Any) -> None:
        state, scenes, self._seating = running
        pool = self.pool.copy()
        state.worlds["slot"] = [-1 if scene is None else pool.hold(scene) for scene in scenes]
        self.state, self.ready = state, True
        self._install(pool)


def _widened(state: State, agents: int) -> State:
    """With room for this many agents in each world."""
    grown = {}
    for name in _BY_AGENT:
        old = getattr(state, name)
        new = grown[name] = np.zeros((len(old), agents, *old.shape[2:]), old.dtype)
        new[:, : old.shape[1]] = old
    grown["ended"][:, state.ended.shape[1] :] = True
    return state._replace(**grown)
