"""Enters each road user into the occupancy: where it is, and where it is going."""

import math

import numpy as np

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.memory import fetch_range
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import extent, in_frame
from highway_nav.geometry.grid import LEVEL_GAP, cells_near, row_span
from highway_nav.geometry.segments import norm
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.matching import WIDEST_SWING, local
from highway_nav.navigation.segments import as_int
from highway_nav.navigation.tables import lane_after
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.state import (
    BLOCKED,
    CONTROLLED,
    CROSSING,
    CYCLIST,
    NO_ROOM,
    PARKED,
    REPLAYED,
    STANDING,
    TRAFFIC,
    WALKING,
    Agent,
    Car,
    set_role,
)
from highway_nav.sim.traffic.occupancy import (
    AT_CURB,
    AWAITS_ROOM,
    BODY,
    CROWDED,
    CYCLING,
    OBSTACLE,
    ON_ROUTE,
    QUEUEING,
    SIGNALS,
    STALLED,
    Occupancy,
    Occupant,
    add_occupant,
    clear_occupancy,
    first_occupant,
)
from highway_nav.sim.traffic.stop_lines import free_run
from highway_nav.sim.vehicles.braking import MAX_LANES_AHEAD

STALL_TIME = 3.0
"""[s] A driver who stands this long with no reason has stalled, and its claim lapses."""

_TAIL_MARGIN, _LAST_RUN = 1.0, 20.0  # [m]
_CORRIDOR, _PASSING_CORRIDOR = 1.4, 2.2  # [m] from a lane's centre: what moves, and what stands, is noted
_CROWD = 14  # cars
_LONGEST_FORK = 80.0  # [m]
_ASKEW = 0.3  # [m] from the lane's centre
_LONG_WAIT = 10.0  # [s]
_SLOW = 2.0  # [m/s] of an obstacle
_PARKED = 8.0  # [s] after which a logged car that has stopped is taken to stay
_FORESIGHT = 0.8  # [s] How far ahead of a car that follows no lane the others keep clear.
_UNGUIDED_CLAIM = 2.5  # [s] of the way ahead that a car which cannot be asked is taken to hold
_WALKERS_ROOM = 1.6  # [m] that others leave a pedestrian
_AT_CURB = 0.8  # [m] from the middle of the lane
_OVERTAKING_RUN = 35.0  # [m] before a stop line, a cyclist is no longer overtaken
_ALONG_LANE = 0.94  # the cosine between a lane and such a car that drives along it


@helper
def fill_occupancy(
    scene: CompiledScene, occupancy: Occupancy, cars: Records[Car], agents: Records[Agent], everyone: bool
) -> None:
    """Unless `everyone` is asked for, it holds just enough for controlled cars to settle their claims."""
    clear_occupancy(occupancy)
    queueing = 0
    for index in range(len(cars) if everyone else len(agents)):
        car = cars[index]
        if car.role == TRAFFIC or car.role == CONTROLLED:
            queueing += car.speed < QUEUEING
            follows_lane = car.role == TRAFFIC or agents[index].in_lane
            stalled = OBSTACLE | STALLED if _has_stalled(car) else 0
            is_driving = follows_lane or _is_finding_lane(scene, car)
            if is_driving:
                _add_on_lane(scene, occupancy, car, index, stalled, follows_lane)
            # A car that stands in a junction, or askew after one, may block others. Claims must show it.
            is_inside = car.claim.inside > car.driver.odometer
            is_astray = is_inside or _ASKEW < abs(car.place.offset) < WIDEST_SWING
            blocks = is_astray and car.driver.waiting_time > STALL_TIME
            swerves = car.driver.borrowed >= 0 or (is_inside and car.driver.shift != car.driver.bias)
            swerves |= car.claim.manoeuvre != 0
            if (everyone or blocks) and (car.role == CONTROLLED or swerves or stalled):
                _add_body(scene, occupancy, car, index, stalled, follows_lane)
            if is_driving:
                add_route(scene, occupancy, car, index, -math.inf)
    occupancy.flags[0] |= CROWDED if queueing > _CROWD else 0
    # Last, so that no crowd leaves traffic without room.
    for index in range(len(agents), len(cars) if everyone else 0):
        car = cars[index]
        if car.role == PARKED:
            if car.place.lane >= 0:
                add_parked(scene, occupancy, car, index)
        elif car.role == WALKING:
            if car.walk.stage >= BLOCKED:
                add_walker(scene, occupancy, car, index, car.walk.stage == CROSSING)
        elif car.role > TRAFFIC:
            flags = OBSTACLE if abs(car.speed) < _SLOW else 0
            parked = car.driver.waiting_time > _PARKED if car.role == REPLAYED else abs(car.speed) < STANDING
            _add_body(scene, occupancy, car, index, flags | STALLED if flags and parked else flags, True)


