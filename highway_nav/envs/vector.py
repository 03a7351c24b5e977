"""The native Gymnasium `VectorEnv`, which `gym.make_vec` returns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from highway_nav import checks
from highway_nav.envs.arguments import TRIP_OPTIONS, reset_options, send_to_goal, trips_from, world_numbers
from highway_nav.envs.base import CompiledEnv
from highway_nav.envs.config import copied
from highway_nav.envs.registry import env_class_of
from highway_nav.envs.spaces.actions import action_type, checked_rows, from_rows
from highway_nav.sim.engine.snapshot import Snapshot
from highway_nav.sim.engine.workers import Workers
from highway_nav.sim.tasks.logged_driver import logged_actions

MAX_WORLDS = 1 << 20

PYTHON_HOOKS = (
    *("step", "_simulate", "reset", "_reset", "define_spaces"),
    *("_reward", "_rewards", "_is_terminated", "_is_truncated", "_info"),
)
_ONE_BY_ONE = (
    'Run one environment at a time instead: gym.make_vec(..., vectorization_mode="sync" or "async"), '
    "or Stable-Baselines3's own make_vec_env."
)


class NavVectorEnv(VectorEnv):
    """`num_envs` worlds. Each controlled car is one row, so the attribute `num_envs` is worlds times cars.

    With `controlled_vehicles="all"`, `num_envs` counts rows, and as many logged scenes run as fill them.

    :param env: an id, or a subclass of one of our environments
    :param copy: if False, the next step overwrites the observations
    """

    _options: tuple[str, ...]  # of a reset, besides its mask

    def __init__(
        self,
        env: str | type[CompiledEnv],
        num_envs: int = 1,
        config: dict | None = None,
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        num_threads: int = 1,
        copy: bool = True,
    ) -> None:
        self.autoreset_mode, self.copy = AutoresetMode(autoreset_mode), checks.flag("copy", copy)
        self.num_worlds = checks.integer("num_envs", num_envs, 1, MAX_WORLDS)
        self._workers = Workers(min(checks.integer("num_threads", num_threads, 1, 1024), self.num_worlds))
        env_class = env_class_of(env)
        for hook in PYTHON_HOOKS:
            if env_class.overrides(hook):
                raise ValueError(f"{env_class.__name__}.{hook} exists only in Python. {_ONE_BY_ONE}")
        packed_simulation = getattr(env_class, "packed_simulation", None)
        if (
            isinstance(config, Mapping)
            and packed_simulation
            and str(config.get("controlled_vehicles")) == "all"
        ):
            if render_mode is not None:
                raise ValueError('controlled_vehicles="all" cannot be rendered: draw a scene with gym.make')
            config, new_simulation, self._options = (
                {**config, "controlled_vehicles": 1},
                packed_simulation,
                (),
            )
        else:
            new_simulation, self._options = env_class.new_simulation, TRIP_OPTIONS
        self._single = env_class(config, render_mode)  # to read configs, and to draw with
        self._settings = settings = self._single.settings
        if settings.sensor is None:
            raise ValueError(f"the observation {settings.observation} exists only in Python. {_ONE_BY_ONE}")
        if settings.config["manual_control"]:
            raise ValueError("manual_control needs a single environment")
        self.simulation, self._sensor = new_simulation(settings, self.num_worlds), settings.sensor
        self.simulation.share_maps(self._single.simulation)
        self.num_envs, self.render_mode = self.num_worlds * settings.agents, render_mode
        self.metadata = self._single.metadata | {"autoreset_mode": self.autoreset_mode}
        self.single_observation_space = self._sensor.space
        self.single_action_space = action_type(None, settings.action).space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._out = self._sensor.empty(0 if copy else self.num_envs)

    def _room(self) -> Any:
        return self._sensor.empty(self.num_envs) if self.copy else self._out

    def _observe(self) -> Any:
        out = self._room()
        self.simulation.observe(self._sensor, out)
        return self._sensor.present(out, slice(None))

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:  # type: ignore[override]
        """`seed` is a list by world, or a number s that seeds world i with s + i.

        `options` may hold a `reset_mask`, a `map`, a `start`, a `goal` and a `track`, each by row.
        """
        options = reset_options(options, ("reset_mask", *self._options))
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, not {mask.dtype} of {mask.shape}")
        trips = trips_from(options, self.simulation, mask)
        self.simulation.reset(mask.reshape(self.num_worlds, -1), self._seeds(seed), trips)
        return self._observe(), _masked(self.columns(), mask)

    def _seeds(self, seed: Any) -> dict[int, int]:
        if seed is None:
            return {}
        if isinstance(seed, list | tuple | np.ndarray) and np.iterable(seed):
            if len(seed) != self.num_worlds:
                raise ValueError(f"expected a seed for each of {self.num_worlds} worlds, not {len(seed)}")
            return {
                world: checks.integer("a seed", own, 0) for world, own in enumerate(seed) if own is not None
            }
        first = checks.integer("seed", seed, 0)
        super().reset(seed=first)
        return dict(enumerate(range(first, first + self.num_worlds)))

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        observations, rewards, terminated, truncated, columns, restarted = self.step_unmasked(actions)
        everyone = np.ones(self.num_envs, np.bool_)
        if not restarted:
            return observations, rewards, terminated, truncated, _masked(columns, everyone)
        ended, final = terminated | truncated, np.full(self.num_envs, None)
        for row, observation in restarted.items():
            final[row] = observation
        info = _masked(self.columns(), everyone) | {"final_obs": final, "final_info": _masked(columns, ended)}
        info |= {"_final_obs": ended.copy(), "_final_info": ended.copy()}
        return observations, rewards, terminated, truncated, info

    def step_unmasked(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any], dict[int, Any]]:
        """`step`, for adapters: the `columns` of this step, and the last observations of restarted rows."""
        simulation, out, mode = self.simulation, self._room(), self.autoreset_mode
        simulation.require_ready()
        if mode == AutoresetMode.DISABLED and simulation.ended_rows().any():
            raise ValueError("autoreset is disabled: reset the rows that ended, with options['reset_mask']")
        actions = checked_rows(self.single_action_space, actions, self.num_envs)
        simulation.step(actions, self._sensor, out, self._workers)
        outcomes, columns = simulation.by_row(simulation.state.outcomes), self.columns()
        answers = outcomes["reward"].copy(), outcomes["terminated"].copy(), outcomes["truncated"].copy()
        restarted = simulation.restart_ended(self._sensor, out) if mode == AutoresetMode.SAME_STEP else {}
        return self._sensor.present(out, slice(None)), *answers, columns, restarted

    def columns(self) -> dict[str, Any]:
        """`info` as it stands now, without its masks."""
        simulation, state, task = self.simulation, self.simulation.state, self.simulation.task
        outcomes, terms = simulation.by_row(state.outcomes), simulation.by_row(state.terms).T.copy()
        columns: dict[str, Any] = {key: outcomes[field].copy() for key, field in task.infos.items()}
        return (
            columns
            | simulation.own_infos()
            | {"rewards": dict(zip(task.terms_type.keys, terms, strict=True))}
        )

    def expert_actions(self) -> np.ndarray:
        """What the reference driver would do in every row."""
        return from_rows(self.single_action_space, self.simulation.expert_actions())

    def logged_actions(self) -> np.ndarray:
        """What the logged driver did in every row. A car that is on no track gets the reference driver's."""
        return from_rows(self.single_action_space, logged_actions(self.simulation))

    @property
    def controlled_tracks(self) -> np.ndarray:
        """By row: the position in `scenario.tracks` of the car that was taken over, or -1."""
        return self.simulation.tracks()

    @property
    def seats(self) -> np.ndarray:
        """(rows, 2) each row's world, and its car's slot in `road_users`. An idle row's slot is empty."""
        return self.simulation.seats()

    @property
    def road_users(self) -> np.ndarray:
        """Read-only records, worlds x slots, controlled cars first."""
        return self.simulation.road_users

    @property
    def episode_config(self) -> dict[str, np.ndarray]:
        """The values that each world drew for its episode, by key, and its `map`."""
        drawn = self.simulation.episode_config()
        return {key: drawn[key] for key in ("map", *self._settings.spec.config) if key in drawn}

    def world_config(self, world: int) -> dict[str, Any]:
        """A copy of the config that the world's next episodes are drawn from."""
        spec = self.simulation.pool.spec(checks.integer("world", world, 0, self.num_worlds - 1))
        return copied(self._settings.config | spec.config)

    def configure_worlds(self, config: dict, worlds: Any = None) -> None:
        """Merge `config` into that of each world, from its next episode. A bad one changes nothing."""
        numbers = world_numbers(worlds, self.num_worlds, distinct=False)
        old = [self.simulation.pool.spec(world) for world in numbers.tolist()]
        new = {spec: self._single.changed_spec(self._settings, spec, config) for spec in dict.fromkeys(old)}
        self.simulation.configure(numbers, [new[spec] for spec in old])

    def set_goal(
        self,
        position: ArrayLike,
        agent: int = 0,
        heading: float | None = None,
        *,
        vehicle: int | None = None,
        world: int,
    ) -> None:
        """Route a world's agent, or the car in slot `vehicle` of its `road_users`, to `position`."""
        world = checks.integer("world", world, 0, self.num_worlds - 1)
        send_to_goal(self.simulation, world, position, agent, heading, vehicle)

    def snapshot(self, worlds: Any = None) -> Snapshot:
        """The state of these worlds, by default all."""
        return self.simulation.snapshot(world_numbers(worlds, self.num_worlds, distinct=False))

    def restore(self, state: Snapshot, worlds: Any = None) -> Any:
        """Put a snapshot into these worlds: its worlds in turn, or its only one into each.

        Returns the observations of all rows.
        """
        self.simulation.restore(state, world_numbers(worlds, self.num_worlds))
        return self._observe()

    def render(self) -> tuple[Any, ...]:
        """One picture for each world."""
        return tuple(map(self._render_world, range(self.num_worlds)))

    def _render_world(self, world: int) -> Any:
        self._single.adopt(self.snapshot(world))
        return self._single.render()

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_single"):
            self._workers.close()
            self._single.close()


def _masked(info: dict[str, Any], mask: NDArray[np.bool_]) -> dict[str, Any]:
    if "rewards" in info:
        info = info | {"rewards": _masked(info["rewards"], mask)}
    masks = np.repeat(mask[None], len(info), axis=0)
    return info | dict(zip([f"_{key}" for key in info], masks, strict=True))
