"""Pure pursuit along lanes: where to aim, and how traffic moves there."""

import math

import numpy as np

from highway_nav.compiler.jit import helper, inline
from highway_nav.geometry.boxes import in_frame
from highway_nav.geometry.segments import clamp
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.matching import local
from highway_nav.navigation.tables import Table, segment_after
from highway_nav.sim.state import Car

SIDEWAYS_SPEED = 2.2
"""[m/s] of a lane change."""
USUAL_SLOPE, STEEPEST_SLOPE = 0.4, 1.0
"""Metres sideways per metre: of a slow lane change, and of pulling out from behind something."""
LOOK_AHEAD = 3.0
"""[m] at least."""
FULL_LOCK = 100
"""The largest `Claim.lock`."""

_SWING_SLOPE = 0.3  # [1/m]
_MOST_SLIP = math.sin(math.atan(0.5))  # the sine of the slip angle with the wheels at 45 degrees


@inline
def sideways_slope(car: Car) -> float:
    return min(np.float64(car.driver.slope), SIDEWAYS_SPEED / max(car.speed, 0.1))


@inline
def aim_point(graph: Graph, table: Table, car: Car, index: int, distance: float) -> tuple[float, float]:
    """Ahead and to the right of the car: `distance` on from segment `index`, on the way to its `shift`."""
    along, offset = local(graph.segments[index], car.x, car.y)
    # Far out of its lane after a turn, a slow car heads straight back.
    swing = (
        min(_SWING_SLOPE * (abs(offset - car.driver.shift) - 2.2), STEEPEST_SLOPE) if car.speed < 6.0 else 0.0
    )
    reach = distance * max(sideways_slope(car), swing)
    offset -= clamp(offset - car.driver.shift, -reach, reach)
    along += distance
    while along > graph.segments[index].length:
        following = segment_after(graph, table, index)
        if following < 0:
            break
        index, along = following, along - max(np.float64(graph.segments[index].length), 0.01)
    segment = graph.segments[index]
    dx = segment.x + along * segment.ux - offset * segment.uy - car.x
    dy = segment.y + along * segment.uy + offset * segment.ux - car.y
    return in_frame(car, dx, dy)


@inline
def roll(graph: Graph, table: Table, car: Car, run: float) -> bool:
    """Drive `run` metres along the route, by the bicycle model. False if the map ends."""
    distance = max(LOOK_AHEAD, 1.5 * run)
    ahead, right = aim_point(graph, table, car, car.place.segment, distance)
    bearing = right / max(ahead + abs(right) / 3, 1e-9)  # close to the angle, up to the steering's limit
    slip = clamp(bearing * car.length / (car.length + distance - run), -_MOST_SLIP, _MOST_SLIP)
    _run_arc(car, run, slip)
    return _follow_segments(graph, table, car)


@helper
def roll_back(graph: Graph, car: Car, run: float) -> None:
    """Reverse `run` metres with the wheels at `claim.lock`. The car keeps to the lanes that it came by."""
    _run_arc(car, -run, car.claim.lock * (_MOST_SLIP / FULL_LOCK))
    place = car.place
    place.along, place.offset = local(graph.segments[place.segment], car.x, car.y)
    while place.along < 0.0:
        if place.segment > graph.lanes[place.lane].first:
            place.segment -= 1
        elif place.previous_lane >= 0:
            place.lane, place.previous_lane = place.previous_lane, -1
            place.segment = graph.lanes[place.lane].last
        else:
            break
        car.z = graph.segments[place.segment].z
        place.along, place.offset = local(graph.segments[place.segment], car.x, car.y)


@inline
def lock_of(car: Car) -> int:
    """With which the car would back along the arc that it came by."""
    return round(FULL_LOCK * clamp(math.sin(math.atan(math.tan(car.steering) / 2)) / _MOST_SLIP, -1.0, 1.0))


@inline
def backing_steering(car: Car) -> float:
    """The wheel angle of `claim.lock`."""
    return math.atan(2 * math.tan(math.asin(car.claim.lock * (_MOST_SLIP / FULL_LOCK))))


@inline
def _run_arc(car: Car, run: float, slip: float) -> None:
    """`slip` is the sine of the slip angle.

    The angles are small, so series stand in for trigonometry, which would cost more than all the rest.
    """
    squared = slip * slip
    forward, sideways = run * (1.0 - squared * (1 / 2 + squared / 8)), run * slip
    car.x += forward * car.hx - sideways * car.hy
    car.y += forward * car.hy + sideways * car.hx
    car.steering = slip * (2.0 - squared * (1.655 - 2.17 * squared))  # atan(2 tan(slip angle))
    turn = sideways / (car.length / 2)
    squared = turn * turn
    cos = 1.0 - squared * (1 / 2 - squared * (1 / 24 - squared * (1 / 720 - squared * (1 / 40320))))
    sin = turn * (1.0 - squared * (1 / 6 - squared * (1 / 120 - squared * (1 / 5040))))
    car.heading, car.hx, car.hy = car.heading + turn, car.hx * cos - car.hy * sin, car.hy * cos + car.hx * sin
    car.driver.odometer += run


@inline
def _follow_segments(graph: Graph, table: Table, car: Car) -> bool:
    place = car.place
    along, offset = local(graph.segments[place.segment], car.x, car.y)
    for _ in range(64):
        segment = graph.segments[place.segment]
        if along <= segment.length and not _has_cut_corner(graph, table, car, along):
            break
        following = segment_after(graph, table, place.segment)
        if following < 0:
            return False
        if segment.last:
            place.previous_lane, place.lane = segment.lane, graph.segments[following].lane
        place.segment, car.z = following, graph.segments[following].z
        along, offset = local(graph.segments[following], car.x, car.y)
    place.along, place.offset = along, offset
    return True


@inline
def _has_cut_corner(graph: Graph, table: Table, car: Car, along: float) -> bool:
    """Has the car turned away from its segment, towards what follows, without passing its end?"""
    segment = graph.segments[car.place.segment]
    if car.hx * segment.ux + car.hy * segment.uy > 0.5 or along < segment.length - LOOK_AHEAD:
        return False
    following = segment_after(graph, table, car.place.segment)
    if following < 0:
        return False
    onward = graph.segments[following]
    return car.hx * (onward.ux - segment.ux) + car.hy * (onward.uy - segment.uy) > 0.0
