"""The config dict that users edit, and the checked `Settings` that stand behind it."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from highway_nav import checks
from highway_nav.navigation.navigator import DEFAULT_SETTINGS, checked_settings
from highway_nav.sim.state import REACTION_TIME, Controls, Rules

MAX_CARS = 100_000

# rl-agents passes these two along with the config.
_FOREIGN_KEYS = ("id", "import_module")


# highway-env's keys that mean nothing here, and what to do instead.
_INSTEAD = {
    "lanes_count": "generation_params['lane_width'] limits the number of lanes",
    "vehicles_density": "set vehicles_count",
    "initial_vehicle_count": "set vehicles_count",
    "spawn_probability": "the number of cars stays at vehicles_count",
    "other_vehicles_type": "change_vehicles() gives a copy with other drivers",
    "normalize_reward": "rewards are plain weighted sums",
    "ego_spacing": "move env.unwrapped.vehicle after the reset",
    "initial_lane_id": "move env.unwrapped.vehicle after the reset",
    "destination": "pass reset(options={'goal': (x, y)})",
    "show_trajectories": "past positions are not drawn",
    "neighbour_vehicles_connected_lanes": "cars always see across connected lanes",
}


class Config(dict):
    """Its copies share all but nested dicts and lists, so that lanes and maps are never copied."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "Config":
        return Config(_copied(self))

    def equals(self, other: "Config") -> bool:
        try:
            return self == other
        except ValueError:  # One of its arrays was replaced.
            return False


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) if isinstance(item, dict | list) else item for key, item in value.items()}
    if value and isinstance(value[0], dict | list):
        return [_copied(item) if isinstance(item, dict | list) else item for item in value]
    return list(value)


def updated(config: Mapping[str, Any], changes: Any) -> Config:
    """A deep merge into a new config. A nested dict of another `type` replaces the old one whole."""
    if not isinstance(changes, Mapping):
        raise ValueError(f"config must be a dict, not {changes!r}")
    result = dict(config)
    if "type" in changes and "observation_configs" in changes:  # A group given in full has no other parts.
        result.pop("observation_configs", None)
    for key, value in changes.items():
        old = result.get(key)
        both = isinstance(old, Mapping) and isinstance(value, Mapping)
        same_type = both and value.get("type", old.get("type")) == old.get("type")  # type: ignore[union-attr]
        result[key] = updated(old, value) if same_type else value  # type: ignore[arg-type]
    return Config(_copied(result))


