"""Where an agent starts on a map that has no free place for its trip."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.navigation.matching import local
from highway_nav.navigation.segments import as_int
from highway_nav.sim.chance import below
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.starts import LEAST_TIME
from highway_nav.sim.state import Car, World
from highway_nav.sim.traffic.stop_lines import free_run
from highway_nav.sim.vehicles.goals import draw_agent_goal
from highway_nav.sim.vehicles.placing import START_CLEARANCE, clearance_from

_SHORTEST_TRIP = 20.0  # [m]
_IN_LANE = 1.5  # [m] from its centre


@helper
def roomiest_start(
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