@inline
def add_parked(scene: CompiledScene, occupancy: Occupancy, car: Car, index: int) -> None:
    """One that sticks out. Any other has no lane."""
    add_beside(scene.graph, occupancy, car.place.segment, BODY | OBSTACLE | STALLED, car, index)


@helper
def add_walker(scene: CompiledScene, occupancy: Occupancy, car: Car, index: int, is_crossing: bool) -> None:
    """A pedestrian who is crossing takes the rest of the way. That ground is left in `occupancy.trial`."""
    ground, dx, dy = occupancy.trial[0], car.walk.x - car.x, car.walk.y - car.y
    way = max(norm(dx, dy), 1e-6)
    ahead = way if is_crossing else 0.0
    set_role(ground, WALKING)
    ground.hx, ground.hy, ground.z, ground.speed = dx / way, dy / way, car.z, 0.0
    ground.x = ground.last_x = car.x + ground.hx * ahead / 2
    ground.y = ground.last_y = car.y + ground.hy * ahead / 2
    ground.length, ground.width = ahead + _WALKERS_ROOM, _WALKERS_ROOM
    _add_body(scene, occupancy, ground, index, 0, True)


@inline
def _is_finding_lane(scene: CompiledScene, car: Car) -> bool:
    """Is a controlled car that is in no lane on its way into the one that it is matched to?"""
    beyond = max(-car.place.along, car.place.along - scene.graph.segments[car.place.segment].length)
    return max(abs(car.place.offset), beyond) < WIDEST_SWING and not _has_stalled(car)


@inline
def _has_stalled(car: Car) -> bool:
    return car.claim.idle > STALL_TIME


@inline
def _add_on_lane(
    scene: CompiledScene, occupancy: Occupancy, car: Car, index: int, flags: int, follows_lane: bool
) -> None:
    graph, place = scene.graph, car.place
    segment, half = graph.segments[place.segment], car.length / 2
    lane, station = segment.lane, segment.station + place.along
    cycling = 0
    if car.kind == CYCLIST:
        is_open = abs(car.driver.bias) > _AT_CURB and free_run(scene, lane, station) > _OVERTAKING_RUN
        cycling = CYCLING | AT_CURB if is_open else CYCLING
    # A car that swings wide out of a turn is still in the way; one that has left the road is not.
    overrun = scene.lanes[place.previous_lane].overrun if place.previous_lane >= 0 else 0.0
    if follows_lane or (overrun > 0.0 and station - half < overrun + _LAST_RUN):
        own = add_occupant(occupancy, lane, BODY | ON_ROUTE | flags | cycling, car, index, station)
        occupancy.items[own].offset = place.offset
    if place.vacated >= 0:
        add_beside(graph, occupancy, place.vacated, BODY | flags, car, index)
    if car.driver.signal != 0:
        beside = segment_beside(scene, car, car.driver.signal)
        if beside >= 0:
            add_beside(graph, occupancy, beside, SIGNALS, car, index)
    if car.driver.borrowed >= 0 and not flags:
        add_loan(graph, occupancy, car, index)
    if place.previous_lane < 0:
        if scene.lanes[lane].parent >= 0:  # It may have changed lanes just past a fork.
            _add_to_fork(scene, occupancy, car, index, scene.lanes[lane].parent, lane, station)
        return
    previous = graph.lanes[place.previous_lane]
    if station - half < _TAIL_MARGIN + scene.lanes[place.previous_lane].overrun:
        add_occupant(
            occupancy, place.previous_lane, BODY | ON_ROUTE | flags, car, index, previous.length + station
        )
    _add_to_fork(scene, occupancy, car, index, place.previous_lane, lane, station)
    parent = scene.lanes[place.previous_lane].parent
    if station - half < _TAIL_MARGIN and parent >= 0:
        _add_to_fork(scene, occupancy, car, index, parent, place.previous_lane, previous.length + station)


