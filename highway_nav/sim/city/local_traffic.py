"""Cars, vans, trucks, buses and cyclists that come into an agent's circle, and their first speeds."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Float32, Int32, Record, Records
from highway_nav.geometry.segments import norm
from highway_nav.sim.chance import between, uniform
from highway_nav.sim.city.circles import is_in_queue
from highway_nav.sim.city.config import CityConfig
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.starts import DETOURS
from highway_nav.sim.scenes.streets.records import FOR_BUSES, FOR_CYCLISTS, FOR_TRUCKS, FOR_VANS
from highway_nav.sim.state import (
    CYCLIST,
    IGNORES_AGENTS,
    KEEPS_LANE,
    QUEUES,
    TRAFFIC,
    Agent,
    Car,
    World,
    remove,
)
from highway_nav.sim.traffic.announcing import add_beside, add_route
from highway_nav.sim.traffic.following import STANDING_GAP, find_leader, gap_to
from highway_nav.sim.traffic.habits import preferred_offset, queue_speed
from highway_nav.sim.traffic.lane_changes import prospects
from highway_nav.sim.traffic.occupancy import BODY, ON_ROUTE, Occupancy, is_stretch_free
from highway_nav.sim.traffic.spawning import entry_speed, start_traffic
from highway_nav.sim.traffic.stop_lines import FIRM_BRAKING, free_run
from highway_nav.sim.vehicles.placing import START_CLEARANCE, is_free, shift_car

CYCLISTS_PER_CAR = 0.25
"""On a street that has room for them."""

# By fixed route: the range of lengths [m], the width [m], and the range of top speeds [m/s].
_MODELS = (
    (1.8, 1.8, 0.7, 3.5, 6.5),
    (5.4, 6.5, 2.15, 28.0, 36.0),
    (7.5, 10.0, 2.45, 22.0, 25.0),
    (11.0, 12.5, 2.5, 22.0, 28.0),
)
_BUSES, _TRUCKS = 0.35, 0.65  # their shares of heavy vehicles, added up
_SLUGGISH = 0.6  # of a car's acceleration, for all but vans
# [m] of each fixed route. A cyclist or a van may block a street where it ends, so that must be far off.
_SHORTEST_RUNS = 400.0, 400.0, 150.0, 150.0
_SWERVING = 8.0  # [m] that a cyclist needs to get round a parked car
_SMOOTH = 1.5  # [m/s2] Nobody brakes harder for a newcomer.
_FIRST_SIGHT = 50.0  # [m] At the start, everyone this near has seen the agent.
_PASSES = 8  # Each lets one more car of a platoon count on its leader's speed.


class Spacing(Record):
    """Of a car whose first speed is being settled."""

    wanted: Float32  # [m/s]
    gap: Float32  # [m]
    leader: Int32  # or -1


@helper
def add_driver(
    scene: CompiledScene,
    occupancy: Occupancy,
    world: World,
    config: CityConfig,
    cars: Records[Car],
    me: int,
    site: int,
    watcher: Car,
    agent: Agent,
) -> None:
    """On a segment near the `watcher`, this agent's car. The slot stays empty if there is no room."""
    car, segment, is_start = cars[me], scene.graph.segments[site], agent.surroundings.radius == 0.0
    if is_start and not is_free(scene, cars[: world.agents], site, START_CLEARANCE - 2.0, 0.0):
        return
    start_traffic(scene, world, car, site)
    distance = norm(car.x - watcher.x, car.y - watcher.y)
    queues = is_in_queue(world, watcher, car.x - watcher.x, car.y - watcher.y, car.hx, car.hy)
    is_wanted = _draw_model(scene, world, config, car, queues)
    station, half = segment.station + car.place.along, car.length / 2 + STANDING_GAP
    ahead = half + (_SWERVING if car.kind == CYCLIST else 0.0)
    if not (is_wanted and is_stretch_free(occupancy, segment.lane, station - half, station + ahead, True)):
        remove(car)
        return
    if queues:
        car.driver.habits, car.driver.top_speed = car.driver.habits | QUEUES, queue_speed(world, car)
    if distance < _FIRST_SIGHT:
        car.driver.habits &= ~IGNORES_AGENTS
    car.driver.shift = car.driver.bias = preferred_offset(scene, car)
    shift_car(car, 0.0, car.driver.bias)
    car.speed = entry_speed(scene, car)
    if not is_start:
        car.speed = min(
            car.speed, math.sqrt(FIRM_BRAKING * 1.6 * distance)
        )  # It could stop short of the agent.
        leader, own = find_leader(scene, occupancy, car, me, site, car.place.along)
        if leader >= 0:
            occupant = occupancy.items[leader]
            car.speed = min(car.speed, _safe_speed(car, gap_to(car, own, occupant), occupant.speed))
        if prospects(scene, occupancy, car, me, site)[1] > _SMOOTH:
            remove(car)
            return
    announce(scene, occupancy, car, me)


