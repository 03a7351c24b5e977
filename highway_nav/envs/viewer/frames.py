"""Snapshots of a simulation's first world, for the renderer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import hot
from highway_nav.geometry.fan import Fan, cast_fan
from highway_nav.navigation.lookup import feasibility, fill_waypoints
from highway_nav.render.frame import CAR, Frame, RulesAhead
from highway_nav.sim.batch import Batch, scene_of
from highway_nav.sim.engine.simulation import Simulation
from highway_nav.sim.scenes.scene import table_of
from highway_nav.sim.scenes.signals import next_light, signal_time
from highway_nav.sim.sensors.driving import Driving
from highway_nav.sim.sensors.road_rules import next_sign
from highway_nav.sim.state import STANDING, TRAFFIC

_DEFAULT = Driving()
_LEAST_BRAKING = 0.8  # [m/s2] A car slows by less without its brakes.
_SIGN_SIGHT = 150.0  # [m]


def frame_of(simulation: Simulation, sensor: Any = None, agent: int = 0) -> Frame:
    """Rays and waypoints are those that the agent observes, if it has the default type of observation."""
    batch, layout = simulation.batch, (sensor if isinstance(sensor, Driving) else _DEFAULT).layout
    slots = simulation.state.cars[0]
    present = np.flatnonzero(slots["present"])
    users, cars = slots.take(present), np.zeros(len(present), CAR)
    for name in set(CAR.names or ()) - {"braking"}:
        cars[name] = users[name]
    waits = (np.abs(users["speed"]) < STANDING) & (users["controlled"] | (users["role"] == TRAFFIC))
    cars["braking"] = waits | (users["acceleration"] * np.sign(users["speed"]) < -_LEAST_BRAKING)
    agents, fan = present[cars["controlled"]].tolist(), layout.curb_fan
    focus = agents.index(agent) if agent in agents else 0  # An agent that is done has left the road.
    shares, waypoints = np.empty(len(fan.cos), np.float32), np.empty((layout.guidance.waypoints, 2))
    time, times, rules = _look(batch, agents[focus], fan, shares, layout.guidance.spacing, waypoints)
    runs = (shares * fan.reach * (fan.cos + 1j * fan.sin))[: fan.count] * np.exp(1j * cars["heading"][focus])
    routes = [simulation.route((0, number)) for number in agents]
    return Frame(
        road_map=simulation.scene().prepared.navigator.road_map,
        time=time,
        cars=cars,
        focus=focus,
        route=routes[focus],
        waypoints=waypoints,
        rays=np.column_stack([cars["x"][focus] + runs.real, cars["y"][focus] + runs.imag]),
        feasibility=times,
        goals=np.array([route.goal_position for route in routes]),
        ids=users["id"].astype(np.int64),
        rules=RulesAhead(*rules),
    )


@hot
def _look(
    batch: Batch,
    me: int,
    fan: Fan,
    shares: NDArray[np.float32],
    spacing: float,
    waypoints: NDArray[np.float64],
) -> tuple[float, tuple[float, float, float], tuple[float, int, float, int, float]]:
    car, progress, scene = batch.cars[0, me], batch.agents[0, me].progress, scene_of(batch, batch.worlds[0])
    cast_fan(scene.far_curbs, fan, car.x, car.y, car.z, car.hx, car.hy, shares)
    if len(waypoints) > 0:
        fill_waypoints(scene.graph, table_of(scene, car), progress, spacing, waypoints)
    time, limit = signal_time(batch.worlds[0]), scene.graph.segments[car.place.segment].speed_limit
    sign, _, to_sign = next_sign(scene, car, time, _SIGN_SIGHT)
    light, to_light = next_light(scene, car, time, _SIGN_SIGHT)
    times = feasibility(scene.graph, table_of(scene, car), progress)
    return time, times, (limit, sign, to_sign, light, to_light)