@inline
def _add_to_fork(
    scene: CompiledScene, occupancy: Occupancy, car: Car, index: int, parent: int, lane: int, station: float
) -> None:
    """To the other ways out of `parent`, while its tail is not clear of them."""
    if station - car.length / 2 < scene.lanes[lane].fork_end + _TAIL_MARGIN:
        chain = scene.graph.lanes[parent]
        for sibling in scene.graph.successors[
            chain.first_successor : chain.first_successor + chain.successor_count
        ]:
            if sibling != lane:
                add_occupant(occupancy, sibling, BODY, car, index, station)


@helper
def segment_beside(scene: CompiledScene, car: Car, side: int) -> int:
    """On the lane that the car may change to, or -1. From a lane that ends, traffic changes to the last."""
    graph, rules = scene.graph, scene.lanes[car.place.lane]
    beside = as_int(
        graph.segments[car.place.segment].left if side < 0 else graph.segments[car.place.segment].right
    )
    station = graph.segments[car.place.segment].station
    if (
        beside < 0
        and rules.exit_side == side
        and not car.controlled
        and abs(rules.last_exit - station) < _LAST_RUN
    ):
        for index in range(graph.lanes[rules.exit_lane].first, graph.lanes[rules.exit_lane].last + 1):
            along, across = local(graph.segments[index], car.x, car.y)
            if (
                -1.0 < along < graph.segments[index].length
                and abs(across) < 3 * graph.segments[index].half_width
            ):
                return index
    return beside


@inline
def is_in_fork(scene: CompiledScene, car: Car, index: int) -> bool:
    """Would the car, on this segment, be in the way of those who take another branch? It cannot see them."""
    segment = scene.graph.segments[index]
    rules = scene.lanes[segment.lane]
    return rules.parent >= 0 and segment.station < min(rules.fork_end + car.length, _LONGEST_FORK)


@helper
def add_beside(graph: Graph, occupancy: Occupancy, index: int, flags: int, car: Car, number: int) -> None:
    """On the lane of a segment that lies beside the car."""
    segment = graph.segments[index]
    along, offset = local(segment, car.x, car.y)
    occupant = occupancy.items[
        add_occupant(occupancy, segment.lane, flags, car, number, segment.station + along)
    ]
    occupant.offset, occupant.half_width = (
        offset,
        extent(car, -np.float64(segment.uy), np.float64(segment.ux)),
    )


@helper
def add_loan(graph: Graph, occupancy: Occupancy, car: Car, number: int) -> None:
    """A car that passes on another lane takes all of the stretch that it needs there."""
    segment, ahead = graph.segments[car.driver.borrowed], car.driver.loan_end - car.driver.odometer
    facing = math.copysign(1.0, car.hx * segment.ux + car.hy * segment.uy)
    station = segment.station + local(segment, car.x, car.y)[0]
    ahead = max(ahead, 0.0) if facing < 0.0 else 0.0
    loan = occupancy.items[add_occupant(occupancy, segment.lane, BODY, car, number, station - ahead / 2)]
    loan.half_length, loan.speed = (car.length + ahead) / 2, max(facing * car.speed, 0.0)


@inline
def route_reach(car: Car) -> float:
    """How far ahead of its centre a car makes itself known."""
    claimed = max(car.claim.held, car.claim.wanted) - car.driver.odometer + 2.0
    return max(claimed, 25.0 + 2.5 * car.speed, 15.0 + car.speed * car.speed / (2 * BRAKING))


