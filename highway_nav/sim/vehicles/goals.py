"""Draws goals, and starts that suit them."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.sim.chance import below
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import Car, World

_TRIES = 400


@inline
def _miss(cost: float, nearest: float, furthest: float) -> float:
    """Too near is worse than too far."""
    return max(4.0 * (nearest - cost), cost - furthest, 0.0)


@helper
def draw_goal(scene: CompiledScene, world: World, car: Car, nearest: float, furthest: float) -> None:
    """One of the scene's goals that lies between these distances by road, or else the closest miss."""
    count = len(scene.trip_goals)
    trip = best = below(world.dice, count)
    least = math.inf
    for _ in range(count):
        miss = _miss(scene.goals[scene.trip_goals[trip]].entries[car.place.segment].cost, nearest, furthest)
        if miss < least:
            best, least = trip, miss
            if miss == 0.0:
                break
        trip = trip + 1 if trip + 1 < count else 0
    car.goal, car.keeps_goal = scene.trip_goals[best], False


@inline
def draw_agent_goal(scene: CompiledScene, world: World, car: Car) -> None:
    draw_goal(scene, world, car, world.config.goal_distance.low, world.config.goal_distance.high)


@helper
def draw_trip(scene: CompiledScene, world: World, car: Car, nearest: float, furthest: float) -> int:
    """Give the car a goal, and return a segment that lies between these distances from it."""
    # Where the distance is randomised, the scene's trips are those of all episodes together.
    narrowed = nearest > scene.shortest_trip or furthest < scene.longest_trip
    best, least = 0, math.inf
    for _ in range(_TRIES):
        trip = below(world.dice, len(scene.trip_goals))
        first, end = scene.first_start[trip], scene.first_start[trip + 1]
        goal, start = scene.trip_goals[trip], scene.starts[first + below(world.dice, end - first)]
        miss = _miss(scene.goals[goal].entries[start].cost, nearest, furthest) if narrowed else 0.0
        if miss <= least:
            car.goal, best, least = goal, start, miss
        if miss == 0.0:
            break
    return best
