"""From an observation config to a sensor, and to the observation type that highway-env's users know."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, create_empty_array, iterate
from highway_env.envs.common import observation as stock

from highway_nav import checks
from highway_nav.envs.config import options_for, type_of, without_strays
from highway_nav.sim.batch import Batch
from highway_nav.sim.sensors.base import Context, Rows, Sensor, SensorGroup
from highway_nav.sim.sensors.city.driving import CityDriving
from highway_nav.sim.sensors.driving import Driving
from highway_nav.sim.sensors.goal import Navigation, RelativeGoal
from highway_nav.sim.sensors.kinematics import DEFAULT_RANGES, Exit, Kinematics
from highway_nav.sim.sensors.lidar import LaneLidar, Lidar
from highway_nav.sim.sensors.occupancy_grid import OccupancyGrid
from highway_nav.sim.sensors.pictures.birds_eye import BirdsEye
from highway_nav.sim.sensors.pictures.grayscale import Grayscale
from highway_nav.sim.sensors.road_graph import RoadGraph
from highway_nav.sim.sensors.time_to_collision import TimeToCollision


class InPython(Sensor):
    """Stands for an observation type that no kernel reads."""

    space = spaces.Space()

    def read(self, batch: Batch, rows: Rows, places: Rows, out: Any) -> None:
        raise NotImplementedError(f"the observation {self.config} exists only in Python")


class _Attributes(InPython):
    def __init__(self, attributes: list[str]) -> None:
        if not (
            isinstance(attributes, list) and attributes and all(type(name) is str for name in attributes)
        ):
            raise ValueError(f"attributes must be a list of names, not {attributes!r}")


_OURS: dict[str, type[Sensor]] = {
    "BirdsEye": BirdsEye,
    "CityDriving": CityDriving,
    "Driving": Driving,
    "RoadGraph": RoadGraph,
}
_HIGHWAY_ENVS: dict[str, type[Sensor]] = {
    "AttributesObservation": _Attributes,
    "ExitObservation": Exit,
    "GrayscaleObservation": Grayscale,
    "Kinematics": Kinematics,
    "LaneLidarObservation": LaneLidar,
    "LidarObservation": Lidar,
    "NavigationObservation": Navigation,
    "OccupancyGrid": OccupancyGrid,
    "RelativeGoalObservation": RelativeGoal,
    "TimeToCollision": TimeToCollision,
}
SENSORS = _OURS | _HIGHWAY_ENVS
_GROUPS = ("DictObservation", "TupleObservation")
_FIRST = np.zeros(1, np.int64)


class CompiledObservation(stock.ObservationType):
    """One agent's reading of a sensor, whose attributes, such as `slices`, it passes on.

    Writing one that is an option of the sensor, such as `see_behind`, takes effect.
    """

    sensor: Any

    def __init__(self, env: Any, sensor: Sensor, agent: int = 0) -> None:
        self.__dict__.update(env=env, sensor=sensor, agent=agent, rows=np.array([agent]))

    def space(self) -> Any:
        return self.sensor.space

    def observe(self) -> Any:
        env, sensor = self.env, self.sensor
        env.synchronise()
        simulation = env.simulation
        if self.agent >= simulation.agents:
            raise ValueError(f"this observation type outlived its agent, number {self.agent}")
        if sensor.context.perception_distance != env.PERCEPTION_DISTANCE:
            sensor = self._rebuild({}, sensor.context._replace(perception_distance=env.PERCEPTION_DISTANCE))
        out = sensor.empty(1)
        sensor.read(simulation.batch, self.rows, _FIRST, out)
        return sensor.present(out, 0)

    def _rebuild(self, options: dict[str, Any], context: Context) -> Sensor:
        sensor = sensor_for({**self.sensor.config, **checks.plain(options)}, context)
        sensor.place_memory(self.sensor.memory_start)
        self.sensor = sensor
        return sensor

    @property
    def observer_vehicle(self) -> Any:
        return self.env.controlled_vehicles[self.agent]

    @observer_vehicle.setter
    def observer_vehicle(self, vehicle: Any) -> None:
        self.agent = self.env.controlled_vehicles.index(vehicle)
        self.rows = np.array([self.agent])

    @property
    def observation_types(self) -> Any:
        """Of a group."""
        return self.sensor.grouped(
            [observation_type(self.env, part, self.agent) for part in self.sensor.parts]
        )

    def __getattr__(self, name: str) -> Any:
        if name == "sensor" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.sensor, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "sensor" in vars(self) and name in _arguments(type(self.sensor)):
            self._rebuild({name: value}, self.sensor.context)
        else:
            super().__setattr__(name, value)


class KinematicObservation(CompiledObservation, stock.KinematicObservation):
    @property
    def features_range(self) -> Any:  # type: ignore[override]
        """Overlays turn rows back into metres with this."""
        if self.sensor.features_range or not self.sensor.normalize:
            return self.sensor.features_range or None
        simulation = self.env.simulation
        lanes = simulation.scene().lanes["road_lanes"][simulation.state.agents["first_lane"][0, self.agent]]
        return checks.plain(DEFAULT_RANGES | {"y": lanes * np.array(DEFAULT_RANGES["y"])})


class ExitObservation(KinematicObservation, stock.ExitObservation):
    pass


class OccupancyGridObservation(CompiledObservation, stock.OccupancyGridObservation):
    pass


class TimeToCollisionObservation(CompiledObservation, stock.TimeToCollisionObservation):
    pass


class GrayscaleObservation(CompiledObservation, stock.GrayscaleObservation):
    pass


# Scripts ask `isinstance` of these, and call their helpers, such as `index_to_pos`.
_FACES: dict[type[Sensor], type[CompiledObservation]] = {
    Kinematics: KinematicObservation,
    Exit: ExitObservation,
    OccupancyGrid: OccupancyGridObservation,
    TimeToCollision: TimeToCollisionObservation,
    Grayscale: GrayscaleObservation,
}


class Group(stock.ObservationType):
    """A Dict or Tuple of observation types."""

    def __init__(self, env: Any, observation_types: Any) -> None:
        super().__init__(env)
        self.observation_types = observation_types

    def space(self) -> spaces.Space:
        parts = _mapped(self.observation_types, lambda part: part.space())
        return spaces.Dict(parts) if isinstance(parts, dict) else spaces.Tuple(parts)

    def observe(self) -> Any:
        return _mapped(self.observation_types, lambda part: part.observe())


class MultiAgentObservation(stock.MultiAgentObservation):
    def __init__(self, env: Any, sensor: Sensor, agents: int) -> None:
        stock.ObservationType.__init__(self, env)
        self.observation_config = dict(sensor.config)
        self.agents_observation_types = [observation_type(env, sensor, agent) for agent in range(agents)]

    def observe(self) -> tuple:
        """An agent that has left the road sees zeros, as it does through a compiled sensor."""
        present = self.env.simulation.road_users["present"][0].tolist()  # type: ignore[attr-defined]
        return tuple(
            part.observe() if on_road or isinstance(part, CompiledObservation) else zeros(part.space())
            for part, on_road in zip(self.agents_observation_types, present, strict=False)
        )


def zeros(space: spaces.Space) -> Any:
    return next(iterate(batch_space(space, 1), create_empty_array(space, 1)))


def _mapped(parts: Any, function: Any) -> Any:
    if isinstance(parts, Mapping):
        return {name: function(part) for name, part in parts.items()}
    return tuple(map(function, parts))


def _parts(config: Mapping[str, Any]) -> Any:
    for key in config:
        checks.one_of(f"{config['type']} option", key, ("type", "observation_configs"))
    parts, container = (
        config.get("observation_configs"),
        Mapping if config["type"] == _GROUPS[0] else list | tuple,
    )
    if not (isinstance(parts, container) and parts):
        raise ValueError(f"{config['type']} needs observation_configs, one for each part, not {parts!r}")
    return parts


def _arguments(kind: type[Sensor]) -> set[str]:
    return set(inspect.signature(kind).parameters) - {"context"}


_STOCK_OPTIONS = {"flatten"}.union(*map(_arguments, _HIGHWAY_ENVS.values()))


def sensor_for(config: Mapping[str, Any], context: Context) -> Sensor:
    """Check the config."""
    name = type_of("observation", config)
    if isinstance(name, str) and name == "KinematicsGoal":
        raise ValueError("KinematicsGoal is for highway-env's parking-v0: use RelativeGoalObservation")
    sensor: Sensor
    if callable(name):  # a user's own ObservationType
        sensor = InPython()
    elif checks.one_of("observation type", name, [*SENSORS, *_GROUPS]) in _GROUPS:
        sensor = SensorGroup(_mapped(_parts(config), lambda part: sensor_for(part, context)))
    else:
        kind = SENSORS[name]
        if name in _HIGHWAY_ENVS:
            config = without_strays(config, _STOCK_OPTIONS - _arguments(kind))
        told = {"context": context} if "context" in inspect.signature(kind).parameters else {}
        sensor = kind(**options_for(kind, name, config), **told)
    sensor.config, sensor.context = config, context
    return sensor


def is_compiled(sensor: Sensor) -> bool:
    return (
        all(map(is_compiled, sensor.parts))
        if isinstance(sensor, SensorGroup)
        else not isinstance(sensor, InPython)
    )


def observation_type(env: Any, sensor: Sensor, agent: int = 0) -> Any:
    if is_compiled(sensor):
        return _FACES.get(type(sensor), CompiledObservation)(env, sensor, agent)
    if isinstance(sensor, SensorGroup):
        return Group(env, sensor.grouped([observation_type(env, part, agent) for part in sensor.parts]))
    options = dict(sensor.config)
    kind = options.pop("type")
    made = (kind if callable(kind) else stock.AttributesObservation)(env, **options)
    made.observer_vehicle = env.controlled_vehicles[agent]
    return made