@inline
def add_route(scene: CompiledScene, occupancy: Occupancy, car: Car, index: int, done: float) -> None:
    """On the lanes that it is coming to, except for those that start within `done`."""
    graph, reach = scene.graph, route_reach(car)
    flags = (
        ON_ROUTE | AWAITS_ROOM if car.claim.status == NO_ROOM and car.claim.refused > _LONG_WAIT else ON_ROUTE
    )
    segment = graph.segments[car.place.segment]
    lane, ahead = as_int(segment.lane), graph.lanes[segment.lane].length - segment.station - car.place.along
    for _ in range(MAX_LANES_AHEAD):
        lane = lane_after(graph, table_of(scene, car), graph.lanes[lane]) if ahead < reach else -1
        if lane < 0:
            break
        if ahead >= done:
            add_occupant(occupancy, lane, flags, car, index, -ahead)
        ahead += graph.lanes[lane].length


@inline
def held_to(occupant: Occupant, car: Car) -> float:
    """The station up to which the occupant has right of way: its nose, at least."""
    if car.role > TRAFFIC:
        return occupant.station + occupant.half_length + _UNGUIDED_CLAIM * occupant.speed
    ahead = 0.0 if _has_stalled(car) else car.claim.held - car.driver.odometer
    return occupant.station + max(ahead, np.float64(occupant.half_length))


@helper
def _add_body(
    scene: CompiledScene, occupancy: Occupancy, car: Car, index: int, flags: int, predictable: bool
) -> None:
    """Add a car to every other lane that its body is in the way of."""
    graph, grid, first_own = scene.graph, scene.graph.grid, occupancy.used[0]
    run = 0.0 if predictable else min(max(_FORESIGHT * car.speed, -10.0), 10.0) / 2
    x, y, corridor = car.x + run * car.hx, car.y + run * car.hy, _PASSING_CORRIDOR if flags else _CORRIDOR
    flags |= OBSTACLE if car.role == CONTROLLED and abs(car.speed) < _SLOW and not predictable else 0
    half_length = car.length / 2 + abs(run) + corridor
    first_column, last_column, first_row, last_row = cells_near(
        grid, x, y, math.sqrt(car.length**2 + car.width**2) / 2 + abs(run) + corridor
    )
    for row in range(first_row, last_row + 1):  # Memory fetches the rows side by side.
        fetch_range(grid.pieces, *row_span(grid, row, first_column, last_column))
    for row in range(first_row, last_row + 1):
        first, end = row_span(grid, row, first_column, last_column)
        for piece in grid.pieces[first:end]:
            # The piece itself rules out most, which saves fetching their segments.
            ahead, right = in_frame(
                car, piece.x + piece.dx / 2 + grid.left - x, piece.y + piece.dy / 2 + grid.top - y
            )
            long, wide = in_frame(car, piece.dx / 2, piece.dy / 2)
            if (abs(ahead) - abs(long) > half_length) | (abs(right) - abs(wide) > car.width / 2 + corridor):
                continue
            segment = graph.segments[piece.index]
            ux, uy = np.float64(segment.ux), np.float64(segment.uy)
            along, across = local(segment, x, y)
            facing, sideways = car.hx * ux + car.hy * uy, car.hy * ux - car.hx * uy
            half_width = extent(car, -uy, ux) + abs(run * sideways)
            if abs(across) > half_width + (corridor if flags else min(corridor, segment.half_width - 0.15)):
                continue
            half = extent(car, ux, uy) + abs(run * facing)
            if not -half < along < segment.length + half or abs(segment.z - car.z) >= LEVEL_GAP:
                continue
            latest, beyond = first_occupant(occupancy, segment.lane), max(-along, along - segment.length)
            if latest >= 0 and occupancy.items[latest].car == index and occupancy.items[latest].flags & BODY:
                if latest < first_own or beyond > 0.0:
                    continue
            else:
                latest = add_occupant(occupancy, segment.lane, BODY | flags, car, index, 0.0)
            occupant = occupancy.items[latest]  # The segment beside the car's centre has the last word.
            occupant.station, occupant.half_length, occupant.speed = (
                segment.station + along,
                half,
                car.speed * facing,
            )
            occupant.offset, occupant.half_width = across, half_width
            drives_along = car.role > TRAFFIC and facing > _ALONG_LANE and abs(across) < 1.0
            occupant.flags = BODY | flags | (ON_ROUTE if drives_along else 0)
