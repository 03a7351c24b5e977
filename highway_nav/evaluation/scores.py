"""`evaluate`: a policy's record over a fixed set of episodes, on maps that training never draws."""

import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from highway_nav import __version__, checks
from highway_nav.envs.base import CompiledEnv
from highway_nav.envs.config import updated
from highway_nav.envs.policies import (
    DEFAULT_ENV,
    INTERFACE_KEYS,
    PRETRAINED,
    Policy,
    load_policy,
    plain_entries,
)
from highway_nav.envs.registry import env_class_of
from highway_nav.envs.tasks.random_road import MAX_MAPS
from highway_nav.envs.tasks.stock.base import StockEnv
from highway_nav.evaluation.actors import actor_for, names_a_file
from highway_nav.evaluation.baselines import BASELINES, suits_pretrained
from highway_nav.evaluation.episodes import Episode, Runner, start_trial
from highway_nav.evaluation.figures import Record, figures_of
from highway_nav.evaluation.recordings import Recorder, Recording
from highway_nav.evaluation.records import Scope, measures_of
from highway_nav.evaluation.results import Evaluation
from highway_nav.evaluation.suites import SUITES
from highway_nav.evaluation.trials import DEFAULT_EPISODES, Trial, drawn_trials, scene_trials
from highway_nav.maps.loading import list_scenes
from highway_nav.sim.engine.restart import DEFAULT_DURATION

HELD_OUT_MAP_SEED = 1 << 31
"""Pools count up from `map_seed`, 0 by default, and endless maps from 2**32."""
DEFAULT_MAPS = 50

EnvId = str | type[CompiledEnv]


def evaluate(
    policy: Any,
    env_id: EnvId | None = None,
    config: Mapping[str, Any] | None = None,
    *,
    suite: str | None = None,
    episodes: int | None = None,
    maps: int | None = None,
    seed: int = 0,
    batched: bool = False,
    progress: bool = False,
) -> Evaluation:
    """Episode i is seeded `seed + i`, on held-out map `i % maps`. Given scenes are taken in turn instead.

    One that cannot be loaded is passed over with a warning, and is listed in the result's `skipped`.

    :param policy: "pretrained", "expert", "one-ray", "blind", "random", a saved policy or its path, a
        Stable-Baselines3 model, or a function from an observation to an action
    :param env_id: by default a saved policy's own, nav-city-v0 for "pretrained", or else nav-random-road-v0
    :param config: merged over a saved policy's own. Its choice of generated maps is replaced
    :param suite: the name of a fixed set of episodes, in place of `env_id`, `maps` and `seed`
    :param episodes: by default 200, or all of a suite's, or one for each controllable car of given logs
    :param maps: by default 50
    :param batched: the function takes any number of observations at once, which is much faster
    :param progress: show a bar, if stderr is a terminal
    """
    loaded = load_policy(policy) if names_a_file(policy) else policy
    saved = load_policy(loaded) if loaded == PRETRAINED else loaded if isinstance(loaded, Policy) else None
    benchmark = Benchmark(env_id, config, saved, suite=suite, episodes=episodes, maps=maps, seed=seed)
    name = os.fspath(policy) if isinstance(policy, str | os.PathLike) else None
    return benchmark.score(loaded, name, checks.flag("batched", batched), progress)


class Benchmark:
    """A set of episodes, on which any number of policies are scored. The arguments are `evaluate`'s."""

    def __init__(
        self,
        env_id: EnvId | None,
        config: Mapping[str, Any] | None,
        saved: Policy | None = None,
        *,
        suite: str | None = None,
        episodes: int | None = None,
        maps: int | None = None,
        seed: int = 0,
    ) -> None:
        """:param saved: the policy whose environment is the default"""
        config, self._suite = updated({}, {} if config is None else config), suite
        if suite is not None:
            chosen = SUITES[checks.one_of("suite", suite, SUITES)]
            _check_suite_arguments(suite, config, env_id=env_id, maps=maps, seed=seed or None)
            config = updated(saved.interface(chosen.env_id, config) if saved else config, chosen.config)
            env_id, maps = chosen.env_id, chosen.maps
            episodes = checks.integer(
                "episodes", chosen.episodes if episodes is None else episodes, 1, chosen.episodes
            )
            self._suite = suite if episodes == chosen.episodes else f"{suite}[:{episodes}]"
        elif saved is not None:
            env_id, config = saved.environment(env_id, config)
        self._episodes = None if episodes is None else checks.integer("episodes", episodes, 1)
        self._seed, self._env_id = checks.integer("seed", seed, 0), env_id or DEFAULT_ENV
        maps = checks.integer("maps", DEFAULT_MAPS if maps is None else maps, 1, MAX_MAPS)
        env_class = env_class_of(self._env_id)
        self._config = _held_out(env_class, config, min(maps, episodes or DEFAULT_EPISODES))
        env = _new_env(env_class, self._config)
        self._runner, self._scope = Runner(env), Scope.of(env.task_class)
        self._maps = env.settings.spec.maps.tolist() or range(env.settings.source.size or maps)
        self._has_scenes = "scenarios" in env.config
        self._agents, self._pool = env.settings.agents, env.simulation.pool

    @property
    def baselines(self) -> list[str]:
        """Those that can drive these episodes."""
        suits = suits_pretrained(self._runner.env.simulation)
        return [name for name in BASELINES if suits or name != PRETRAINED]

    def score(
        self, policy: Any, name: str | None, batched: bool = False, progress: bool = False
    ) -> Evaluation:
        """:param name: by which the policy can be had again: a baseline's, or a file's"""
        skipped = _unlisted(self._config.get("scenarios"))
        running = self._runner.run(actor_for(policy, batched), self._trials(skipped))
        total = None if self._has_scenes else self._episodes or DEFAULT_EPISODES
        bar = tqdm(
            running, name or "evaluating", total, leave=False, unit="episode", disable=not progress or None
        )
        records, digests, driven = list[Record](), list[str](), list[tuple[Trial, np.ndarray]]()
        for number, episode in enumerate(bar):
            records += self._records_of(number, episode)
            digests += [episode.start] * len(episode.samples)
            driven.append((episode.trial._replace(scene=None), episode.actions))
        if skipped:
            warnings.warn(f"evaluated without {'; '.join(skipped)}", stacklevel=3)
        starts, (config, unsaved) = np.unique(digests, return_inverse=True)[1], plain_entries(self._config)
        return Evaluation(
            **figures_of(records, starts),
            episodes=len(driven),
            distinct_episodes=int(starts.max()) + 1,
            trips=len(records),
            maps=len({trial.map for trial, _ in driven}),
            available_maps=len(set(self._maps)),
            skipped=skipped,
            seed=self._seed,
            suite=self._suite,
            version=__version__,
            env_id=self._env_id if isinstance(self._env_id, str) else self._env_id.__name__,
            policy=name,
            config=config,
            unsaved=unsaved,
            records=records,
            _replay=partial(_replayed, type(self._runner.env), self._config, driven),
        )

    def _trials(self, skipped: list[str]) -> Iterator[Trial]:
        if not self._has_scenes:
            return drawn_trials(self._maps, self._agents, self._seed, self._episodes)
        together = None if self._config.get("controlled_vehicles") == "all" else self._agents
        return scene_trials(self._pool, self._maps, together, self._seed, self._episodes, skipped.append)

    def _records_of(self, number: int, episode: Episode) -> list[Record]:
        trial = episode.trial
        return [
            {"episode": number, "agent": agent, "seed": trial.seed, "map": trial.map, "scene": episode.scene}
            | {"track": trial.tracks[agent] if trial.tracks else None}
            | measures_of(samples, self._scope)
            for agent, samples in enumerate(episode.samples)
        ]


