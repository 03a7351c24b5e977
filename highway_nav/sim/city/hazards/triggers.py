"""Sets each hazard off when the agent can just still avoid it."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.segments import clamp, norm
from highway_nav.navigation.lateral import centre
from highway_nav.navigation.matching import local
from highway_nav.navigation.tables import lane_after
from highway_nav.sim.city.config import CUT_IN, HARD_STOP, JAYWALKER, RED_LIGHT_RUNNER, STALLED_CAR
from highway_nav.sim.city.hazards.sites import (
    AMPLE,
    LEAST,
    PLANNED,
    PLAYING,
    STAGED,
    find_site,
    room_to_stop,
)
from highway_nav.sim.city.hazards.staging import (
    RUNNERS_ACCELERATION,
    SLOW_PACE,
    STAGING,
    pace,
    recruit_runner,
    release,
)
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.signals import RED, light_on, signal_time
from highway_nav.sim.state import (
    ABSENT,
    CROSSING,
    IGNORES_AGENTS,
    KEEPS_LANE,
    LINGERING,
    PARKED,
    RUNS_RED,
    SCRIPTED,
    STANDING,
    TRAFFIC,
    VEHICLE,
    WAITING,
    Agent,
    Car,
    Hazard,
    Outcome,
    World,
    set_role,
)
from highway_nav.sim.traffic.announcing import segment_beside
from highway_nav.sim.traffic.drivers import SUDDEN_BRAKING, begin_change
from highway_nav.sim.traffic.following import find_leader, gap_to
from highway_nav.sim.traffic.lane_changes import DARING, has_run_for_change, is_safe, prospects
from highway_nav.sim.traffic.occupancy import (
    ON_ROUTE,
    Occupancy,
    first_occupant,
    next_occupant,
)
from highway_nav.sim.traffic.spawning import draw_traffic_goal

_MISSED = 25.0  # [m] past its site
_STALLED_SIGHT = 40.0  # [m]
_STANDSTILL = 2.5  # [s] after a hard stop
_SLOWEST_STOP = 4.0  # [m/s] from which a stop is hard
_ESCORT_GAP = 15.0  # [m]
_SLOWEST_CUT = 5.0  # [m/s]
_PLATOON = 30.0  # [m] ahead of the agent, for the cars that it follows
_JAYWALK_SPEEDS = 0.9, 2.2  # [m/s]
_HEAD_START = 1.0  # [s]


@helper
def play_hazard(
    scene: CompiledScene,
    occupancy: Occupancy,
    world: World,
    cars: Records[Car],
    me: int,
    agent: Agent,
    hazard: Hazard,
    outcome: Outcome,
) -> None:
    """After the traffic has decided."""
    car, site = cars[me], scene.graph.segments[hazard.site]
    x, y = centre(site)
    by_road = agent.progress.remaining - table_of(scene, car).entries[hazard.site].cost
    # By road includes the penalties of lane changes, so the straight line tells how near it is.
    distance = norm(x - car.x, y - car.y)
    room = distance - car.length / 2 if 0.0 < by_road < 1.5 * distance + 2 * _MISSED else math.inf
    actor = cars[max(hazard.actor, 0)]
    has_actor = hazard.stage >= STAGED and actor.id == hazard.actor_id and actor.role != ABSENT
    if hazard.kind == HARD_STOP:
        if has_actor:
            _escort(scene, actor, car, agent)
        if by_road < 2.0 * car.speed and _brake_leader(scene, occupancy, cars, me):
            outcome.hazard = HARD_STOP
            release(cars, hazard)
    elif by_road < -_MISSED or (hazard.stage >= STAGED and not has_actor):
        has_missed = hazard.stage != PLAYING
        release(cars, hazard)
        if has_missed:  # Traffic left no room for it, so it gets another chance further on.
            find_site(scene, car, hazard, hazard.kind, agent.surroundings.radius + STAGING, math.inf)
    elif hazard.stage == PLANNED and hazard.kind == RED_LIGHT_RUNNER:
        recruit_runner(scene, occupancy, cars, car, hazard)
    elif hazard.stage == PLAYING:
        if hazard.kind != STALLED_CAR and norm(x - actor.x, y - actor.y) > _MISSED + 3.0 * actor.speed:
            release(cars, hazard)
    elif hazard.stage == STAGED:
        if hazard.kind == STALLED_CAR:
            begins = room < _STALLED_SIGHT
        elif hazard.kind == JAYWALKER:
            begins = _step_out(
                actor, car, room, norm(x - actor.x, y - actor.y), _platoon(scene, occupancy, car, me)
            )
        elif hazard.kind == CUT_IN:
            begins = _cut_in(scene, occupancy, world, cars, me, hazard)
        else:
            begins = _run_red(scene, world, actor, car, site.lane, room, norm(x - actor.x, y - actor.y))
        if begins:
            outcome.hazard, hazard.stage = hazard.kind, PLAYING


@inline
def count_ahead(hazards: Records[Hazard]) -> int:
    count = 0
    for hazard in hazards:
        count += hazard.stage in (PLANNED, STAGED)
    return count


@inline
def _escort(scene: CompiledScene, actor: Car, car: Car, agent: Agent) -> None:
    """It keeps a little ahead of the agent, so that there is a car to stop."""
    ahead = agent.progress.remaining - table_of(scene, car).entries[actor.place.segment].cost
    is_free = ahead < 0.0 or actor.goal != car.goal or actor.claim.held > actor.driver.odometer
    spare, slowest = _ESCORT_GAP + 2.0 * car.speed - ahead, SLOW_PACE * scene.speeds[actor.place.segment]
    actor.driver.top_speed = math.inf if is_free else max(car.speed + spare / 3.0, slowest)


@inline
def _brake_leader(scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], me: int) -> bool:
    car = cars[me]
    item, station = find_leader(scene, occupancy, car, me, car.place.segment, car.place.along)
    if item < 0:
        return False
    leader, gap = cars[occupancy.items[item].car], gap_to(car, station, occupancy.items[item])
    if leader.role != TRAFFIC or leader.kind != VEHICLE or leader.claim.held > leader.driver.odometer:
        return False
    room = gap + leader.speed**2 / (2 * SUDDEN_BRAKING)
    if (
        leader.speed < _SLOWEST_STOP
        or gap > 12.0 + 2.5 * car.speed
        or room < room_to_stop(car.speed, LEAST) + 1.0
    ):
        return False
    leader.driver.until_release = leader.speed / SUDDEN_BRAKING + _STANDSTILL
    return True


@helper
def _platoon(scene: CompiledScene, occupancy: Occupancy, car: Car, me: int) -> float:
    """How much earlier to act: no actor fits between an agent and a car that it follows."""
    item, station = find_leader(scene, occupancy, car, me, car.place.segment, car.place.along)
    follows = item >= 0 and gap_to(car, station, occupancy.items[item]) < room_to_stop(car.speed, AMPLE) + 5.0
    return _PLATOON if follows else 0.0


@inline
def _step_out(actor: Car, car: Car, room: float, to_site: float, platoon: float) -> bool:
    """It walks so as to be in the lane when an agent that does not brake would be there."""
    if actor.walk.stage == CROSSING:
        actor.driver.habits &= ~IGNORES_AGENTS
        return True
    speed = max(car.speed, 1.0)
    latest = max(room_to_stop(speed, AMPLE) + 4.0, speed * to_site / _JAYWALK_SPEEDS[1])
    is_time = room_to_stop(speed, LEAST) + 3.0 < room < latest + platoon
    actor.walk.stage, actor.driver.waiting_time = WAITING if is_time else LINGERING, 0.0
    actor.driver.top_speed = clamp(to_site * speed / max(room, 1.0), _JAYWALK_SPEEDS[0], _JAYWALK_SPEEDS[1])
    actor.driver.habits |= IGNORES_AGENTS
    return False


@inline
def _cut_in(
    scene: CompiledScene, occupancy: Occupancy, world: World, cars: Records[Car], me: int, hazard: Hazard
) -> bool:
    actor, car = cars[hazard.actor], cars[me]
    if actor.role != PARKED:
        pace(scene, actor, car, hazard)
    is_followed = (
        actor.role != PARKED and _gap_to_agent(scene, occupancy, actor, actor.place.segment, me) < math.inf
    )
    if is_followed or actor.place.vacated >= 0:
        _move_over(scene, occupancy, actor, hazard.actor)
        return False
    for side in (-1, 1):
        target = actor.place.segment if actor.role == PARKED else segment_beside(scene, actor, side)
        gap, closing = _gap_to_agent(scene, occupancy, actor, target, me), car.speed - actor.speed
        latest = room_to_stop(closing, AMPLE) + 4.0 + 0.3 * car.speed + _platoon(scene, occupancy, car, me)
        if not room_to_stop(closing, LEAST) + 2.0 < gap < latest:
            continue
        actor.driver.habits |= IGNORES_AGENTS
        own, imposed, _ = prospects(scene, occupancy, actor, hazard.actor, target)
        actor.driver.habits &= ~IGNORES_AGENTS
        if is_safe(own / 3, imposed, DARING):  # It squeezes in close behind the car ahead.
            if actor.role == PARKED:
                set_role(actor, TRAFFIC)
                actor.place.lane, actor.driver.max_acceleration = scene.graph.segments[target].lane, 2.0
                draw_traffic_goal(scene, world, actor)
            else:
                begin_change(scene, occupancy, actor, hazard.actor, target)
            actor.driver.top_speed, actor.driver.habits = max(actor.speed, _SLOWEST_CUT), SCRIPTED
            return True
    return False


@inline
def _move_over(scene: CompiledScene, occupancy: Occupancy, actor: Car, slot: int) -> None:
    """Out of the agent's lane, so that it has a lane to cut in from."""
    actor.driver.top_speed = SLOW_PACE * scene.speeds[actor.place.segment]
    for side in (-1, 1):
        target = segment_beside(scene, actor, side)
        if target >= 0 and actor.place.vacated < 0 and has_run_for_change(scene, actor, target):
            own, imposed, _ = prospects(scene, occupancy, actor, slot, target)
            if is_safe(own, imposed, 1.0):
                begin_change(scene, occupancy, actor, slot, target)


