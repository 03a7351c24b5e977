"""Where and how fast an agent of the driving task starts."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import in_frame
from highway_nav.geometry.segments import clamp
from highway_nav.navigation.matching import local
from highway_nav.navigation.segments import as_int
from highway_nav.sim.chance import below, between, uniform
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.logs import start_track, touches_another
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.signals import signal_time
from highway_nav.sim.scenes.starts import LEAST_TIME
from highway_nav.sim.state import (
    CONTROLLED,
    Agent,
    Car,
    World,
    remove,
)
from highway_nav.sim.traffic.spawning import entry_speed
from highway_nav.sim.traffic.stop_lines import free_run
from highway_nav.sim.vehicles.goals import draw_agent_goal, draw_trip
from highway_nav.sim.vehicles.placing import (
    START_CLEARANCE,
    clearance_from,
    is_free,
    leave_log,
    new_car,
    shift_car,
)

_SHORT_TRIP = 0.2  # of the range of `goal_distance`
_WIDE_CAR = 2.6  # [m] with room on both sides
_ASKEW = 0.06  # [rad] for each metre of `start_offset`
_LAST_CHANGE = 12.0  # [m] that a change of lanes takes at least
_TRIES, _CHOOSY_TRIES = 200, 20
_SHORTEST_TRIP = 20.0  # [m]
_IN_LANE = 1.5  # [m] from its centre


@inline
def takes_over(scene: CompiledScene, world: World, cars: Records[Car], number: int, agent: Agent) -> bool:
    """Make the car that of the agent's track, if it has one and its place is free."""
    if math.isnan(agent.log_delay):
        return False
    start_track(scene.log, cars[number], agent.track, signal_time(world) - agent.log_delay)
    if world.ticks > 0 and touches_another(cars, number):
        new_car(cars[number], CONTROLLED)
        remove(cars[number])
        agent.log_delay = math.nan
        return False
    leave_log(scene, cars[number], CONTROLLED)
    return True


@inline
def free_start(
    scene: CompiledScene, world: World, cars: Records[Car], car: Car, short_chance: float
) -> tuple[int, float]:
    """The segment, and the least speed to start at. A car that rejoins looks for a wide gap first."""
    start, (nearest, furthest) = 0, (world.config.goal_distance.low, world.config.goal_distance.high)
    if short_chance > 0.0 and uniform(world.dice) < short_chance:
        furthest = nearest + _SHORT_TRIP * (furthest - nearest)
    for attempt in range(_TRIES):
        start = draw_trip(scene, world, car, nearest, furthest)
        choosy = world.ticks > 0 and attempt < _CHOOSY_TRIES
        if is_free(scene, cars, start, 3 * START_CLEARANCE if choosy else START_CLEARANCE, 0.0):
            return start, 0.0
    return _roomiest_start(scene, world, cars, car, start)


@inline
def jitter(scene: CompiledScene, world: World, car: Car, most: float) -> None:
    """Off the middle of its lane and a little askew, but within the lane."""
    if most > 0.0:
        most = clamp(scene.graph.segments[car.place.segment].half_width - _WIDE_CAR / 2, 0.0, most)
        shift_car(car, 0.0, between(world.dice, -most, most))
        car.heading += between(world.dice, -most, most) * _ASKEW
        car.hx, car.hy = math.cos(car.heading), math.sin(car.heading)


@inline
def rolling_speed(scene: CompiledScene, cars: Records[Car], number: int) -> float:
    """The road's, if the car can then stop for the next line, and before it must have changed lanes."""
    car = cars[number]
    segment, entry = scene.graph.segments[car.place.segment], table_of(scene, car).entries[car.place.segment]
    car.place.lane, car.place.along = segment.lane, local(segment, car.x, car.y)[0]
    speed, left = entry_speed(scene, car), entry.time * segment.speed_limit - _LAST_CHANGE
    if entry.time < scene.graph.horizon:
        speed = min(speed, math.sqrt(2 * BRAKING * max(left, 0.0)))
    for other in cars:
        ahead, right = in_frame(car, other.x - car.x, other.y - car.y)
        if other.present and ahead > 0.0 and abs(right) < _WIDE_CAR:
            speed = min(speed, math.sqrt(2 * BRAKING * max(ahead - START_CLEARANCE, 0.0)))
    return speed


@helper
def _roomiest_start(
    scene: CompiledScene, world: World, cars: Records[Car], car: Car, drawn: int
) -> tuple[int, float]:
    """A free gap, or else the widest, and the least speed to start at. The car's goal changes to suit it.

    Another trip's length, or the flow's speed, is better than a start in someone's way.
    """
    count, first = len(scene.spawns), below(world.dice, len(scene.spawns))
    best, best_speed, goal, widest = drawn, 0.0, car.goal, -math.inf
    for number in range(2 * count):
        spawn = as_int(scene.spawns[(first + number) % count])
        speed = 0.0 if number < count else _flow_speed(scene, cars, spawn, car.length)
        clearance = math.inf
        for other in cars:
            if other.present and clearance > widest:
                clearance = min(clearance, clearance_from(scene, other, spawn, speed))
        if clearance > widest:
            car.place.segment = spawn
            draw_agent_goal(scene, world, car)
            entry = table_of(scene, car).entries[spawn]
            if _SHORTEST_TRIP < entry.cost < math.inf and entry.time >= min(LEAST_TIME, scene.graph.horizon):
                best, best_speed, goal, widest = spawn, speed, car.goal, clearance
                if widest >= START_CLEARANCE:
                    break
    car.goal = goal
    return best, best_speed


@inline
def _flow_speed(scene: CompiledScene, cars: Records[Car], index: int, length: float) -> float:
    """That of the nearest car in line with the segment, if a car could stop from it before the next line."""
    segment, speed, nearest = scene.graph.segments[index], 0.0, math.inf
    for other in cars:
        along, across = local(segment, other.x, other.y)
        if other.present and abs(across) < _IN_LANE + abs(along) / 20 and abs(along) < nearest:
            ahead = other.speed * (other.hx * segment.ux + other.hy * segment.uy)
            speed, nearest = (ahead, abs(along)) if ahead >= 0.0 else (speed, nearest)
    run = max(free_run(scene, segment.lane, segment.station + segment.length + length), 0.0)
    return min(speed, scene.speeds[index], math.sqrt(2 * BRAKING * run))
