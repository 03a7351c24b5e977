"""How a class of environment turns its config into checked settings."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from highway_nav import checks
from highway_nav.envs.config import (
    TOWN_HINTS,
    VIEWER_KEYS,
    check_keys,
    check_viewer_keys,
    copied,
    is_same,
    type_of,
    updated,
)
from highway_nav.envs.spaces import actions, observations
from highway_nav.navigation.navigator import DEFAULT_SETTINGS, checked_settings
from highway_nav.sim.engine.simulation import Simulation
from highway_nav.sim.engine.task import Task
from highway_nav.sim.keys import Key, checked, defaults, integer, unchecked
from highway_nav.sim.scenes.sources import Mixture, Source
from highway_nav.sim.scenes.specs import EpisodeSpec, episode_spec
from highway_nav.sim.sensors.base import Context, Sensor
from highway_nav.sim.state import WorldConfig
from highway_nav.sim.tasks.driving import DrivingTask
from highway_nav.sim.vehicles.dynamics import Controls

# These are the same for every world of a batch.
_SHARED_KEYS = {
    "observation": unchecked({"type": "Driving"}),
    "action": unchecked({"type": "ContinuousAction"}),
    "controlled_vehicles": integer(1, 1, 10_000),
    "max_map_bytes": integer(1 << 30, 0),
}
_DRAW_KEYS = {"maps": unchecked(None), "randomize": unchecked({})}
_MOST_MIXED = 1000  # combinations of randomised map keys

NAVIGATION_KEY = {"navigation": unchecked(DEFAULT_SETTINGS)}


@dataclass(frozen=True, eq=False)
class Settings:
    config: dict[str, Any]  # a private copy of what they were read from
    spec: EpisodeSpec
    controls: Controls
    max_map_bytes: int
    agents: int
    observer: Sensor  # of one agent, with stand-ins for what exists only in Python
    action: Mapping[str, Any]  # of one agent
    tupled_observations: bool  # as in highway-env's MultiAgentObservation
    tupled_actions: bool

    @property
    def observation(self) -> Mapping[str, Any]:
        return self.observer.config

    @cached_property
    def sensor(self) -> Sensor | None:
        """None if any of the observation exists only in Python."""
        return self.observer if observations.is_compiled(self.observer) else None

    @property
    def source(self) -> Source:
        return self.spec.source

    def __deepcopy__(self, memo: dict[int, Any]) -> Settings:
        return self


class ConfiguredEnv:
    """An environment names its task, and the keys from which `_source` makes its maps."""

    task_class: ClassVar[type[Task]] = DrivingTask
    source_keys: ClassVar[dict[str, Key]]
    PERCEPTION_DISTANCE: float
    fixed_config: ClassVar[dict[str, Any]] = {}  # keys of `WorldConfig` that it does not offer
    key_hints: ClassVar[dict[str, str]] = TOWN_HINTS  # for keys that users will try, and it lacks

    @classmethod
    def _source(cls, config: Mapping[str, Any]) -> Source:
        """From the checked values of `source_keys`."""
        raise NotImplementedError

    @classmethod
    def _parameter_keys(cls) -> dict[str, Key]:
        return WorldConfig.keys | cls.task_class.parameters_type.keys

    @classmethod
    def world_keys(cls) -> dict[str, Key]:
        """The keys that may differ between the worlds of a batch."""
        offered = {name: key for name, key in cls._parameter_keys().items() if name not in cls.fixed_config}
        return offered | cls.source_keys | _DRAW_KEYS

    @classmethod
    def default_config(cls) -> dict:
        return defaults(VIEWER_KEYS | _SHARED_KEYS | cls.world_keys())

    @classmethod
    def updated_config(cls, config: Mapping[str, Any], changes: Any) -> dict[str, Any]:
        return updated(config, changes)

    @classmethod
    def read_config(cls, config: dict[str, Any]) -> Settings:
        """Check every entry of a plain config."""
        check_keys(config, cls.default_config(), cls.key_hints)
        check_viewer_keys(config)
        config = copied(config)
        shared = checked(_SHARED_KEYS, config)
        agents = shared["controlled_vehicles"]
        observation, many_observations = _of_one_agent(config, "observation", "MultiAgentObservation")
        action, many_actions = _of_one_agent(config, "action", "MultiAgentAction")
        controls, spec = actions.controls_from(action), cls._read_spec(config)
        context = Context(
            config["policy_frequency"],
            len(controls.target_speeds) > 0,
            cls.PERCEPTION_DISTANCE,
            config["scaling"],
            config["centering_position"],
        )
        return Settings(
            config=config,
            controls=controls,
            observer=observations.sensor_for(observation, context),
            spec=spec,
            max_map_bytes=shared["max_map_bytes"],
            agents=agents,
            action=action,
            tupled_observations=many_observations or agents > 1,
            tupled_actions=many_actions or agents > 1,
        )

    @classmethod
    def changed_spec(cls, settings: Settings, spec: EpisodeSpec, changes: Any) -> EpisodeSpec:
        """`spec`, which is a world's under these settings, with changes to that world's config."""
        config = cls.updated_config(settings.config | spec.config, changes)
        check_keys(config, cls.default_config(), cls.key_hints)
        for key in config.keys() - spec.config.keys():
            if not is_same({key: config[key]}, {key: settings.config.get(key, config[key])}):
                raise ValueError(f"{key!r} is the same for every world: make a new environment to change it")
        randomized = [*_randomized(config), *_randomized(spec.config)]
        same_maps = not cls.source_keys.keys() & {*changes, *randomized}
        return cls._read_spec(config, spec.source if same_maps else None)

    @classmethod
    def _read_spec(cls, config: Mapping[str, Any], source: Source | None = None) -> EpisodeSpec:
        own = {name: config[name] for name in cls.world_keys()}
        randomized, keys = _randomized(own), cls._parameter_keys()
        for name in randomized:
            if name in _SHARED_KEYS or name in VIEWER_KEYS or name in ("num_maps", "map_seed", "randomize"):
                raise ValueError(f"{name!r} cannot be randomised. To vary the maps, randomize 'maps'")
            checks.one_of("randomize key", name, own)
        ends = {name: (value, value) for name, value in checked(keys, own | cls.fixed_config).items()}
        ends |= {name: _ends(name, keys[name], randomized[name]) for name in keys if name in randomized}
        source = source or cls._mixed_source(own, randomized)
        return episode_spec(source, _maps(own["maps"], randomized.get("maps"), source), keys, ends, own)

    @classmethod
    def _mixed_source(cls, config: Mapping[str, Any], randomized: Mapping[str, Any]) -> Source:
        """A randomised key of the source lists its choices, and there are maps for each combination."""
        choices = {name: randomized[name] for name in cls.source_keys if name in randomized}
        for name, values in choices.items():
            if not (isinstance(values, list) and values):
                raise ValueError(f"randomize.{name} must list the values to choose from, not {values!r}")
        sources = []
        for values in itertools.islice(itertools.product(*choices.values()), _MOST_MIXED + 1):
            chosen = (
                cls.updated_config(config, dict(zip(choices, values, strict=True))) if choices else config
            )
            sources.append(cls._source(checked(cls.source_keys, chosen)))
        if len(sources) > _MOST_MIXED:
            raise ValueError(f"randomize has more than {_MOST_MIXED:,} combinations of {', '.join(choices)}")
        return Mixture(tuple(sources)) if len(sources) > 1 else sources[0]

    @classmethod
    def new_simulation(cls, settings: Settings, worlds: int) -> Simulation:
        sizes = worlds, settings.agents, settings.max_map_bytes
        return Simulation(cls.task_class, settings.controls, settings.spec, *sizes, settings.observer.memory)


def navigation_of(given: Any) -> tuple[tuple[str, float], ...]:
    """The first field of a `Builder`."""
    return tuple(checked_settings(**checks.merged("navigation", DEFAULT_SETTINGS, given)).items())


def _randomized(config: Mapping[str, Any]) -> dict[str, Any]:
    """None ends the randomising of a key, or of all."""
    given = {} if config["randomize"] is None else config["randomize"]
    if not isinstance(given, Mapping):
        raise ValueError(f"randomize must be a dict from keys to [low, high], not {given!r}")
    return {name: value for name, value in given.items() if value is not None}


def _ends(name: str, key: Key, given: Any) -> tuple[Any, Any]:
    if not key.may_be_drawn:
        raise ValueError(f"{name!r} cannot be randomised: its own entries take ranges")
    if not (isinstance(given, list) and len(given) == 2):
        raise ValueError(f"randomize.{name} must be [low, high], not {given!r}")
    low, high = (key.check(f"each end of randomize.{name}", end) for end in given)
    if not np.isfinite([low, high]).all():
        raise ValueError(f"randomize.{name} must have finite ends, not {given!r}")
    return low, high


def _maps(listed: Any, randomized: Any, source: Source) -> list[int]:
    last = last_map(source)
    if randomized is not None:
        first, end = sorted(_ends("maps", integer(0, 0, min(last, 1 << 20)), randomized))
        return list(range(first, end + 1))
    if listed is not None and not (isinstance(listed, list) and listed):
        raise ValueError(f"maps must be None, or a list of numbers in the pool, not {listed!r}")
    return [checks.integer("each of maps", number, 0, last) for number in listed or ()]


def last_map(source: Source) -> int:
    return (source.size or 1 << 62) - 1


def _of_one_agent(
    config: Mapping[str, Any], key: str, multi_agent_type: str
) -> tuple[Mapping[str, Any], bool]:
    """An observation or action config without its multi-agent wrapping, and whether it had one."""
    entry = config[key]
    if type_of(key, entry) != multi_agent_type:
        return entry, False
    for name in entry:
        checks.one_of(f"{multi_agent_type} option", name, ("type", f"{key}_config"))
    return entry.get(f"{key}_config", _SHARED_KEYS[key].default), True