@helper
def _gap_to_agent(scene: CompiledScene, occupancy: Occupancy, actor: Car, index: int, me: int) -> float:
    """Back from the actor, were it on this segment; inf if the agent is not coming along that lane."""
    if index < 0:
        return math.inf
    segment = scene.graph.segments[index]
    item, tail = (
        first_occupant(occupancy, segment.lane),
        segment.station + local(segment, actor.x, actor.y)[0],
    )
    while item >= 0:
        occupant = occupancy.items[item]
        if occupant.car == me and occupant.flags & ON_ROUTE:
            return tail - actor.length / 2 - occupant.station - occupant.half_length  # type: ignore[no-any-return]
        item = next_occupant(occupancy, occupant)
    return math.inf


@inline
def _run_red(
    scene: CompiledScene, world: World, actor: Car, car: Car, own: int, room: float, to_site: float
) -> bool:
    """It waits at its line, and jumps the light so as to meet an agent that does not brake.

    If the agent queues for the light of its `own` lane, it goes just before that turns green.
    """
    driver, time = actor.driver, signal_time(world)
    if driver.habits & RUNS_RED and actor.claim.held > driver.odometer:
        return True
    crossing = lane_after(scene.graph, table_of(scene, actor), scene.graph.lanes[actor.place.lane])
    seconds = math.sqrt(2 * to_site / RUNNERS_ACCELERATION)
    latest = max(
        room_to_stop(car.speed, AMPLE) + 4.0,
        car.speed * seconds + max(car.acceleration, 0.0) * seconds**2 / 2,
    )
    is_time = room_to_stop(car.speed, LEAST) + 4.0 < room < latest and car.speed > 1.0
    is_time &= car.claim.held > car.driver.odometer
    if car.speed < STANDING and room < _PLATOON and light_on(scene, own, time - _HEAD_START) == RED:
        is_time = light_on(scene, own, time + _HEAD_START) != RED
    if is_time and crossing >= 0 and light_on(scene, crossing, time) == RED:
        driver.habits, driver.halt_at = driver.habits | RUNS_RED | IGNORES_AGENTS, math.inf
    elif driver.habits & RUNS_RED:
        driver.habits, driver.halt_at = SCRIPTED | KEEPS_LANE, driver.odometer
    return False