def driven_again(result: Mapping[str, Any], policy: Any, record: Record) -> Recording:
    """The trip of one record of a saved result. `policy` is a baseline's name, or a loaded policy."""
    company = [each for each in result["records"] if each["episode"] == record["episode"]]
    tracks = tuple(each["track"] for each in company if each["track"] is not None)
    trial = Trial(record["seed"], record["map"], len(company), tracks)
    env = _new_env(env_class_of(result["env_id"]), result["config"])
    (episode,) = Runner(env).run(actor_for(policy, batched=False), [trial])
    return _recorded(env, trial, episode.actions, record["agent"])


def _replayed(
    env_class: type[CompiledEnv],
    config: Mapping[str, Any],
    driven: Sequence[tuple[Trial, np.ndarray]],
    episode: int,
    agent: int,
) -> Recording:
    recording = _recorded(_new_env(env_class, config), *driven[episode], agent)
    recording.title = f"Episode {episode}"
    return recording


def _recorded(env: CompiledEnv, trial: Trial, actions: np.ndarray, agent: int) -> Recording:
    recorder = Recorder(env, agent)
    start_trial(recorder, trial)
    for action in actions:
        recorder.step(tuple(action) if env.settings.tupled_actions else action[0])
    return recorder.recording


def _check_suite_arguments(suite: str, config: Mapping[str, Any], **others: Any) -> None:
    fixed = [name for name, value in others.items() if value is not None]
    if fixed := fixed + [key for key in config if key not in INTERFACE_KEYS]:
        raise ValueError(
            f"the suite {suite!r} fixes {', '.join(fixed)}. Its config may set {', '.join(INTERFACE_KEYS)}"
        )


def _new_env(env_class: type[CompiledEnv], config: Mapping[str, Any]) -> CompiledEnv:
    takes_all = config.get("controlled_vehicles") == "all" and "scenarios" in config
    env = env_class({**config, "controlled_vehicles": 1} if takes_all else dict(config))
    settings = env.settings
    if settings.agents > 1 and not (settings.tupled_actions and settings.tupled_observations):
        raise ValueError("to score several cars, give a MultiAgentAction and a MultiAgentObservation")
    if env.config.get("duration") == math.inf:
        raise ValueError("evaluate needs a finite duration, or a car that stands still would never finish")
    return env


def _unlisted(scenarios: Any) -> list[str]:
    """The broken links and unreadable subfolders among the scenarios, which never became scenes."""
    faults: list[str] = []
    for item in scenarios if isinstance(scenarios, list) else [scenarios]:
        if isinstance(item, str):
            list_scenes(item, faults.append)
    return faults


def _held_out(env_class: type[CompiledEnv], config: dict[str, Any], maps: int) -> dict[str, Any]:
    defaults = env_class.default_config()
    merged = defaults | config
    if issubclass(env_class, StockEnv) and merged["duration"] is None:  # There, None is for ever.
        return config | {"duration": DEFAULT_DURATION}
    if "map_seed" not in defaults or merged.get("preloaded_lanes") is not None:
        return config
    first, count = checks.integer("map_seed", merged["map_seed"], 0), merged["num_maps"]
    if count is not None and -checks.integer("num_maps", count, 1) < first - HELD_OUT_MAP_SEED < maps:
        raise ValueError(f"map_seed {first} draws the held-out maps, which start at {HELD_OUT_MAP_SEED}")
    return updated(config, {"map_seed": HELD_OUT_MAP_SEED, "num_maps": maps, "maps": None})
