"""A network that drives from a `CityDriving` observation, in NumPy, and its file.

It chooses an acceleration, and how far to move sideways. Steering follows from that by pure pursuit, so one
output is as precise at 30 m/s as at a walk, and suits a car of any length.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav import storage
from highway_nav.envs.spaces.observations import sensor_for
from highway_nav.sim.sensors.base import DEFAULT_CONTEXT
from highway_nav.sim.sensors.city.driving import CityDriving
from highway_nav.sim.sensors.city.road_users import USER_SIZE
from highway_nav.sim.sensors.guidance import SPEED_UNIT

WEIGHTS = Path(__file__).with_name("driver.npz")
KIND, VERSION = "driver", 1

Floats = NDArray[np.float32]
Layer = tuple[Floats, Floats]
"""Weights (inputs, outputs) and biases."""

# These are part of the format: a change to one needs a new version.
UNITS = np.array([2.0, 0.6], np.float32)
"""Of the two outputs: [m/s2] and [m]."""
HARDEST_BRAKING, MOST_ACCELERATION = 5.0, 2.35
"""[m/s2] The second is within nuPlan's bound on comfort."""
STOPPING_TIME = 0.2
"""[s] The car brakes no harder than would stop it in this time, so it never reverses."""
_PEDAL, _WHEEL = 5.0, np.pi / 4  # the default ranges of `ContinuousAction`
_LOOK_AHEAD, _LOOK_AHEAD_TIME, _PHYSICS_STEP = 3.0, 0.45, 0.1  # [m], [s], [s]


class Pursuit:
    """Turns a network's two outputs into actions, and back, for these observations."""

    def __init__(self, sensor: CityDriving, observations: Floats) -> None:
        self.speed = observations[..., sensor.slices["ego"].start] * SPEED_UNIT
        self._bearing = observations[..., sensor.slices["lane"].start]
        length = np.maximum(10 * observations[..., sensor.slices["size"].start], 1.0)
        self._distance = np.maximum(_LOOK_AHEAD, self.speed * _LOOK_AHEAD_TIME)
        # On an arc, the chord leaves at the slip angle plus half of the turn.
        self._bearing_per_slip = 1 + (self._distance - np.maximum(self.speed, 0) * _PHYSICS_STEP) / length

    def actions(self, outputs: Floats) -> Floats:
        acceleration, move = np.moveaxis(outputs * UNITS, -1, 0)
        acceleration = np.maximum(acceleration, -self.speed / STOPPING_TIME)
        acceleration = acceleration.clip(-HARDEST_BRAKING, MOST_ACCELERATION)
        slip = (self._bearing + np.arctan(move / self._distance)) / self._bearing_per_slip
        wheel = np.arctan(2 * np.tan(slip.clip(-1, 1)))
        return np.stack([acceleration / _PEDAL, wheel / _WHEEL], axis=-1).clip(-1, 1).astype(np.float32)

    def outputs(self, actions: Floats) -> Floats:
        slip = np.arctan(np.tan(actions[..., 1] * _WHEEL) / 2)
        move = self._distance * np.tan((slip * self._bearing_per_slip - self._bearing).clip(-1, 1))
        return np.stack([actions[..., 0] * _PEDAL, move], axis=-1).astype(np.float32) / UNITS


@dataclass(frozen=True, eq=False)
class SetNetwork:
    """The `encoder` reads each road user. The `trunk` gets the other parts, and the largest of each code."""

    sensor: CityDriving
    encoder: list[Layer]
    trunk: list[Layer]

    def __call__(self, observations: Floats) -> Floats:
        first = self.sensor.slices["road_users"].start
        codes = _through(self.encoder, observations[..., first:].reshape(-1, USER_SIZE))
        codes = codes.reshape(*observations.shape[:-1], self.sensor.shapes["road_users"][0], codes.shape[1])
        inputs = np.concatenate([observations[..., :first], codes.max(axis=-2, initial=0)], axis=-1)
        return Pursuit(self.sensor, observations).actions(_through(self.trunk, inputs))

    def save(self, path: storage.FilePath, **facts: Any) -> None:
        arrays = {
            f"{part}.{number}.{name}": values
            for part, layers in (("encoder", self.encoder), ("trunk", self.trunk))
            for number, layer in enumerate(layers)
            for name, values in zip(("weights", "biases"), layer, strict=True)
        }
        storage.save(path, KIND, VERSION, arrays, observation=self.sensor.config, **facts)

    @classmethod
    def load(cls, path: storage.FilePath) -> "SetNetwork":
        with storage.opened(path) as arrays:
            sensor = sensor_for(storage.header(arrays, {KIND: VERSION})["observation"], DEFAULT_CONTEXT)
            if not (
                isinstance(sensor, CityDriving)
                and sensor.flatten
                and {"lane", "road_users"} <= {*sensor.slices}
            ):
                raise ValueError("its observation must be a flat CityDriving, with a lane and road users")
            encoder = _layers(arrays, "encoder", USER_SIZE)
            trunk = _layers(arrays, "trunk", sensor.slices["road_users"].start + len(encoder[-1][1]))
            if len(trunk[-1][1]) != len(UNITS):
                raise ValueError(f"its last layer must have {len(UNITS)} outputs")
            return cls(sensor, encoder, trunk)


def _through(layers: list[Layer], values: Floats) -> Floats:
    for weights, biases in layers[:-1]:
        values = np.maximum(values @ weights + biases, 0)
    return values @ layers[-1][0] + layers[-1][1]


def _layers(arrays: Mapping[str, np.ndarray], part: str, inputs: int) -> list[Layer]:
    layers: list[Layer] = []
    while not layers or f"{part}.{len(layers)}.weights" in arrays:
        name = f"{part}.{len(layers)}"
        weights, biases = (arrays[f"{name}.{kind}"].astype(np.float32) for kind in ("weights", "biases"))
        if biases.ndim != 1 or weights.shape != (inputs, len(biases)):
            raise ValueError(f"its layer {name} does not fit {inputs} inputs")
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise ValueError("its weights hold NaN or infinity")
        layers.append((weights, biases))
        inputs = len(biases)
    return layers
