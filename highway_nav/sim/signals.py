"""What traffic lights show."""

import math
from typing import Any

import numpy as np

from highway_nav.jit import helper, inline
from highway_nav.maps.road_map import Light
from highway_nav.sim.state import Rules
from highway_nav.sim.town import Town

OFF, GREEN, YELLOW, RED = (int(light) for light in Light)


@inline
def signal_time(rules: Rules, world: Any) -> float:
    return world.clock + world.ticks * rules.dt


@helper
def light_on(town: Town, lane: int, time: float) -> int:
    """The light at the start of a lane."""
    signal = town.graph.lanes[lane].signal
    if signal < 0:
        return OFF
    phase, last = np.int64(town.first_phase[signal]), town.first_phase[signal + 1] - 1
    cycle = town.phases[last].until
    time -= cycle * math.floor(time / cycle)
    while phase < last and town.phases[phase].until <= time:
        phase += 1
    return town.phases[phase].light
