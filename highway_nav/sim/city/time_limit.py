"""How long a careful driver may need for a route."""

import math

from highway_nav.compiler.jit import helper
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import lane_after
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import Car, World

_SPARE = 30.0  # [s]
_AT_JUNCTION, _AT_HAZARD = 20.0, 20.0  # [s]
_CYCLISTS_SPEED = 8.0  # [m/s] A street's limit counts for no more, since traffic is seldom faster there.
_TOWN_SPEED = 17.0  # [m/s]
_MOST_LANES = 100_000


@helper
def time_for_route(scene: CompiledScene, world: World, car: Car, factor: float, hazards: int) -> float:
    """`factor` times the drive with no stop, and then a wait at each junction, signal and hazard."""
    graph, table, index = scene.graph, table_of(scene, car), as_int(car.place.segment)
    driving, waiting = 0.0, _SPARE + _AT_HAZARD * hazards
    for _ in range(_MOST_LANES if table.entries[index].cost < math.inf else 0):
        segment, change = graph.segments[index], table.entries[index].change
        beside = segment.left if change < 0 else segment.right if change > 0 else -1
        if beside >= 0 and table.entries[beside].cost < table.entries[index].cost:
            index = as_int(beside)
            continue
        limit = (
            segment.speed_limit
            if segment.speed_limit > _TOWN_SPEED
            else min(segment.speed_limit, _CYCLISTS_SPEED)
        )
        driving += segment.length / min(limit, scene.speeds[index], world.queue_speed)
        lane = lane_after(graph, table, graph.lanes[segment.lane]) if segment.last else segment.lane
        following = graph.lanes[max(lane, 0)].first if segment.last else index + 1
        if lane < 0 or table.entries[following].cost >= table.entries[index].cost:
            break
        signal = graph.lanes[lane].signal
        if segment.last and signal >= 0:
            waiting += min(scene.phases[scene.first_phase[signal + 1] - 1].until, 180.0)
        elif segment.last and scene.lanes[lane].first_zone < scene.lanes[lane].end_zone:
            waiting += _AT_JUNCTION
        index = as_int(following)
    return factor * driving + waiting
