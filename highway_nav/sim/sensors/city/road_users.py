"""The road users around a car, seen from its path: the nearest in each strip, and those who matter."""

import math

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.bundle import Bundle, array, records
from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Float32, Int32, Record, Records, zeros
from highway_nav.compiler.simd import (
    WIDTH,
    absolute,
    count_below,
    counting,
    dot,
    if_greater,
    load,
    multiply,
    repeated,
    store,
    subtract,
)
from highway_nav.geometry.boxes import in_frame
from highway_nav.geometry.grid import LEVEL_GAP
from highway_nav.geometry.segments import clamp
from highway_nav.sim.sensors.base import Values, clear, ranks_within
from highway_nav.sim.sensors.city.path import KNOTS, NEAR, Piece, braking_needed, squashed
from highway_nav.sim.sensors.guidance import SPEED_UNIT, bounded
from highway_nav.sim.state import CYCLIST, PEDESTRIAN, STANDING, Car

SHIFTS = (-1.2, -0.6, 0.0, 0.6, 1.2)
"""[m] to the right of the car, of the strips that move with it. The other three lie on lanes."""
STRIPS, STRIP_SIZE, USER_SIZE = WIDTH // 2, 3, 16
MARGIN = 0.15
"""[m] by which a strip is wider than the car, on each side."""

_ASIDE = 3.0  # [m] A distance across the path is squashed by this.
_GRADE = 0.05  # of a street that leaves the path
_FORESIGHT = 3.0  # [s]
_NEVER = 20.0  # [s]
_NOBODY = 1e9
_FEW = 256  # Up to so many slots, reading all in turn is quicker than a search, which jumps about in memory.
_HARMLESS = 15.0  # [m] added to the remoteness of one who stands behind the car, or parked beside its path


class Sighting(Record):
    slot: Int32
    speed: Float32
    gap: Float32  # from bumper to bumper along the path; negative behind, and 0 alongside [m]
    offset: Float32  # of its centre, to the right of the car's [m]
    clearance: Float32  # from side to side [m]
    along: Float32  # its velocity [m/s]
    across: Float32


class Workspace(Bundle):
    path = records(Piece)
    sightings = records(Sighting)
    # By sighting, in whole packs:
    aheads = array(np.float32)
    rights = array(np.float32)
    pieces = array(np.float32)  # the nearest of the path
    remoteness = array(np.float32)
    strips = array(np.float32)  # three packs: the offsets, the gaps and the speeds


def new_workspace(cars: int) -> Workspace:
    names = ("aheads", "rights", "pieces", "remoteness")
    return Workspace(
        path=zeros(Piece, len(KNOTS)),
        sightings=zeros(Sighting, cars),
        strips=np.zeros(3 * WIDTH, np.float32),
        **{name: np.zeros(cars + WIDTH, np.float32) for name in names},
    )


@helper
def write_road_users(
    work: Workspace,
    cars: Records[Car],
    order: NDArray[np.int32],
    me: int,
    reach: float,
    offset: float,
    lane_width: float,
    values: Values,
) -> None:
    """`strips`, and then as many `road_users` as fill the values. The car is `offset` right of its path."""
    car, strips = cars[me], work.strips
    count = _sight(work, cars, order, me, reach)
    _find_pieces(work, count)
    for first in (0, STRIPS):
        for strip in range(len(SHIFTS)):
            strips[first + strip] = SHIFTS[strip]
        for side in range(3):
            strips[first + len(SHIFTS) + side] = (side - 1) * lane_width - offset
    _measure(work, cars, car, count, offset)
    for strip in range(2 * STRIPS):
        gap, at = strips[WIDTH + strip], STRIP_SIZE * strip
        faster = strips[2 * WIDTH + strip] - car.speed if gap < _NOBODY else 0.0
        values[at], values[at + 1] = squashed(gap, NEAR), bounded(faster * (2 / SPEED_UNIT))
        values[at + 2] = braking_needed(-faster if strip < STRIPS else faster, gap)
    _write_least_remote(work, cars, car, count, values[2 * STRIPS * STRIP_SIZE :])


@inline
def _sight(work: Workspace, cars: Records[Car], order: NDArray[np.int32], me: int, reach: float) -> int:
    """List those within reach. Returns how many."""
    car, count = cars[me], 0
    is_small = len(cars) <= _FEW
    first, end = (0, len(cars)) if is_small else ranks_within(cars, order, car, reach)
    for rank in range(first, end):
        slot = rank if is_small else order[rank]
        other, seen = cars[slot], work.sightings[count]
        ahead, right = in_frame(car, other.x - car.x, other.y - car.y)
        seen.slot, seen.speed, work.aheads[count], work.rights[count] = slot, other.speed, ahead, right
        count += (slot != me) & (ahead * ahead + right * right < reach * reach)
    return count


@inline
def _find_pieces(work: Workspace, count: int) -> None:
    for start in range(0, count, WIDTH):
        aheads, rights = load(work.aheads, start), load(work.rights, start)
        least, nearest = repeated(math.inf), repeated(0.0)
        for number in range(len(KNOTS) - 1):
            piece = work.path[number]
            dx, dy = subtract(aheads, piece.x), subtract(rights, piece.y)
            along, across = dot(dx, piece.ux, dy, piece.uy), dot(dy, piece.ux, dx, -piece.uy)
            past = subtract(along, piece.length)
            beyond = if_greater(past, 0.0, past, if_greater(along, 0.0, 0.0, along))
            squared = dot(beyond, beyond, across, across)
            nearest, least = (
                if_greater(least, squared, number, nearest),
                if_greater(least, squared, squared, least),
            )
        store(work.pieces, start, nearest)


