"""Puts traffic on the road: all over the map at an episode's start, and later at the map's entries."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.sim.chance import below, between
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import TRAFFIC, Car, World, give_id, remove
from highway_nav.sim.traffic.announcing import add_beside, add_route
from highway_nav.sim.traffic.following import desired_speed
from highway_nav.sim.traffic.habits import RETHINK_TIME, vary_driver
from highway_nav.sim.traffic.lane_changes import prospects
from highway_nav.sim.traffic.occupancy import BODY, ON_ROUTE, Occupancy
from highway_nav.sim.traffic.planning import plan
from highway_nav.sim.traffic.right_of_way import is_clear_passage
from highway_nav.sim.traffic.stop_lines import free_run
from highway_nav.sim.vehicles.braking import for_bends
from highway_nav.sim.vehicles.goals import draw_goal
from highway_nav.sim.vehicles.placing import START_CLEARANCE, is_free, new_car, stand_on

ARRIVAL = 30.0
"""[m] before its goal, a car picks the next."""

_START_SPEED = 4.0  # [m/s] at most, from which any car can stop before the next spawn segment
_SMOOTH = -0.5  # [m/s2] A car enters only where it need not brake harder.
_SLOWEST_ENTRY = 0.75  # of the road's speed


@inline
def draw_traffic_goal(scene: CompiledScene, world: World, car: Car) -> None:
    """A car that misses a lane change could circle its goal for ever, so it has only so far to get there."""
    car.detour = 0
    draw_goal(scene, world, car, 3 * ARRIVAL, 1e9)
    car.driver.route_end = (
        car.driver.odometer + table_of(scene, car).entries[car.place.segment].cost + ARRIVAL
    )


@helper
def start_traffic(scene: CompiledScene, world: World, car: Car, segment: int) -> None:
    new_car(car, TRAFFIC)
    vary_driver(world, car)
    car.length = between(world.dice, world.config.traffic_length.low, world.config.traffic_length.high)
    car.width = between(world.dice, world.config.traffic_width.low, world.config.traffic_width.high)
    stand_on(scene, car, segment)
    draw_traffic_goal(scene, world, car)


@inline
def add_traffic(scene: CompiledScene, world: World, cars: Records[Car], wanted: int) -> None:
    """On distinct spawn segments, visited in a random stride, as far as they last."""
    others, spawns = world.count, len(scene.spawns)
    spawn, stride = below(world.dice, spawns), 1 + below(world.dice, spawns)
    while math.gcd(stride, spawns) != 1:
        stride += 1
    for _ in range(spawns):
        if world.count == others + wanted:
            break
        spawn = (spawn + stride) % spawns
        segment, car = scene.spawns[spawn], cars[world.count]
        if is_free(scene, cars[:others], segment, START_CLEARANCE, 0.0):
            start_traffic(scene, world, car, segment)
            car.speed = min(_START_SPEED, scene.speeds[segment])
            world.count, world.traffic = world.count + 1, world.traffic + 1


@helper
def entry_speed(scene: CompiledScene, car: Car) -> float:
    """As fast as the car likes, if it can still slow for bends, and stop at a line or its lane's end."""
    place, segment = car.place, scene.graph.segments[car.place.segment]
    station = segment.station + place.along
    run = min(free_run(scene, segment.lane, station), scene.lanes[segment.lane].last_exit - station)
    car.speed = min(
        desired_speed(scene, car, place.segment), math.sqrt(2 * BRAKING * max(run - car.length, 0.0))
    )
    slowing = min(for_bends(scene, car, place.segment, place.along, RETHINK_TIME), 0.0)
    return max(car.speed + slowing * RETHINK_TIME, 0.0)


@helper
def enter_map(
    scene: CompiledScene, occupancy: Occupancy, world: World, cars: Records[Car], me: int, time: float
) -> None:
    """Try one entry for a car that is off the map. It comes in at the road's speed, or not at all."""
    places = scene.entries if len(scene.entries) > 0 else scene.spawns
    index, car = places[below(world.dice, len(places))], cars[me]
    if not is_free(scene, cars, index, START_CLEARANCE, 0.0):
        return
    start_traffic(scene, world, car, index)
    usual = entry_speed(scene, car)
    for share in (1.0, _SLOWEST_ENTRY):
        car.speed, car.claim.held = share * usual, -math.inf
        own, imposed, _ = prospects(scene, occupancy, car, me, index)
        if own > _SMOOTH and imposed < -_SMOOTH and _has_way(scene, occupancy, cars, me, time):
            give_id(world, car)
            add_beside(scene.graph, occupancy, index, BODY | ON_ROUTE, car, me)
            add_route(scene, occupancy, car, me, -math.inf)
            return
    remove(car)


@inline
def _has_way(scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], me: int, time: float) -> bool:
    """Could the car drive on with no hard braking?"""
    car, place = cars[me], cars[me].place
    acceleration = plan(scene, occupancy, cars, car, me, place.segment, place.along, time, RETHINK_TIME)[0]
    return acceleration > -BRAKING - 0.5 and (
        car.claim.inside == -math.inf or is_clear_passage(scene, occupancy, cars, car, me, place.segment)
    )
