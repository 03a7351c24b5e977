"""Brings each hazard's actor on out of sight, and lets it go when its part is over."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.segments import clamp, norm
from highway_nav.navigation.lateral import centre
from highway_nav.navigation.matching import local
from highway_nav.sim.city.circles import BAND, is_out_of_sight, radius_for
from highway_nav.sim.city.config import CUT_IN, HARD_STOP, JAYWALKER, RED_LIGHT_RUNNER, STALLED_CAR
from highway_nav.sim.city.hazards.sites import STAGED, UNUSED
from highway_nav.sim.city.local_traffic import announce
from highway_nav.sim.city.parked import put_in_place
from highway_nav.sim.city.pedestrians import face, new_pedestrian, roadside_from
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import (
    KEEPS_LANE,
    LINGERING,
    SCRIPTED,
    STANDING,
    TRAFFIC,
    Agent,
    Car,
    Hazard,
    World,
    remove,
)
from highway_nav.sim.traffic.announcing import STALL_TIME
from highway_nav.sim.traffic.lane_changes import DARING, prospects
from highway_nav.sim.traffic.occupancy import (
    Occupancy,
    first_occupant,
    is_stretch_free,
    next_occupant,
)
from highway_nav.sim.traffic.spawning import entry_speed, start_traffic
from highway_nav.sim.traffic.stop_lines import free_run

STAGING = BAND + 14.0  # [m] beyond the circle: an actor takes its place before others can.
SLOW_PACE = 0.65  # of the road's speed: the most for a car that will cut in, and the least for an escort
_LONG_LANE, _CRAWLING_TIME = 100.0, 10.0  # It slows down so many metres and seconds before its lane ends.
_SLOWEST = 0.05  # [m/s] as a top speed
RUNNERS_ACCELERATION = 3.2  # [m/s2]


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
    if norm(x - watcher.x, y - watcher.y) > radius_for(world, watcher) + STAGING:
        return
    station = segment.station + segment.length / 2
    if not is_out_of_sight(world, cars, agents, x, y):
        return
    actor = cars[slot]
    if hazard.kind == JAYWALKER:
        _stand_at_curb(scene, world, actor, hazard.start)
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
def _stand_at_curb(scene: CompiledScene, world: World, actor: Car, index: int) -> None:
    """A pedestrian beside this segment, who faces the far side of the street."""
    segment, side = scene.graph.segments[index], float(scene.streets.curb_side)
    x, y = centre(segment)
    ux, uy = -segment.uy * side, segment.ux * side
    near = roadside_from(scene, x, y, segment.z, ux, uy)
    far = roadside_from(scene, x, y, segment.z, -ux, -uy)
    new_pedestrian(world, actor, x + ux * near, y + uy * near, segment.z)
    face(actor, -ux, -uy)
    actor.walk.x, actor.walk.y = x - ux * far, y - uy * far
    actor.walk.leg, actor.walk.stage = -1, LINGERING
    actor.driver.until_release = math.inf


@inline
def _cast(scene: CompiledScene, actor: Car, watcher: Car, hazard: Hazard, to_line: float) -> None:
    driver = actor.driver
    driver.habits, driver.wander, driver.speed_factor = KEEPS_LANE, 0.0, 1.0
    if hazard.kind == STALLED_CAR:
        driver.halt_at, actor.claim.idle, driver.waiting_time = 0.0, 2 * STALL_TIME, 2 * STALL_TIME
    elif hazard.kind == RED_LIGHT_RUNNER:
        actor.goal, actor.detour = hazard.way, 0
        driver.halt_at = driver.odometer + max(to_line - actor.length / 2 - 1.5, 0.0)
        driver.max_acceleration = RUNNERS_ACCELERATION
    elif hazard.kind == HARD_STOP:
        actor.goal, driver.route_end, driver.habits = watcher.goal, 0.0, 0
        actor.speed = entry_speed(scene, actor)
    else:
        pace(scene, actor, watcher, hazard)
        actor.speed = entry_speed(scene, actor)


@inline
def pace(scene: CompiledScene, actor: Car, watcher: Car, hazard: Hazard) -> None:
    """So that it is at the site when the agent is. On a long lane it rolls on, and takes the site along."""
    site = scene.graph.segments[hazard.site]
    x, y = centre(site)
    seconds = norm(x - watcher.x, y - watcher.y) / max(watcher.speed, SLOW_PACE * site.speed_limit)
    left = norm(x - actor.x, y - actor.y) if local(site, actor.x, actor.y)[0] < 0.0 else 0.0
    own = scene.graph.segments[actor.place.segment]
    run = min(free_run(scene, own.lane, own.station), scene.graph.lanes[own.lane].length - own.station)
    slowest = clamp((run - _LONG_LANE) / _CRAWLING_TIME, _SLOWEST, SLOW_PACE * SLOW_PACE * site.speed_limit)
    actor.driver.top_speed = clamp(left / max(seconds, 1.0), slowest, SLOW_PACE * site.speed_limit)
    if left == 0.0 and slowest > _SLOWEST and not site.last:
        hazard.site += 1


@inline
def recruit_runner(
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


@helper
def release(cars: Records[Car], hazard: Hazard) -> None:
    """Its actor goes on as an ordinary road user. A stalled car stays as it is."""
    if hazard.stage >= STAGED and hazard.actor >= 0 and cars[hazard.actor].id == hazard.actor_id:
        driver = cars[hazard.actor].driver
        driver.habits &= KEEPS_LANE if hazard.kind == STALLED_CAR else 0
        if hazard.kind != STALLED_CAR and hazard.kind != JAYWALKER:
            driver.top_speed = driver.halt_at = math.inf
    hazard.stage, hazard.actor = UNUSED, -1
