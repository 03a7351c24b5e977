"""Keeps junctions clear, and finds the cars that wait for each other in a circle."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import lane_after
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import NO_CLAIM, NO_ROOM, SQUEEZES, TRAFFIC, WANTS, WARY, Car
from highway_nav.sim.traffic.announcing import STALL_TIME, held_to
from highway_nav.sim.traffic.bodies import free_way
from highway_nav.sim.traffic.following import STANDING_GAP
from highway_nav.sim.traffic.occupancy import (
    BODY,
    OBSTACLE,
    ON_ROUTE,
    Occupancy,
    first_occupant,
    next_occupant,
)
from highway_nav.sim.traffic.stop_lines import can_stop
from highway_nav.sim.vehicles.braking import MAX_LANES_AHEAD

EXIT_SIGHT = 60.0
"""[m] beyond a passage, in which a driver counts the room."""
STARVED = 50.0
"""[s] After this long a refusal, a car keeps others out of its way, even just before its green."""

_PATIENCE = 15.0  # [s] in a gridlock, before a car presses on
_CRAWLING = 2.0  # [m/s]
_MOVES_ON = 2.0  # [s] that a crawling car is expected to keep going


@helper
def exit_blocker(
    scene: CompiledScene,
    occupancy: Occupancy,
    cars: Records[Car],
    car: Car,
    me: int,
    lane: int,
    station: float,
    end: float,
    line: float,
) -> int:
    """A car that leaves this one no room to stand clear of a passage, or -1.

    The passage ends on `lane`, `end` metres on, and the next stop line is `line` metres on.
    """
    graph, table = scene.graph, table_of(scene, car)
    for _ in range(MAX_LANES_AHEAD):
        if station + end + 1.0 < graph.lanes[lane].length:
            break
        station, lane = station - graph.lanes[lane].length, lane_after(graph, table, graph.lanes[lane])
        if lane < 0:
            return -1
    line = min(line, scene.lanes[lane].last_exit + car.length - station)
    wall, blocker = _tail_of_queue(scene, occupancy, car, me, lane, station, end, line)
    if wall == math.inf:
        return -1
    room = wall - end - car.length - (STANDING_GAP if blocker >= 0 else STANDING_GAP / 2)
    nearest, last = math.inf, blocker
    for hop in range(MAX_LANES_AHEAD):
        item = first_occupant(occupancy, lane)
        while item >= 0:
            occupant = occupancy.items[item]
            other, item, ahead = (
                cars[occupant.car],
                next_occupant(occupancy, occupant),
                occupant.station - station,
            )
            is_here = (hop == 0 or occupant.station >= 0.0) and occupant.station < graph.lanes[lane].length
            if occupant.car == me or occupant.car == blocker or not is_here or not 0.0 < ahead < wall:
                continue
            held = held_to(occupant, other) - station
            needs_room = (
                occupant.flags & ON_ROUTE
                and held > end - 1.0
                and (blocker >= 0 or not _runs_past(other, wall - ahead))
            )
            if needs_room and not occupant.flags & OBSTACLE:
                room -= 2 * occupant.half_length + STANDING_GAP
                if ahead < nearest:
                    nearest, last = ahead, as_int(occupant.car)
        station -= graph.lanes[lane].length
        lane = lane_after(graph, table, graph.lanes[lane]) if -station < wall else -1
        if lane < 0:
            break
    return last if room < 0.0 else -1


@inline
def _runs_past(car: Car, line: float) -> bool:
    """Is it certain to cross a stop line that lies so far from its centre?"""
    return car.role > TRAFFIC or (car.claim.is_free and not can_stop(car, line - car.length / 2))


@inline
def _tail_of_queue(
    scene: CompiledScene,
    occupancy: Occupancy,
    car: Car,
    me: int,
    lane: int,
    station: float,
    end: float,
    line: float,
) -> tuple[float, int]:
    """How far on the first car that stands past `end` is, and that car; or else `line` and -1."""
    graph, wall, blocker = scene.graph, line, -1
    for _ in range(MAX_LANES_AHEAD):
        item = first_occupant(occupancy, lane)
        while item >= 0:
            occupant = occupancy.items[item]
            item, ahead = next_occupant(occupancy, occupant), occupant.station - station
            stands = occupant.flags & BODY and occupant.speed < _CRAWLING and occupant.car != me
            if not stands or ahead + occupant.half_length < end or ahead < 0.0:
                continue
            if occupant.flags & OBSTACLE and abs(occupant.offset) - occupant.half_width > car.width / 4:
                continue
            tail = ahead - occupant.half_length + _MOVES_ON * max(occupant.speed, 0.0)
            if tail < wall:
                wall, blocker = tail, as_int(occupant.car)
        station -= graph.lanes[lane].length
        in_sight = blocker < 0 and -station < min(line, end + EXIT_SIGHT)
        lane = lane_after(graph, table_of(scene, car), graph.lanes[lane]) if in_sight else -1
        if lane < 0:
            break
    return wall, blocker


@helper
def breaks_cycle(cars: Records[Car], me: int, awaited: int) -> bool:
    """Does the car that this one waits for wait for it in turn, through any number of standing cars?"""
    for _ in range(len(cars)):
        if awaited == me:
            return True
        if awaited < 0 or awaited >= len(cars) or cars[awaited].role > TRAFFIC:
            return False
        if not cars[awaited].present or cars[awaited].driver.waiting_time < 1.0:
            return False
        awaited = cars[awaited].claim.waits_for
    return False


@helper
def is_gridlocked(scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], me: int) -> bool:
    """Would the car, at a line or past one, end a lasting wait by driving on? Mostly, cars wait in a circle.

    Zones are wider than the cars in them, and a car that enters a junction frees the place where it stood.
    """
    car, claim = cars[me], cars[me].claim
    if claim.manoeuvre > WARY:
        return claim.manoeuvre == SQUEEZES
    is_at_line = claim.status != NO_CLAIM or claim.inside > car.driver.odometer
    if car.driver.waiting_time < _PATIENCE or not is_at_line or claim.waits_for < 0:
        return False
    other = cars[claim.waits_for]
    # One that stands in the zone may do so all through this car's green.
    stays = other.claim.status == NO_CLAIM and other.driver.waiting_time > _PATIENCE / 2
    stays |= other.driver.waiting_time > STALL_TIME and claim.refused > 2 * STARVED
    if stays and claim.status == WANTS and claim.refused > STARVED:
        return free_way(scene, occupancy, cars, me, claim.wanted - car.driver.odometer)[1] < 0
    if not breaks_cycle(cars, me, claim.waits_for):
        return False
    needed = (
        car.length + 2 * STANDING_GAP
        if claim.status == NO_ROOM
        else max(claim.wanted, claim.inside) - car.driver.odometer
    )
    needed = min(needed, car.length) if car.driver.waiting_time > 3 * _PATIENCE else needed
    return free_way(scene, occupancy, cars, me, needed)[1] < 0
