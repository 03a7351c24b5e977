"""Finds the places on an agent's route at which its hazards can happen."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import Table, lane_after
from highway_nav.sim.chance import between, uniform
from highway_nav.sim.city.config import (
    CUT_IN,
    HARD_STOP,
    HAZARD_NUMBERS,
    JAYWALKER,
    NEAREST_HAZARD,
    RED_LIGHT_RUNNER,
    STALLED_CAR,
    CityConfig,
)
from highway_nav.sim.city.routes import next_on_route
from highway_nav.sim.scenes.capacity import DRAWN_HAZARDS
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.signals import GREEN, PROTECTED, RED, light_on
from highway_nav.sim.scenes.streets.records import TOWN_SPEED
from highway_nav.sim.state import Agent, Car, Hazard, World
from highway_nav.sim.traffic.obstacles import segment_aside
from highway_nav.sim.traffic.stop_lines import free_run
from highway_nav.sim.vehicles.braking import stopping_distance

# A hazard's stages. Once STAGED it has its actor, and once PLAYING it has been set off.
UNUSED, PLANNED, STAGED, PLAYING = range(4)

# What a hazard leaves the agent: seconds to react, and then braking [m/s2]. It is not set off with
# less than the second pair.
AMPLE, LEAST = (0.8, 3.0), (0.4, 4.0)

_DRAWS = 4  # of a kind, where the first finds no place
_SHARES = (0.22, 0.34, 0.44, 0.7, 1.0)  # of the drawn ones, by kind, added up
_SEARCH = 150.0  # [m] past where a drawn one was meant to be
_WARNING = 15.0  # [m] more than the agent needs to stop from its first speed
_SPACING = 25.0  # [m] between two drawn ones
_BEFORE_GOAL = 8.0  # [m]
_PASSING_ROOM = 38.0  # [m] past a stalled car
_WAITING_ROOM = 22.0  # [m] before it
_QUEUE_ROOM = 55.0  # [m] of the oncoming lane past it, so that no queue for a junction stands beside it
_PASSING_SEGMENTS = 4  # before it and after
_STRAIGHT = 100.0  # [m] a radius
_CHANGE_ROOM = 25.0  # [m] past a cut-in
_LEAD_TIME = 8.0  # [s] at the speed limit, that a car drives before it cuts in
_ESCORT_GAP, _ESCORT_TIME = 12.0, 1.5  # [m] and [s] ahead of the agent
_ACROSS = 0.6  # the cosine between two roads that cross


@inline
def room_to_stop(speed: float, allowance: tuple[float, float]) -> float:
    return stopping_distance(max(speed, 0.0), allowance[0], allowance[1])


@helper
def plan_hazards(
    scene: CompiledScene,
    world: World,
    config: CityConfig,
    car: Car,
    agent: Agent,
    hazards: Records[Hazard],
    nearest: float,
) -> bool:
    """The user's, and then drawn ones, at least `nearest` metres on. Did all of the user's find a place?"""
    count, all_fit = 0, True
    for first in range(0, len(config.hazards), HAZARD_NUMBERS):
        if config.hazards[first] >= 0.0:
            distance = max(between(world.dice, config.hazards[first + 1], config.hazards[first + 2]), nearest)
            fits = (
                find_site(scene, car, hazards[count], int(config.hazards[first]), distance, math.inf) >= 0.0
            )
            count, all_fit = count + fits, all_fit and fits
    rate, distance = config.hazard_rate * min(config.density, 1.0) / 1000, max(nearest, NEAREST_HAZARD)
    for number in range(min(DRAWN_HAZARDS, len(hazards) - count) if rate > 0.0 else 0):
        # Fairly even spacing leaves few trips with none.
        distance += (uniform(world.dice) + 0.5 * (number > 0)) / rate
        for _ in range(_DRAWS if distance < agent.progress.remaining else 0):
            draw, kind = uniform(world.dice), 0
            while _SHARES[kind] < draw:
                kind += 1
            if kind == STALLED_CAR and world.queue_speed < math.inf:  # A queue would never get past it.
                continue
            found = find_site(scene, car, hazards[count], kind, distance, distance + _SEARCH)
            if found >= 0.0:
                count, distance = count + 1, found + _SPACING
                break
    for hazard in hazards[count:]:
        hazard.stage = UNUSED
    return all_fit


@helper
def find_site(
    scene: CompiledScene, car: Car, hazard: Hazard, kind: int, nearest: float, furthest: float
) -> float:
    """Plan the hazard at the first place in this range that suits it. Returns its distance, or -1.

    `way` is a parking place for a cut-in from the curb, and a goal for a red-light runner; or else -1.
    """
    table, index, distance, escort = table_of(scene, car), as_int(car.place.segment), 0.0, -1
    while index >= 0 and distance < furthest and table.entries[index].cost > _BEFORE_GOAL:
        segment = scene.graph.segments[index]
        may_lead = kind == HARD_STOP and escort < 0 and distance > _ESCORT_GAP + _ESCORT_TIME * car.speed
        if may_lead and _is_open(scene, index, 6.0, 8.0):
            escort = index
        if distance >= max(nearest, room_to_stop(min(car.speed, scene.speeds[index]), AMPLE) + _WARNING):
            hazard.site, hazard.start, hazard.way = index, index, -1
            if kind == HARD_STOP:
                hazard.start, suits = escort, escort >= 0
            elif kind == CUT_IN:
                suits = _is_open(scene, index, _WAITING_ROOM, _CHANGE_ROOM) and _plan_cut_in(
                    scene, table, hazard, distance
                )
            elif kind == STALLED_CAR:
                suits = _is_open(scene, index, _WAITING_ROOM, _PASSING_ROOM) and _can_pass(scene, car, index)
            elif kind == JAYWALKER:
                suits = _is_open(scene, index, 12.0, 10.0) and (
                    furthest == math.inf or segment.speed_limit < TOWN_SPEED
                )
            else:
                suits = kind == RED_LIGHT_RUNNER and _plan_runner(scene, hazard)
            if suits:
                hazard.kind, hazard.stage, hazard.actor = kind, PLANNED, -1
                return distance
        index, length = next_on_route(scene, table, index)
        distance += length
    return -1.0


@helper
def _is_open(scene: CompiledScene, index: int, behind: float, ahead: float) -> bool:
    """Is the segment so far from the start of its lane, and from the next stop line?"""
    segment = scene.graph.segments[index]
    rules, begin = scene.lanes[segment.lane], segment.station - behind
    is_long = (
        begin > 0.0 and min(free_run(scene, segment.lane, begin), rules.last_exit - begin) > behind + ahead
    )
    return is_long and not segment.connector


@inline
def _can_pass(scene: CompiledScene, car: Car, index: int) -> bool:
    """Does a lane run beside all of the stretch, the car's own way or the other, on a straight road?"""
    segments, entries = scene.graph.segments, table_of(scene, car).entries
    site = segments[index]
    has_left = has_right = has_oncoming = entries[index].cost > _PASSING_ROOM + _WAITING_ROOM
    for number in range(index - _PASSING_SEGMENTS, index + _PASSING_SEGMENTS + 1):
        segment = segments[min(max(number, 0), len(segments) - 1)]
        if segment.lane != site.lane or abs(segment.turn) * _STRAIGHT > segment.length:
            return False
        has_left, has_right = has_left and segment.left >= 0, has_right and segment.right >= 0
    for beside in (site.left if has_left else -1, site.right if has_right else -1):
        if beside >= 0 and entries[beside].time * site.speed_limit > 2 * _PASSING_ROOM:
            return True
    if not has_oncoming or site.speed_limit > TOWN_SPEED:
        return False
    lender = segment_aside(scene, car, index, 0.0, -2.0 * site.half_width * scene.streets.curb_side)[0]
    is_oncoming = lender >= 0 and segments[lender].ux * site.ux + segments[lender].uy * site.uy < 0.0
    return is_oncoming and _is_open(scene, lender, _PASSING_ROOM, _QUEUE_ROOM)


