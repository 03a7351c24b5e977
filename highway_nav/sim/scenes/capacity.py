"""How many cars a scene can start without overlaps."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import MOST_HAZARDS, USUAL_TRAFFIC

# For each agent at a density of 1: the most that its busiest episodes have around it.
DRIVER_SLOTS, WALKER_SLOTS, PARKED_SLOTS = 54, 52, 56
DRAWN_HAZARDS = 4
"""At most, on one trip."""

_TAKEN = 6.0  # [m] from a logged car, a spawn segment is not free


class NoRoomError(ValueError):
    """The scene is sound, but too small for these settings."""


def local_slots(highest: Mapping[str, Any]) -> int:
    """For those who come and go around one agent, from the highest value that each key may have."""
    densities = (
        DRIVER_SLOTS * max(highest["traffic_density"], highest["cyclist_density"]),
        WALKER_SLOTS * highest["pedestrian_density"],
        PARKED_SLOTS * highest["parked_density"],
    )
    actors = MOST_HAZARDS * (highest["hazards"] > 0) + DRAWN_HAZARDS * (
        highest["hazard_rate"] * highest["density"] > 0
    )
    return sum(math.ceil(highest["density"] * each * (1 + 1e-9)) for each in densities) + int(actors)


def usual_road_users(traffic: float) -> int:
    """The most on a map with no log. `traffic` is NaN for as many cars as suit the map."""
    return USUAL_TRAFFIC if math.isnan(traffic) else int(traffic)


def most_road_users(scene: CompiledScene, traffic: float) -> int:
    """Besides agents."""
    tracks = len(scene.log.tracks)
    return tracks if tracks and math.isnan(traffic) else tracks + usual_road_users(traffic)


def check_room(scene: CompiledScene, agents: int, traffic: float) -> None:
    if len(scene.stock.lanes):  # highway-env's tasks line up any number of cars by their own rules.
        return
    if traffic > 0 and traffic > (room := max(_free(scene, scene.spawns) - 3 * agents, 0)):
        raise NoRoomError(
            f"vehicles_count is {traffic:,.0f}, but {scene.prepared.navigator.road_map} has room for {room:,}"
        )
    if agents > 1 and agents > _logged_starts(scene, agents) and agents > (starts := _starts(scene, agents)):
        raise NoRoomError(
            f"controlled_vehicles is {agents:,}, but {scene.prepared.navigator.road_map} has starts for "
            f"{starts:,}: lower it, or widen goal_distance"
        )


def _logged_starts(scene: CompiledScene, agents: int) -> int:
    """As in `choose_tracks`: if there are never drivers for all, the episode starts with the earliest."""
    drivers = scene.log.tracks[scene.log.drivers]
    if len(drivers) == 0:
        return 0
    return (
        agents if drivers["company"].max() >= agents else drivers["company"][drivers["first_open"].argmin()]
    )


def _starts(scene: CompiledScene, agents: int) -> int:
    """The log's drivers, and half of the free places: random draws pack more loosely than spawns do."""
    free = _free(scene, scene.spawns[np.isin(scene.spawns, scene.starts)])
    return max(_logged_starts(scene, agents) + free // 2, 1)


def _free(scene: CompiledScene, segments: NDArray[np.int32]) -> int:
    """How many of these no logged car stands on at the start."""
    log, free = scene.log, np.ones(len(segments), np.bool_)
    if len(log.tracks):
        centres = scene.graph.centres[segments]
        for position in log.states[log.valid[:, 0], 0, :2]:
            free &= np.hypot(*(centres - position).T) > _TAKEN
    return int(free.sum())
