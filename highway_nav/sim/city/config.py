"""The config keys that fill the streets."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from highway_nav import checks
from highway_nav.sim.keys import Key, Parameters, real, span
from highway_nav.sim.state import MOST_HAZARDS

HAZARDS = ("cut_in", "hard_stop", "stalled_car", "jaywalker", "red_light_runner")
CUT_IN, HARD_STOP, STALLED_CAR, JAYWALKER, RED_LIGHT_RUNNER = range(len(HAZARDS))
NEAREST_HAZARD = 30.0
"""[m] from the start. A nearer one could not be avoided."""
HAZARD_NUMBERS = 3
"""For each in `CityConfig.hazards`: its kind or -1, and the range of its distance along the route."""

_USUAL_DISTANCE = [60, 150]  # [m]
_DISTANCE = span(_USUAL_DISTANCE, NEAREST_HAZARD, 1e6)


def _hazards(name: str, value: Any) -> list[float]:
    if not isinstance(value, list) or len(value) > MOST_HAZARDS:
        example = {"type": "jaywalker", "at": 80}
        raise ValueError(f"{name} must be a list of up to {MOST_HAZARDS} such as {example}, not {value!r}")
    numbers: list[float] = []
    for given in value:
        entry = {"type": given} if isinstance(given, str) else given
        entry = checks.merged(f"each of {name}", {"type": None, "at": _USUAL_DISTANCE}, entry)
        kind = HAZARDS.index(checks.one_of("hazard type", entry["type"], HAZARDS))
        numbers += [kind, *_DISTANCE.check(f"a hazard's 'at' in {name}", entry["at"])]
    return numbers + [-1.0, 0.0, 0.0] * (MOST_HAZARDS - len(value))


def _listed() -> Any:
    return Key([], _hazards, may_be_drawn=False)


class CityConfig(Parameters):
    density: float = real(0.0, 0, 10)
    traffic_density: float = real(1.0, 0, 10)
    cyclist_density: float = real(1.0, 0, 10)
    pedestrian_density: float = real(1.0, 0, 10)
    parked_density: float = real(1.0, 0, 10)
    density_spread: float = real(0.7, 0, 1)
    queue_chance: float = real(0.1, 0, 1)
    heavy_share: float = real(0.25, 0, 1)
    sticking_out_share: float = real(0.15, 0, 1)
    jaywalking_share: float = real(0.15, 0, 1)
    hazard_rate: float = real(0.0, 0, 100)
    route_time_factor: float = real(math.nan, 0.1, 1000, optional=True)._replace(default=None)
    hazards: Annotated[NDArray[np.float64], (np.float64, HAZARD_NUMBERS * MOST_HAZARDS)] = _listed()