@helper
def announce(scene: CompiledScene, occupancy: Occupancy, car: Car, me: int) -> None:
    """A newcomer, so that the next ones keep clear of it."""
    add_beside(scene.graph, occupancy, car.place.segment, BODY | ON_ROUTE, car, me)
    add_route(scene, occupancy, car, me, -math.inf)


@inline
def _draw_model(scene: CompiledScene, world: World, config: CityConfig, car: Car, queues: bool) -> bool:
    """Where the drawn model does not fit, a smaller one comes. False if no cars are wanted either."""
    cycling, index = CYCLISTS_PER_CAR * config.cyclist_density, car.place.segment
    if uniform(world.dice) * (cycling + config.traffic_density) < cycling and not queues:
        if scene.streets.riding_offsets[index] != 0.0 and _take_fixed_route(scene, world, car, FOR_CYCLISTS):
            car.kind, car.driver.habits, car.driver.speed_factor = (
                CYCLIST,
                KEEPS_LANE,
                min(car.driver.speed_factor, 1.0),
            )
            return True
    elif uniform(world.dice) < config.heavy_share:
        draw = uniform(world.dice)
        for route in range(
            FOR_BUSES if draw < _BUSES else FOR_TRUCKS if draw < _TRUCKS else FOR_VANS, FOR_CYCLISTS, -1
        ):
            if _take_fixed_route(scene, world, car, route):
                break
    return config.traffic_density > 0.0


@helper
def _take_fixed_route(scene: CompiledScene, world: World, car: Car, route: int) -> bool:
    """If it runs far enough from here. At its end the vehicle halts, where others can pass it."""
    shortest, longest, width, slowest, fastest = _MODELS[route]
    segment, driver = scene.graph.segments[car.place.segment], car.driver
    run = scene.detours[DETOURS + route].entries[car.place.segment].cost
    is_clear = (
        segment.station > longest and free_run(scene, segment.lane, segment.station - longest) > 2 * longest
    )
    if run < _SHORTEST_RUNS[route] or not is_clear:
        return False
    car.length, car.width, car.detour = between(world.dice, shortest, longest), width, DETOURS + route + 1
    driver.top_speed, driver.halt_at = between(world.dice, slowest, fastest), run
    driver.habits |= KEEPS_LANE
    driver.max_acceleration *= 1.0 if route == FOR_VANS else _SLUGGISH
    return True


@inline
def _safe_speed(car: Car, gap: float, leader_speed: float) -> float:
    """It leaves the car its headway, and room to brake."""
    room = max(gap - STANDING_GAP, 0.0)
    return min(room / car.driver.headway, math.sqrt(max(leader_speed, 0.0) ** 2 + 2 * BRAKING * room))


@helper
def settle_speeds(
    scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], spacings: Records[Spacing], first_id: int
) -> None:
    """For the drivers from this id on, and for agents whose `wanted` speed is set: as fast as is safe.

    Speeds rise from 0, so they are safe after any pass.
    """
    for me in range(len(cars)):
        car, spacing = cars[me], spacings[me]
        if not car.controlled:
            spacing.wanted = car.speed if car.role == TRAFFIC and car.id >= first_id else 0.0
        if spacing.wanted > 0.0:
            car.speed = spacing.wanted
            leader, station = find_leader(scene, occupancy, car, me, car.place.segment, car.place.along)
            spacing.leader = -1
            if leader >= 0:
                occupant = occupancy.items[leader]
                spacing.leader, spacing.gap, car.speed = occupant.car, gap_to(car, station, occupant), 0.0
            else:
                spacing.wanted = 0.0
    for _ in range(_PASSES):
        for me in range(len(cars)):
            spacing = spacings[me]
            if spacing.wanted > 0.0:
                ahead = cars[spacing.leader]
                along = ahead.speed if ahead.role <= TRAFFIC else 0.0
                cars[me].speed = min(spacing.wanted, _safe_speed(cars[me], spacing.gap, along))
