"""When traffic changes its route: at its goal, in a jam, or with a jam ahead."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import lane_after
from highway_nav.sim.chance import below, uniform
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.starts import DETOURS
from highway_nav.sim.state import NO_CLAIM, NO_ROOM, WANTS, WARY, Car, World
from highway_nav.sim.traffic.gridlock import STARVED
from highway_nav.sim.traffic.occupancy import (
    BODY,
    CROWDED,
    QUEUEING,
    Occupancy,
    first_occupant,
    next_occupant,
)
from highway_nav.sim.traffic.spawning import ARRIVAL, draw_traffic_goal
from highway_nav.sim.traffic.stop_lines import can_stop

_GIVE_UP = 12.0  # [s] A car that stands in a jam for this long looks for another way.
_DETOUR = 300.0  # [m]
_SIGHT, _SIGHT_SECONDS = 200.0, 20.0  # A driver hears of jams so many metres and seconds ahead.
_MOST_LANES = 24
_JAM = 10  # cars that queue on a route
_ALERTNESS = 0.3  # the chance that a driver thinks of jams


@helper
def reroute(scene: CompiledScene, occupancy: Occupancy, world: World, car: Car) -> None:
    """For a car that is in no junction."""
    graph, place, claim = scene.graph, car.place, car.claim
    segment, cost = graph.segments[place.segment], table_of(scene, car).entries[place.segment].cost
    is_jammed = claim.status == NO_ROOM or (claim.status == NO_CLAIM and claim.waits_for >= 0)
    is_starved = claim.status == WANTS and claim.refused > 2 * STARVED
    gives_up = (
        (is_jammed or is_starved) and car.driver.waiting_time > _GIVE_UP and uniform(world.dice) < _ALERTNESS
    )
    # A new goal can mean a slower turn, so it is not taken on the last metres before a junction.
    left = graph.lanes[segment.lane].length - segment.station
    late = left < car.speed * car.speed / (2 * BRAKING) + 2 * car.speed or claim.held > car.driver.odometer
    is_over = cost < ARRIVAL or 0.0 < car.driver.route_end < car.driver.odometer
    if (cost == math.inf and not late) or (not car.keeps_goal and (claim.circles or (is_over and not late))):
        draw_traffic_goal(scene, world, car)
    elif claim.manoeuvre == WARY and not (car.keeps_goal or late):
        _avoid_jam(scene, occupancy, world, car, 1)  # It is just out of a gridlock.
    elif gives_up and not car.keeps_goal and not occupancy.flags[0] & CROWDED:
        take_detour(world, car)
    elif (
        occupancy.flags[0] & CROWDED
        and not (car.keeps_goal or late)
        and (gives_up or uniform(world.dice) < _ALERTNESS)
    ):
        _avoid_jam(scene, occupancy, world, car, 0 if gives_up and claim.status != NO_CLAIM else _JAM)
    claim.circles = False


@helper
def leave_circle(scene: CompiledScene, world: World, car: Car) -> None:
    """For a car in a junction that its route never leaves. It asks anew for the way that it then takes."""
    segment = scene.graph.segments[car.place.segment]
    left = scene.graph.lanes[segment.lane].length - segment.station - car.place.along
    if can_stop(car, left - car.length / 2) and not car.keeps_goal:
        draw_traffic_goal(scene, world, car)
        car.claim.held, car.claim.circles = min(car.claim.held, car.driver.odometer + left), False
        car.claim.inside = min(car.claim.inside, car.driver.odometer + left + car.length)


@inline
def take_detour(world: World, car: Car) -> None:
    car.detour = 1 + below(world.dice, DETOURS)
    car.driver.route_end = car.driver.odometer + _DETOUR


@helper
def _avoid_jam(scene: CompiledScene, occupancy: Occupancy, world: World, car: Car, jam: int) -> None:
    """With `jam` cars queueing on its route, try another, and keep that if it has half as many.

    With 0, the car's own way is blocked, and it keeps any.
    """
    queue, is_blocked = _queue_ahead(scene, occupancy, car), jam == 0
    if queue < jam:
        return
    goal, detour, route_end = car.goal, car.detour, car.driver.route_end
    if is_blocked or uniform(world.dice) < 0.5:
        take_detour(world, car)
    else:
        draw_traffic_goal(scene, world, car)
    if not is_blocked and 2 * _queue_ahead(scene, occupancy, car) > queue:
        car.goal, car.detour, car.driver.route_end = goal, detour, route_end


@helper
def _queue_ahead(scene: CompiledScene, occupancy: Occupancy, car: Car) -> int:
    """How many cars queue on the route, past the car's own lane."""
    graph, table, index = scene.graph, table_of(scene, car), as_int(car.place.segment)
    sight = _SIGHT + _SIGHT_SECONDS * graph.segments[index].speed_limit + graph.segments[index].station
    count = 0
    for _ in range(_MOST_LANES):
        change, segment = table.entries[index].change, graph.segments[index]
        beside = segment.left if change < 0 else segment.right if change > 0 else -1
        if beside >= 0:
            index = as_int(beside)
            continue
        sight -= graph.lanes[segment.lane].length
        lane = lane_after(graph, table, graph.lanes[segment.lane]) if sight > 0.0 else -1
        if lane < 0:
            break
        index, item = as_int(graph.lanes[lane].first), first_occupant(occupancy, lane)
        while item >= 0:
            occupant = occupancy.items[item]
            count += occupant.flags & BODY != 0 and occupant.speed < QUEUEING
            item = next_occupant(occupancy, occupant)
    return count
