"""Walks along an agent's route, and works out how long a careful driver may need for it."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import Table, best_link, segment_after
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.streets.records import TOWN_SPEED
from highway_nav.sim.state import Car, World

_SPARE, _AT_JUNCTION, _AT_HAZARD = 45.0, 20.0, 30.0  # [s]
_LONGEST_CYCLE = 180.0  # [s] A log's signals have one cycle, which never ends.
_STREET_SPEED = 8.0  # [m/s] Traffic is seldom faster on a street, whatever its limit.


@inline
def next_on_route(scene: CompiledScene, table: Table, index: int) -> tuple[int, float]:
    """The segment, or -1 at the goal; and how much further on it is. Lanes are changed as early as may be."""
    graph, segment, entry = scene.graph, scene.graph.segments[index], table.entries[index]
    beside = as_int(segment.left if entry.change < 0 else segment.right if entry.change > 0 else -1)
    following = beside if beside >= 0 else as_int(segment_after(graph, table, index))
    if following < 0 or table.entries[following].cost >= entry.cost:
        link = best_link(graph, table, index)
        following = as_int(graph.outgoing[link].other) if link >= 0 else -1
    return following, 0.0 if following == beside else float(segment.length)


@helper
def time_for_route(scene: CompiledScene, world: World, car: Car, factor: float, hazards: int) -> float:
    """`factor` times the drive with no stop, and then a wait at each junction, signal and hazard."""
    graph, table, index = scene.graph, table_of(scene, car), as_int(car.place.segment)
    driving, waiting = 0.0, _SPARE + _AT_HAZARD * hazards
    while index >= 0 and table.entries[index].cost < math.inf:
        segment = graph.segments[index]
        speed = min(
            scene.speeds[index],
            world.queue_speed,
            math.inf if segment.speed_limit > TOWN_SPEED else _STREET_SPEED,
        )
        index, length = next_on_route(scene, table, index)
        driving += length / speed
        if index >= 0 and segment.last:
            lane = graph.segments[index].lane
            signal = graph.lanes[lane].signal
            if signal >= 0:
                waiting += min(scene.phases[scene.first_phase[signal + 1] - 1].until, _LONGEST_CYCLE)
            elif scene.lanes[lane].first_zone < scene.lanes[lane].end_zone:
                waiting += _AT_JUNCTION
    return factor * driving + waiting