@inline
def _measure(work: Workspace, cars: Records[Car], car: Car, count: int, offset: float) -> None:
    """Fill in the sightings and their remoteness, and the strips' gaps and speeds."""
    middles, ways = load(work.strips, 0), if_greater(counting(), STRIPS - 0.5, -1.0, 1.0)
    gaps, speeds = repeated(_NOBODY), repeated(0.0)
    for item in range(count):
        seen, number = work.sightings[item], int(work.pieces[item])
        other, piece = cars[seen.slot], work.path[number]
        dx, dy = work.aheads[item] - piece.x, work.rights[item] - piece.y
        along, across = dx * piece.ux + dy * piece.uy, dy * piece.ux - dx * piece.uy
        within = clamp(along, 0.0, piece.length)
        across = math.copysign(math.sqrt(across * across + (along - within) ** 2), across)
        if abs(other.z - piece.z - piece.slope * within) > LEVEL_GAP + _GRADE * abs(across):
            work.remoteness[item] = _NOBODY
            continue
        hx, hy = in_frame(car, other.hx, other.hy)
        cos, sin = hx * piece.ux + hy * piece.uy, hy * piece.ux - hx * piece.uy
        half_length = (other.length * abs(cos) + other.width * abs(sin) + car.length) / 2
        half_width = (other.length * abs(sin) + other.width * abs(cos) + car.width) / 2
        station = KNOTS[number] + within
        gap = max(abs(station) - half_length, 0.0)
        seen.gap, seen.offset = math.copysign(gap, station), across - offset
        seen.clearance, seen.along, seen.across = (
            abs(seen.offset) - half_width,
            seen.speed * cos,
            seen.speed * sin,
        )
        work.remoteness[item] = _remoteness(car, other, seen, sin)

        found = if_greater(half_width + MARGIN, absolute(subtract(middles, seen.offset)), gap, _NOBODY)
        found = if_greater(multiply(ways, station), 0.0, found, _NOBODY)
        speeds, gaps = if_greater(gaps, found, seen.along, speeds), if_greater(gaps, found, found, gaps)
    store(work.remoteness, count, repeated(_NOBODY))
    store(work.strips, WIDTH, gaps)
    store(work.strips, 2 * WIDTH, speeds)


@inline
def _approach(seen: Sighting) -> float:
    """Its speed towards the path."""
    return -seen.across * math.copysign(1.0, seen.offset)


@inline
def _remoteness(car: Car, other: Car, seen: Sighting, sin: float) -> float:
    """How little it matters, roughly in metres. One who is on the path, or will be soon, matters most."""
    aside = max(seen.clearance, 0.0)
    soon = max(aside - _FORESIGHT * max(_approach(seen), 0.0), 0.0)
    lengthwise = max(seen.gap * (3.0 / (10.0 + abs(car.speed))), -0.4 * seen.gap)
    sideways = (0.3 * aside + soon) * (2.0 if other.kind == PEDESTRIAN else 1.0)
    is_parked = (aside > 2 * MARGIN) & (abs(sin) < 0.3) & (other.kind != PEDESTRIAN)
    is_harmless = (abs(seen.speed) < STANDING) & (is_parked | (seen.gap < 0.0))
    return lengthwise + sideways + _HARMLESS * is_harmless


@inline
def _write_least_remote(work: Workspace, cars: Records[Car], car: Car, count: int, values: Values) -> None:
    """Each one's row is the number of those who are less remote, which takes no branch to find."""
    clear(values)
    rows = len(values) // USER_SIZE
    for item in range(count):
        row = 0
        for start in range(0, count, WIDTH):
            row += count_below(load(work.remoteness, start), work.remoteness[item])
        while row < rows and values[row * USER_SIZE] > 0.0:  # A tie.
            row += 1
        if row < rows and work.remoteness[item] < _NOBODY:
            seen = work.sightings[item]
            _write_user(
                car, cars[seen.slot], seen, work.aheads[item], work.rights[item], values[row * USER_SIZE :]
            )


@inline
def _write_user(car: Car, other: Car, seen: Sighting, ahead: float, right: float, values: Values) -> None:
    values[0], values[1] = bounded(other.length * (1 / 10)), bounded(other.width * (1 / 2))
    values[2], values[3] = other.kind == PEDESTRIAN, other.kind == CYCLIST
    values[4], values[5] = squashed(ahead, NEAR), squashed(right, NEAR)
    values[6], values[7] = in_frame(car, other.hx, other.hy)
    values[8] = bounded(seen.speed * (1 / SPEED_UNIT))
    values[9], values[10] = squashed(seen.gap, NEAR), squashed(seen.offset, _ASIDE)
    values[11] = squashed(seen.clearance, _ASIDE)
    faster = seen.along - car.speed
    values[12], values[13] = bounded(faster * (2 / SPEED_UNIT)), squashed(seen.across, _ASIDE)
    time = clamp(seen.clearance / max(_approach(seen), 1e-3), 0.0, _NEVER)
    values[14] = squashed(time, _FORESIGHT)
    values[15] = squashed(seen.gap + faster * min(time, 2 * _FORESIGHT), NEAR)