@inline
def _plan_cut_in(scene: CompiledScene, table: Table, hazard: Hazard, distance: float) -> bool:
    """From a lane beside that the route does not prefer, or else from a parking bay."""
    segments = scene.graph.segments
    for beside in (segments[hazard.site].right, segments[hazard.site].left):
        is_aside = beside >= 0 and table.entries[beside].cost > table.entries[hazard.site].cost
        if (
            is_aside
            and _leads_back(scene, beside, hazard.site)
            and _is_open(scene, beside, _WAITING_ROOM, _CHANGE_ROOM)
        ):
            start = as_int(beside)
            first = segments[start].station - min(_LEAD_TIME * segments[start].speed_limit, distance / 2)
            while segments[start].station > first and _is_open(scene, start - 1, 12.0, _CHANGE_ROOM):
                start -= 1
            hazard.start = start
            return True
    hazard.way = scene.streets.bays[hazard.site]
    return hazard.way >= 0


@inline
def _leads_back(scene: CompiledScene, beside: int, index: int) -> bool:
    segments = scene.graph.segments
    other = segments[beside].left if beside == segments[index].right else segments[beside].right
    return other >= 0 and segments[other].lane == segments[index].lane  # type: ignore[no-any-return]


@helper
def _plan_runner(scene: CompiledScene, hazard: Hazard) -> bool:
    """If the site starts a lane under a signal: from a road across it, which has red during its green."""
    graph = scene.graph
    own = graph.segments[hazard.site]
    rules, green = scene.lanes[own.lane], 0.0
    if own.station > 0.0 or graph.lanes[own.lane].signal < 0 or rules.first_zone == rules.end_zone:
        return False
    while green < 200.0 and light_on(scene, own.lane, green) not in (GREEN, PROTECTED):
        green += 3.0
    for number in range(
        scene.zones[rules.first_zone].first_conflict, scene.zones[rules.end_zone - 1].end_conflict
    ):
        conflict = scene.conflicts[number]
        first = graph.lanes[conflict.other].first
        other, link = graph.segments[first], graph.first_incoming[first]
        is_across = (
            abs(other.ux * own.ux + other.uy * own.uy) < _ACROSS and link < graph.first_incoming[first + 1]
        )
        if is_across and math.isnan(conflict.shift) and light_on(scene, conflict.other, green + 1.0) == RED:
            approach = graph.lanes[graph.segments[graph.incoming[link].other].lane]
            start = as_int(approach.last)
            while start > approach.first and not _is_open(scene, start, 3.0, 9.0):
                start -= 1
            for goal in range(len(scene.goals) if start > approach.first else 0):
                if lane_after(graph, scene.goals[goal], approach) == conflict.other:
                    hazard.start, hazard.way = start, goal
                    while (
                        graph.segments[hazard.site].station < conflict.enter
                        and not graph.segments[hazard.site].last
                    ):
                        hazard.site += 1
                    return True
    return False