def check_keys(config: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    for key in config.keys() - defaults.keys() - set(_FOREIGN_KEYS):
        if key in _INSTEAD:
            raise ValueError(f"highway-env's config key {key!r} does not apply here: {_INSTEAD[key]}")
        checks.one_of("config key", key, defaults)
    for key in defaults.keys() - config.keys():
        raise ValueError(f"the config lacks {key!r}: change it with update(), rather than replace it")


def options_for(maker: Callable[..., Any], name: str, config: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of an observation or action config, which must all be arguments of `maker`."""
    parameters = inspect.signature(maker).parameters
    valid = parameters.keys() - {"env", "kwargs"}
    for key in valid - config.keys():
        if parameters[key].default is inspect.Parameter.empty:
            raise ValueError(f"{name} needs the option {key!r}")
    return {
        checks.one_of(f"{name} option", key, valid): _plain(config[key]) for key in config if key != "type"
    }


def _plain(value: Any) -> Any:
    """highway-env's classes test their options for truth, which arrays refuse."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def reset_options(options: Any, valid: tuple[str, ...]) -> dict[str, Any]:
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {options!r}")
    return {checks.one_of("reset option", key, valid): value for key, value in options.items()}


def type_of(name: str, config: Any) -> Any:
    if not isinstance(config, Mapping) or "type" not in config:
        raise ValueError(f"{name} must be a dict with a 'type', not {config!r}")
    return config["type"]


def viewer_defaults() -> dict[str, Any]:
    return {
        "screen_width": 800,
        "screen_height": 600,
        "centering_position": [0.5, 0.5],
        "scaling": 5.5,
        "render_agent": True,
        "offscreen_rendering": None,
        "manual_control": False,
        "real_time_rendering": True,
        "show_lidar": True,
        "show_feasibility": False,
        "show_scenery": True,
    }


def driving_defaults() -> dict[str, Any]:
    """The keys that every driving task has."""
    return viewer_defaults() | {
        "observation": {"type": "Driving"},
        "action": {"type": "ContinuousAction"},
        "simulation_frequency": 10,
        "policy_frequency": 10,
        "duration": 180,
        "vehicles_count": 20,
        "controlled_vehicles": 1,
        "initial_speed": 4.0,
        "goal_distance": [250, 500],
        "chain_goals": False,
        "navigation": dict(DEFAULT_SETTINGS),
        "max_map_bytes": 1 << 30,
        "collision_terminal": True,
        "offroad_terminal": True,
        "navigation_failure_terminal": True,
        "red_light_terminal": False,
        "progress_reward": 0.05,
        "arrived_reward": 5.0,
        "collision_reward": -10.0,
        "off_road_reward": -10.0,
        "navigation_failure_reward": -10.0,
        "red_light_reward": -10.0,
        "wrong_lane_reward": -0.2,
        "speeding_reward": -0.1,
        "idle_reward": -0.5,
        "high_speed_reward": 0.0,
        "right_lane_reward": 0.0,
        "lane_change_reward": 0.0,
        "reward_speed_range": [0, 14],
    }


def check_viewer_keys(config: Mapping[str, Any]) -> None:
    for key in ("screen_width", "screen_height"):
        checks.integer(key, config[key], 1, 16_384)
    checks.real("scaling", config["scaling"], 1e-3, 1e3)
    checks.finite_array("centering_position", config["centering_position"], (2,))
    for key in (key for key, default in viewer_defaults().items() if isinstance(default, bool)):
        checks.flag(key, config[key])


def rules_from(config: Mapping[str, Any], controls: Controls, weights: list[float]) -> Rules:
    """The clock is exact for any two frequencies: an action lasts a whole number of physics steps."""
    policy = checks.real("policy_frequency", config["policy_frequency"], 0.01, 1000)
    physics = checks.real("simulation_frequency", config["simulation_frequency"], 0.1, 1000)
    physics = max(physics, 1.0)  # Over longer steps, the limiter of highway-env's bicycle diverges.
    substeps, duration = math.ceil(physics / policy - 1e-9), _plain(config["duration"])
    nearest, furthest = checks.interval("goal_distance", config["goal_distance"], 10)
    slow, fast = checks.interval("reward_speed_range", config["reward_speed_range"])
    if duration is not None and duration != math.inf:
        checks.real("duration", duration, 1e-3)
    cars = config["vehicles_count"]
    switches = ("chain_goals", *(key for key in Rules._fields if key.endswith("_terminal")))
    return Rules(
        controls=controls,
        dt=1 / (policy * substeps),
        substeps=substeps,
        decide_every=max(int(REACTION_TIME * policy * substeps + 1e-9), 1),
        duration=math.nan if duration is None else duration,
        vehicles_count=-1 if cars is None else checks.integer("vehicles_count", cars, 0, MAX_CARS),
        initial_speed=checks.real("initial_speed", config["initial_speed"], 0, 100),
        nearest_goal=nearest,
        furthest_goal=furthest,
        reactive=checks.flag("reactive", config.get("reactive", False)),
        slow_speed=slow,
        fast_speed=fast,
        weights=weights,
        task=config.get("task", ()),
        **{key: checks.flag(key, config[key]) for key in switches},
    )


def scene_settings(config: Mapping[str, Any]) -> tuple[Any, tuple[float, float]]:
    """The first two fields of a `Source`."""
    navigation = checked_settings(**checks.merged("navigation", DEFAULT_SETTINGS, config["navigation"]))
    return tuple(navigation.items()), checks.interval("goal_distance", config["goal_distance"], 10)


@dataclass(frozen=True, eq=False)
class Settings:
    config: Config  # a private copy of what they were read from
    rules: Rules
    source: Any  # sim.sources.Source
    max_map_bytes: int
    agents: int
    observation: Mapping[str, Any]  # of one agent
    sensor: Any  # sim.sensors.base.Sensor, or None if the observation exists only in Python
    action: Mapping[str, Any]  # of one agent
    tupled_observations: bool  # as in highway-env's MultiAgentObservation
    tupled_actions: bool

    def __deepcopy__(self, memo: dict[int, Any]) -> "Settings":
        return self
