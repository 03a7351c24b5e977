"""Finds the zones on a car's way, and reads the signals and signs that guard them."""

import math

import numpy as np

from highway_nav.compiler.jit import helper, inline
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import Table, lane_after
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.signals import (
    FLASHING_RED,
    PROTECTED,
    RED,
    TURN_ON_RED,
    YELLOW,
    asks_for_halt,
    light_on,
)
from highway_nav.sim.state import RUNS_RED, Car
from highway_nav.sim.vehicles.braking import MAX_LANES_AHEAD

FIRM_BRAKING = 3.5
"""[m/s2] A car that would need more is past stopping."""
HALTING_ROOM = 6.0
"""[m] before a stop line, in which a car's nose must come to a halt."""

# How a light ranks a car among those that may go.
AFTER_ALL, BY_LANE, PROTECTED_WAY, IN_JUNCTION = range(4)

_HALT_TIME = 0.5  # [s]
_SLOW_START = 1.5  # [m/s2] A driver who must beat a light does not count on more.


@inline
def next_zone(
    scene: CompiledScene, table: Table, lane: int, zone: int, station: float, reach: float
) -> tuple[int, int, float]:
    """From `zone` on, the first of the route whose line is within `reach`: its lane, itself, and the station
    of the car on that lane. The zone is -1 if there is none.
    """
    for _ in range(MAX_LANES_AHEAD):
        if station < scene.lanes[lane].last_exit + 1.0:  # The car's way along this lane ends there.
            reach = min(reach, scene.lanes[lane].last_exit - station)
        if zone < scene.lanes[lane].end_zone:
            return lane, zone if scene.zones[zone].line - station < reach else -1, station
        chain = scene.graph.lanes[lane]
        if min(chain.length, scene.lanes[lane].next_line) - station >= reach or chain.successor_count == 0:
            break
        lane, station = as_int(lane_after(scene.graph, table, chain)), station - chain.length
        zone = as_int(scene.lanes[lane].first_zone)
    return lane, -1, station


@inline
def first_zone(scene: CompiledScene, lane: int, station: float) -> int:
    """The lane's first zone that ends past `station`, or else its `end_zone`."""
    zone = as_int(scene.lanes[lane].first_zone)
    while zone < scene.lanes[lane].end_zone and scene.zones[zone].end < station:
        zone += 1
    return zone


@helper
def free_run(scene: CompiledScene, lane: int, station: float) -> float:
    """From `station` to the next stop line, whichever way a car goes on; negative within a zone."""
    zone, rules = first_zone(scene, lane, station), scene.lanes[lane]
    return (
        min(np.float64(scene.zones[zone].line) if zone < rules.end_zone else math.inf, rules.next_line)
        - station
    )


@inline
def can_stop(car: Car, room: float) -> bool:
    return room > 0.0 and max(car.speed, 0.0) ** 2 <= 2 * FIRM_BRAKING * room


@inline
def rank_under(light: int) -> int:
    return (
        PROTECTED_WAY
        if light == PROTECTED
        else AFTER_ALL
        if light in (TURN_ON_RED, FLASHING_RED)
        else BY_LANE
    )


@helper
def must_stop(
    scene: CompiledScene, car: Car, lane: int, zone: int, station: float, time: float, hold: float
) -> bool:
    """For the signal or sign of this guarded zone. Notes a halt at a stop sign in the car's claim."""
    room, light = scene.zones[zone].line - station - car.length / 2, light_on(scene, lane, time)
    has_halted = car.claim.halted_at == zone
    if car.driver.waiting_time >= _HALT_TIME and room < HALTING_ROOM - 0.5 and station < 0.0:
        car.claim.halted_at, has_halted = zone, True
    stops = light in (YELLOW, RED) or (asks_for_halt(scene, lane, light) and not has_halted)
    if not car.controlled or station >= 0.0:
        return stops and can_stop(car, room) and not car.driver.habits & RUNS_RED
    # A controlled car is judged as its centre passes, and may act seldom. So its driver knows the program.
    if stops and (light != YELLOW or can_stop(car, room)):
        return True
    speed = max(car.speed, 0.0)
    if can_stop(car, room):
        passing = 0.8 * min(speed, np.float64(scene.lanes[lane].speed) + 2.0)
        seconds = (
            min(-station / max(passing, 0.1), math.sqrt(-2 * station / _SLOW_START) - station / 20) + hold
        )
    else:
        seconds = min(-station / max(speed, 0.1), math.sqrt(-2 * station / _SLOW_START))
    for share in (0.5, 1.0):
        then = light_on(scene, lane, time + share * seconds)
        if then == RED or (asks_for_halt(scene, lane, then) and not has_halted):
            return True
    return False
