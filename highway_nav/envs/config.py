"""The config dict that users edit: plain data, merged deeply, and checked by name."""

import inspect
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

from highway_nav import checks
from highway_nav.sim.keys import checked, flag, integer, real, reals, unchecked

# rl-agents passes these along with the config.
_FOREIGN_KEYS = ("id", "import_module", "__class__")
_ACTION_OPTIONS = {"acceleration_range", "steering_range", "speed_range", "actions_per_axis", "target_speeds"}

# highway-env's keys that mean nothing in a town, and what to do instead.
TOWN_HINTS = {
    "lanes_count": "generation_params['lane_width'] limits the number of lanes",
    "vehicles_density": "set vehicles_count, or density",
    "initial_vehicle_count": "set vehicles_count",
    "spawn_probability": "the number of cars stays at vehicles_count",
    "other_vehicles_type": "change_vehicles() gives a copy with other drivers",
    "ego_spacing": "pass reset(options={'start': (x, y)})",
    "initial_lane_id": "pass reset(options={'start': (x, y)})",
    "destination": "pass reset(options={'goal': (x, y)})",
    "neighbour_vehicles_connected_lanes": "cars always see across connected lanes",
}


VIEWER_KEYS = {
    "screen_width": integer(800, 1, 16_384),
    "screen_height": integer(600, 1, 16_384),
    "centering_position": reals([0.5, 0.5]),
    "scaling": real(5.5, 1e-3, 1e3),
    "render_agent": flag(True),
    "offscreen_rendering": unchecked(None),
    "manual_control": flag(False),
    "real_time_rendering": flag(True),
    "show_trajectories": flag(False),
    "show_lidar": flag(True),
    "show_feasibility": flag(False),
    "show_scenery": flag(True),
}


class ConfigHolder:
    """Keeps the dict plain, and yet quick to copy: copies share its lanes and maps."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values

    def __deepcopy__(self, memo: dict[int, Any]) -> "ConfigHolder":
        return ConfigHolder(memo.setdefault(id(self.values), copied(self.values)))


def copied(value: Any) -> Any:
    """Of a dict or a list, and of those in it."""
    if isinstance(value, dict):
        return {key: copied(item) if isinstance(item, dict | list) else item for key, item in value.items()}
    if value and isinstance(value[0], dict | list):
        return [copied(item) if isinstance(item, dict | list) else item for item in value]
    return list(value)


def is_same(config: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    try:
        return config == other
    except ValueError:  # A user put an array into one.
        return False


def updated(config: Mapping[str, Any], changes: Any) -> dict[str, Any]:
    """A deep merge into a new, plain config. A key that is given a value is no longer randomised."""
    if not isinstance(changes, Mapping):
        raise ValueError(f"config must be a dict, not {changes!r}")
    config = checks.plain(config)
    if isinstance(randomized := config.get("randomize"), dict):
        config["randomize"] = {key: value for key, value in randomized.items() if key not in changes}
    return _merged(config, checks.plain(changes))


def _merged(config: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A nested dict of another `type` replaces the old one whole."""
    if "type" in changes and "observation_configs" in changes:  # A group given in full has no other parts.
        config.pop("observation_configs", None)
    for key, value in changes.items():
        old: Any = config.get(key)
        both = isinstance(old, dict) and isinstance(value, dict)
        same_type = both and value.get("type", old.get("type")) == old.get("type")
        config[key] = _merged(old, value) if same_type else value
    return config


def check_keys(config: Mapping[str, Any], defaults: Mapping[str, Any], hints: Mapping[str, str]) -> None:
    for key in config.keys() - defaults.keys() - set(_FOREIGN_KEYS):
        if key in hints:
            raise ValueError(f"highway-env's config key {key!r} does not apply here: {hints[key]}")
        checks.one_of("config key", key, defaults)
    for key in defaults.keys() - config.keys():
        raise ValueError(f"the config lacks {key!r}: change it with update(), rather than replace it")


def options_for(maker: Callable[..., Any], name: str, config: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of an observation or action config, which must all be arguments of `maker`."""
    parameters = inspect.signature(maker).parameters
    valid = parameters.keys() - {"env", "kwargs", "context"}
    if "kwargs" in parameters:  # one of highway-env's action types
        config = without_strays(config, _ACTION_OPTIONS - valid)
    for key in valid - config.keys():
        if parameters[key].default is inspect.Parameter.empty:
            raise ValueError(f"{name} needs the option {key!r}")
    return {checks.one_of(f"{name} option", key, valid): config[key] for key in config if key != "type"}


def without_strays(config: Mapping[str, Any], strays: Collection[str]) -> Mapping[str, Any]:
    """highway-env's types ignore each other's options, and configs written for it hold some."""
    for key in config:
        if key in strays and config[key] is not False:
            warnings.warn(f"{config['type']} ignores the option {key!r}, as in highway-env", stacklevel=2)
    return {key: value for key, value in config.items() if key not in strays}


def type_of(name: str, config: Any) -> Any:
    if not isinstance(config, Mapping) or "type" not in config:
        raise ValueError(f"{name} must be a dict with a 'type', not {config!r}")
    return config["type"]


def check_viewer_keys(config: Mapping[str, Any]) -> None:
    checked(VIEWER_KEYS, config)
