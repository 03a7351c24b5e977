"""Who is on, or coming to, each lane: rebuilt for each decision, so it is never part of the state."""

import numpy as np

from highway_nav.compiler.bundle import Bundle, array, nested, records
from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Float32, Int16, Int32, Record, zeros
from highway_nav.sim.state import IGNORES_AGENTS, Car
from highway_nav.sim.vehicles.collisions import Outlines, new_outlines

BODY = 1  # The car is in the way of those behind it.
ON_ROUTE = 2  # It drives along the lane, now or soon, so its claim holds there.
SIGNALS = 4  # It is beside the lane, and asks to be let in.
OBSTACLE = 8  # It is all but still, so others may pass it wherever there is room.
STALLED = 16  # It has no reason to stand, so others may leave their lane to pass it.
AWAITS_ROOM = 32  # It has long waited at a junction for room on the lane.
CROWDED = 64  # Of the whole world: enough cars queue that there may be a jam.
CYCLING = 128  # Others edge round it.
AT_CURB = 256  # It cycles at the edge of its lane, far from a junction, so others may start to pass it.

QUEUEING = 3.0
"""[m/s] A slower car is in a queue."""

_ENTRIES_PER_CAR = 48


class Occupant(Record):
    station: Float32  # of the car's centre; negative before the lane's start [m]
    half_length: Float32  # along the lane
    offset: Float32  # of its centre, to the right [m]
    half_width: Float32  # across the lane
    speed: Float32  # along the lane
    lane: Int32
    car: Int32
    next: Int32  # in the same bucket, or -1
    flags: Int16
    controlled: bool


class Occupancy(Bundle):
    """Scratch for one thread: a hash of lanes, each bucket a linked list."""

    buckets = array(np.int32)
    items = records(Occupant)  # The last one takes what there is no room for.
    trial = records(Car)  # (2,) for a driver to try its way on
    outlines = nested(Outlines)  # for collisions
    used = array(np.int64)  # (1,)
    flags = array(np.int64)  # (1,) those of all the items together


def new_occupancy(cars: int) -> Occupancy:
    buckets, items = (
        np.empty(8 << cars.bit_length(), np.int32),
        np.empty(_ENTRIES_PER_CAR * cars + 256, Occupant.dtype),
    )
    return Occupancy(
        buckets=buckets, items=items, trial=zeros(Car, 2), outlines=new_outlines(cars), used=[0], flags=[0]
    )


@inline
def clear_occupancy(occupancy: Occupancy) -> None:
    for bucket in range(len(occupancy.buckets)):
        occupancy.buckets[bucket] = -1
    occupancy.used[0] = occupancy.flags[0] = 0


@inline
def _from(occupancy: Occupancy, index: int, lane: int) -> int:
    while index >= 0 and occupancy.items[index].lane != lane:
        index = occupancy.items[index].next
    return index


@inline
def first_occupant(occupancy: Occupancy, lane: int) -> int:
    """The index of one of the lane's occupants, or -1."""
    return _from(occupancy, occupancy.buckets[lane & (len(occupancy.buckets) - 1)], lane)


@inline
def next_occupant(occupancy: Occupancy, occupant: Occupant) -> int:
    return _from(occupancy, occupant.next, occupant.lane)


@inline
def is_ignored(car: Car, occupant: Occupant) -> bool:
    return occupant.controlled and car.driver.habits & IGNORES_AGENTS != 0


@inline
def add_occupant(occupancy: Occupancy, lane: int, flags: int, car: Car, number: int, station: float) -> int:
    """As if the car pointed along the lane's middle. Returns its index, for a caller that knows better."""
    index, bucket = occupancy.used[0], lane & (len(occupancy.buckets) - 1)
    occupant = occupancy.items[index]
    occupant.lane, occupant.flags, occupant.car, occupant.station = lane, flags, number, station
    occupant.half_length, occupant.half_width = car.length / 2, car.width / 2
    occupant.offset, occupant.speed, occupant.controlled = 0.0, car.speed, car.controlled
    if index < len(occupancy.items) - 1:
        occupant.next, occupancy.buckets[bucket], occupancy.used[0] = (
            occupancy.buckets[bucket],
            index,
            index + 1,
        )
        occupancy.flags[0] |= flags
    return index


@helper
def is_stretch_free(occupancy: Occupancy, lane: int, first: float, last: float, of_obstacles: bool) -> bool:
    """Is nobody on the lane, or coming to it, between these stations? Obstacles count only `of_obstacles`."""
    item = first_occupant(occupancy, lane)
    while item >= 0:
        occupant = occupancy.items[item]
        is_within = (
            first < occupant.station + occupant.half_length and occupant.station - occupant.half_length < last
        )
        if is_within and (of_obstacles or not occupant.flags & OBSTACLE):
            return False
        item = next_occupant(occupancy, occupant)
    return True
