"""Stages each hazard out of sight, and sets it off when the agent can just still avoid it."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.segments import clamp, norm
from highway_nav.navigation.lateral import centre
from highway_nav.navigation.matching import local
from highway_nav.sim.city.circles import BAND, is_out_of_sight, radius_for
from highway_nav.sim.city.config import CUT_IN, HARD_STOP, JAYWALKER, RED_LIGHT_RUNNER, STALLED_CAR
from highway_nav.sim.city.hazard_sites import (
    AMPLE,
    LEAST,
    PLANNED,
    PLAYING,
    STAGED,
    UNUSED,
    find_site,
    room_to_stop,
)
from highway_nav.sim.city.local_traffic import announce
from highway_nav.sim.city.parked import put_in_place
from highway_nav.sim.city.pedestrians import face, new_pedestrian, roadside_from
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
    remove,
    set_role,
)
from highway_nav.sim.traffic.announcing import STALL_TIME, segment_beside
from highway_nav.sim.traffic.drivers import SUDDEN_BRAKING, begin_change
from highway_nav.sim.traffic.following import find_leader, gap_to
from highway_nav.sim.traffic.lane_changes import DARING, has_run_for_change, is_safe, prospects
from highway_nav.sim.traffic.occupancy import (
    ON_ROUTE,
    Occupancy,
    first_occupant,
    is_stretch_free,
    next_occupant,
)
from highway_nav.sim.traffic.spawning import draw_traffic_goal, entry_speed, start_traffic
from highway_nav.sim.traffic.stop_lines import free_run

_STAGING = BAND + 14.0  # [m] beyond the circle: an actor takes its place before others can.
_MISSED = 25.0  # [m] past its site
_STALLED_SIGHT = 40.0  # [m]
_STANDSTILL = 2.5  # [s] after a hard stop
_SLOWEST_STOP = 4.0  # [m/s] from which a stop is hard
_SLOW_PACE = 0.65  # of the road's speed: the most for a car that will cut in, and the least for an escort
_ESCORT_GAP = 15.0  # [m]
_LONG_LANE, _CRAWLING_TIME = 100.0, 10.0  # It slows down so many metres and seconds before its lane ends.
_SLOWEST_CUT = 5.0  # [m/s]
_SLOWEST = 0.05  # [m/s] as a top speed
_PLATOON = 30.0  # [m] ahead of the agent, for the cars that it follows
_JAYWALK_SPEEDS = 0.9, 2.2  # [m/s]
_HEAD_START = 1.0  # [s]
_RUNNERS_ACCELERATION = 3.2  # [m/s2]


@helper
def stage_hazard(
    scene: CompiledScene,
    occupancy: Occupancy,
    world: World,
    cars: Records[Car],
    agents: Records[Agent],
    me: int,
    hazard: Hazard,
    slot: int,
) -> None:
    """Bring on the actor in this free slot, if it is time and there is room."""
    watcher, segment = cars[me], scene.graph.segments[hazard.start]
    x, y = centre(segment)
    if norm(x - watcher.x, y - watcher.y) > radius_for(world, watcher) + _STAGING:
        return
    station = segment.station + segment.length / 2
    if not is_out_of_sight(world, cars, agents, x, y):
        return
    actor = cars[slot]
    if hazard.kind == JAYWALKER:
        ux, uy = -segment.uy * scene.streets.curb_side * 1.0, segment.ux * scene.streets.curb_side * 1.0
        near, far = (
            roadside_from(scene, x, y, segment.z, ux, uy),
            roadside_from(scene, x, y, segment.z, -ux, -uy),
        )
        new_pedestrian(world, actor, x + ux * near, y + uy * near, segment.z)
        face(actor, -ux, -uy)
        actor.walk.x, actor.walk.y, actor.walk.leg, actor.walk.stage = (
            x - ux * far,
            y - uy * far,
            -1,
            LINGERING,
        )
        actor.driver.until_release = math.inf
    elif hazard.kind == CUT_IN and hazard.way >= 0:
        put_in_place(scene, world, actor, scene.streets.places[hazard.way], False, False)
    else:
        ahead = free_run(scene, segment.lane, station) if hazard.kind == RED_LIGHT_RUNNER else 6.0
        if not is_stretch_free(occupancy, segment.lane, station - 6.0, station + ahead, True):
            return
        start_traffic(scene, world, actor, hazard.start)
        _cast(scene, actor, watcher, hazard, ahead)
        if prospects(scene, occupancy, actor, slot, hazard.start)[1] > DARING:
            remove(actor)
            return
        announce(scene, occupancy, actor, slot)
    actor.driver.habits |= SCRIPTED
    hazard.actor, hazard.actor_id, hazard.stage = slot, world.next_id, STAGED


@inline
def _cast(scene: CompiledScene, actor: Car, watcher: Car, hazard: Hazard, to_line: float) -> None:
    driver = actor.driver
    driver.habits, driver.wander, driver.speed_factor = KEEPS_LANE, 0.0, 1.0
    if hazard.kind == STALLED_CAR:
        driver.halt_at, actor.claim.idle, driver.waiting_time = 0.0, 2 * STALL_TIME, 2 * STALL_TIME
    elif hazard.kind == RED_LIGHT_RUNNER:
        actor.goal, actor.detour = hazard.way, 0
        driver.halt_at = driver.odometer + max(to_line - actor.length / 2 - 1.5, 0.0)
        driver.max_acceleration = _RUNNERS_ACCELERATION
    elif hazard.kind == HARD_STOP:
        actor.goal, driver.route_end, driver.habits = watcher.goal, 0.0, 0
        actor.speed = entry_speed(scene, actor)
    else:
        _pace(scene, actor, watcher, hazard)
        actor.speed = entry_speed(scene, actor)


@inline
def _pace(scene: CompiledScene, actor: Car, watcher: Car, hazard: Hazard) -> None:
    """So that it is at the site when the agent is. On a long lane it rolls on, and takes the site along."""
    site = scene.graph.segments[hazard.site]
    x, y = centre(site)
    seconds = norm(x - watcher.x, y - watcher.y) / max(watcher.speed, _SLOW_PACE * site.speed_limit)
    left = norm(x - actor.x, y - actor.y) if local(site, actor.x, actor.y)[0] < 0.0 else 0.0
    own = scene.graph.segments[actor.place.segment]
    run = min(free_run(scene, own.lane, own.station), scene.graph.lanes[own.lane].length - own.station)
    slowest = clamp((run - _LONG_LANE) / _CRAWLING_TIME, _SLOWEST, _SLOW_PACE * _SLOW_PACE * site.speed_limit)
    actor.driver.top_speed = clamp(left / max(seconds, 1.0), slowest, _SLOW_PACE * site.speed_limit)
    if left == 0.0 and slowest > _SLOWEST and not site.last:
        hazard.site += 1


@helper
def release(cars: Records[Car], hazard: Hazard) -> None:
    """Its actor goes on as an ordinary road user. A stalled car stays as it is."""
    if hazard.stage >= STAGED and hazard.actor >= 0 and cars[hazard.actor].id == hazard.actor_id:
        driver = cars[hazard.actor].driver
        driver.habits &= KEEPS_LANE if hazard.kind == STALLED_CAR else 0
        if hazard.kind != STALLED_CAR and hazard.kind != JAYWALKER:
            driver.top_speed = driver.halt_at = math.inf
    hazard.stage, hazard.actor = UNUSED, -1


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
            find_site(scene, car, hazard, hazard.kind, agent.surroundings.radius + _STAGING, math.inf)
    elif hazard.stage == PLANNED and hazard.kind == RED_LIGHT_RUNNER:
        _recruit_runner(scene, occupancy, cars, car, hazard)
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
    spare, slowest = _ESCORT_GAP + 2.0 * car.speed - ahead, _SLOW_PACE * scene.speeds[actor.place.segment]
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
        _pace(scene, actor, car, hazard)
    # If the agent comes up in its own lane, it first moves over.
    is_followed = (
        actor.role != PARKED and _gap_to_agent(scene, occupancy, actor, actor.place.segment, me) < math.inf
    )
    if is_followed or actor.place.vacated >= 0:
        actor.driver.top_speed = _SLOW_PACE * scene.speeds[actor.place.segment]
    for side in (-1, 1):
        target = actor.place.segment if actor.role == PARKED else segment_beside(scene, actor, side)
        if (
            is_followed
            and target >= 0
            and actor.place.vacated < 0
            and has_run_for_change(scene, actor, target)
        ):
            own, imposed, _ = prospects(scene, occupancy, actor, hazard.actor, target)
            if is_safe(own, imposed, 1.0):
                begin_change(scene, occupancy, actor, hazard.actor, target)
        if is_followed or actor.place.vacated >= 0:
            continue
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
def _recruit_runner(
    scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], car: Car, hazard: Hazard
) -> None:
    """Where cars were waiting at the line already, the first of them plays the part."""
    segment = scene.graph.segments[hazard.start]
    item = first_occupant(occupancy, segment.lane)
    while item >= 0:
        occupant = occupancy.items[item]
        actor, item = cars[occupant.car], next_occupant(occupancy, occupant)
        is_fit = (
            actor.role == TRAFFIC
            and actor.place.lane == segment.lane
            and not actor.driver.habits & (KEEPS_LANE | SCRIPTED)
        )
        if (
            is_fit
            and actor.speed < STANDING
            and actor.claim.held < actor.driver.odometer
            and not actor.keeps_goal
        ):
            to_line = free_run(scene, segment.lane, occupant.station)
            if 0.0 < to_line < actor.length:
                _cast(scene, actor, car, hazard, to_line)
                actor.driver.habits |= SCRIPTED
                hazard.actor, hazard.actor_id, hazard.stage = occupant.car, actor.id, STAGED
                return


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
    lane = scene.graph.lanes[actor.place.lane]
    crossing = scene.graph.successors[lane.first_successor + table_of(scene, actor).entries[lane.last].ahead]
    seconds = math.sqrt(2 * to_site / _RUNNERS_ACCELERATION)
    latest = max(
        room_to_stop(car.speed, AMPLE) + 4.0,
        car.speed * seconds + max(car.acceleration, 0.0) * seconds**2 / 2,
    )
    is_time = room_to_stop(car.speed, LEAST) + 4.0 < room < latest and car.speed > 1.0
    is_time &= car.claim.held > car.driver.odometer
    if car.speed < STANDING and room < _PLATOON and light_on(scene, own, time - _HEAD_START) == RED:
        is_time = light_on(scene, own, time + _HEAD_START) != RED
    if is_time and light_on(scene, crossing, time) == RED:
        driver.habits, driver.halt_at = driver.habits | RUNS_RED | IGNORES_AGENTS, math.inf
    elif driver.habits & RUNS_RED:
        driver.habits, driver.halt_at = SCRIPTED | KEEPS_LANE, driver.odometer
    return False
