"""Runs a policy's episodes: side by side in native batches, or one by one where Python must have a say."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from highway_nav.envs.base import CompiledEnv
from highway_nav.envs.spaces.actions import action_type, checked_rows, from_rows
from highway_nav.envs.vector import PYTHON_HOOKS
from highway_nav.evaluation.actors import Actor
from highway_nav.evaluation.baselines import baseline, compiled_driver
from highway_nav.evaluation.records import INFRACTIONS
from highway_nav.evaluation.samples import Trace
from highway_nav.evaluation.trials import Trial
from highway_nav.sim.engine.simulation import Simulation, Trips

# Of a batch. A network gains from many rows at once, and a baseline from worlds that stay in the CPU's cache.
_ROWS, _BASELINE_ROWS, _LEAST_WORLDS = 256, 48, 8
_SHRINK_AT = 0.7  # Once only this share of its worlds run, they move to a smaller batch.


class Episode(NamedTuple):
    trial: Trial
    scene: str | None  # the log's name
    start: str  # equal for episodes that start alike
    samples: list[np.ndarray]  # by agent
    actions: np.ndarray  # by step and agent


class Runner:
    """It keeps the maps that it has loaded, within `max_map_bytes`, for the next policy."""

    def __init__(self, env: CompiledEnv) -> None:
        self.env, self._maps = env, env.simulation
        self._space: Any = action_type(None, env.settings.action).space()

    def run(self, actor: Actor, trials: Iterable[Trial]) -> Iterator[Episode]:
        """In the order of `trials`. An episode is the same whichever way it is run."""
        settings, trials = self.env.settings, iter(trials)
        if not actor.batched or settings.sensor is None or has_python_hooks(self.env):
            yield from (self._run_alone(actor, trial) for trial in trials)
            return
        rows = _BASELINE_ROWS if actor.baseline else _ROWS
        while wave := list(islice(trials, max(rows // settings.agents, _LEAST_WORLDS))):
            done: dict[int, Episode] = {}
            for agents in {trial.agents for trial in wave}:
                alike = [trial for trial in wave if trial.agents == agents]
                done |= {episode.trial.seed: episode for episode in self._run_together(actor, alike)}
            yield from (done[trial.seed] for trial in wave)

    def _run_together(self, actor: Actor, trials: Sequence[Trial]) -> Iterator[Episode]:
        agents = trials[0].agents
        settings = replace(self.env.settings, agents=agents)
        simulation = self.env.new_simulation(settings, len(trials))
        simulation.share_maps(self._maps)
        maps = {world: trial.map for world, trial in enumerate(trials)}
        tracks = {
            (world, k): track for world, trial in enumerate(trials) for k, track in enumerate(trial.tracks)
        }
        simulation.reset(
            seeds=dict(enumerate(trial.seed for trial in trials)), trips=Trips(maps, tracks=tracks)
        )
        self._maps, starts = simulation, [_start_of(simulation, world) for world in range(len(trials))]

        trace, act, labels = Trace(), self._batch_actor(actor), np.arange(len(trials) * agents)
        trace.add(simulation.batch, labels, labels)
        while len(rows := np.flatnonzero(~simulation.state.ended)):
            actions = act(simulation, rows).reshape(len(rows), -1)
            simulation.state.actions.reshape(-1, 2)[rows] = actions
            simulation.advance()
            trace.add(simulation.batch, rows, labels[rows])
            # Worlds that are over would cost a baseline as much as the others.
            running = np.flatnonzero(~simulation.state.ended.all(axis=1))
            if actor.baseline and 0 < len(running) <= _SHRINK_AT * simulation.worlds:
                snapshot, labels = simulation.snapshot(running), labels.reshape(-1, agents)[running].ravel()
                simulation = self.env.new_simulation(settings, len(running))
                simulation.restore(snapshot, np.arange(len(running)))

        traced = trace.by_label()
        for world, trial in enumerate(trials):
            samples = traced[world * agents : (world + 1) * agents]
            yield Episode(trial, *starts[world], samples, self._actions_in(samples))

    def _batch_actor(self, actor: Actor) -> Callable[[Simulation, np.ndarray], np.ndarray]:
        """From a simulation and its running rows to their actions."""
        function, sensor = actor.function, self.env.settings.observer
        if function is None:
            driver = compiled_driver(str(actor.baseline))
            return lambda simulation, rows: from_rows(self._space, driver(simulation)[rows])

        def act(simulation: Simulation, rows: np.ndarray) -> np.ndarray:
            out = sensor.empty(len(rows))
            sensor.read(simulation.batch, rows, np.arange(len(rows)), out)
            return checked_rows(self._space, function(sensor.present(out, slice(None))), len(rows))

        return act

    def _actions_in(self, samples: Sequence[np.ndarray]) -> np.ndarray:
        """An agent that is done gets zeros."""
        actions = np.zeros((max(map(len, samples)) - 1, len(samples), 2))
        for agent, own in enumerate(samples):
            actions[: len(own) - 1, agent] = np.column_stack([own["first_action"], own["second_action"]])[1:]
        if isinstance(self._space, spaces.Box):
            return actions[..., : self._space.shape[0]]
        return actions[..., 0].astype(np.int64)

    def _run_alone(self, actor: Actor, trial: Trial) -> Episode:
        env, trace, rows = self.env, Trace(), np.arange(trial.agents)
        observation = start_trial(env, trial)
        env.action_space.seed(trial.seed)
        start, act, actions = _start_of(env.simulation, 0), self._lone_actor(actor), []
        tupled, is_hooked = env.settings.tupled_actions, has_python_hooks(env)
        trace.add(env.simulation.batch, rows, rows)
        while len(rows):
            action = act(observation)
            observation, reward, terminated, truncated, info = env.step(action)
            actions.append(np.array(action if tupled else [action]))
            samples = trace.add(env.simulation.batch, rows, rows)
            if is_hooked and trial.agents == 1:  # A subclass has the last word.
                samples["reward"], samples["terminated"] = reward, terminated
                for flag in info.keys() & {*INFRACTIONS, "is_success", "navigation_failure"}:
                    samples[flag] = info[flag]
            rows = rows[:0] if terminated or truncated else rows[~samples["terminated"]]
        return Episode(trial, *start, trace.by_label(), np.array(actions))

    def _lone_actor(self, actor: Actor) -> Callable[[Any], Any]:
        """From what `step` returns to what it takes."""
        function, settings = actor.function, self.env.settings
        if function is None:
            return baseline(str(actor.baseline), self.env)
        space: Any = self.env.observation_space
        space = space[0] if settings.tupled_observations else space

        def act(observation: Any) -> Any:
            seen = observation if settings.tupled_observations else [observation]
            if actor.batched:
                room: Any = create_empty_array(space, len(seen))
                chosen = tuple(function(concatenate(space, seen, room)))
            else:
                chosen = tuple(map(function, seen))
            return chosen if settings.tupled_actions else chosen[0]

        return act


def has_python_hooks(env: CompiledEnv) -> bool:
    return any(map(env.overrides, PYTHON_HOOKS))


def start_trial(env: Any, trial: Trial) -> Any:
    """Reset the environment, and return its first observation."""
    if trial.agents != env.unwrapped.settings.agents:
        env.unwrapped.configure({"controlled_vehicles": trial.agents})
    options = {"map": trial.map} | ({"track": list(trial.tracks)} if trial.tracks else {})
    return env.reset(seed=trial.seed, options=options)[0]


def _start_of(simulation: Simulation, world: int) -> tuple[str | None, str]:
    """The log's name, and a digest of the road users and the distances to go."""
    users, log = simulation.road_users[world], simulation.scene(world).prepared.scenario
    state = [users[name][users["present"]] for name in ("x", "y", "heading", "speed")]
    state.append(simulation.state.outcomes["distance_to_goal"][world])
    return None if log is None else log.name, hashlib.sha256(np.concatenate(state).tobytes()).hexdigest()
