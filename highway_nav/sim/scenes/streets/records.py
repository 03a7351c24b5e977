"""`Streets`: what kernels need to fill a map with road users."""

import numpy as np

from highway_nav.compiler.bundle import Bundle, array, nested, number, records
from highway_nav.compiler.records import Float32, Int8, Int32, Record
from highway_nav.geometry.grid import Grid

TOWN_SPEED = 17.0
"""[m/s] Nobody parks, jaywalks or cycles at the curb of a faster road."""
SITE_SCALE = 1e-3
"""[s] A site is a tiny piece of a `Grid`: the way that a road user there makes in this time."""

# A leg's kind.
FOOTWAY, MARKED_CROSSING, JAYWALK = range(3)
# The fixed routes, which follow the random detours in `CompiledScene.detours`.
FOR_CYCLISTS, FOR_VANS, FOR_TRUCKS, FOR_BUSES = range(4)


class Leg(Record):
    """A straight walk, one way. Its end lies to the right of the footway's middle."""

    x: Float32  # its end
    y: Float32
    z: Float32
    ux: Float32  # its direction
    uy: Float32
    length: Float32
    back: Int32  # the leg that goes the other way
    first_next: Int32  # the legs that start at its end
    end_next: Int32
    signalled: Int32  # a lane whose light must be red to cross here, or -1
    kind: Int8


class ParkingPlace(Record):
    """Its distances are from the middle of the lane, towards its `side`."""

    segment: Int32
    along: Float32
    curb: Float32
    nearest: Float32  # that a car may stick out, and still let others edge past within the lane
    side: Int8
    is_bay: bool  # A car fits beside the lane.


class Streets(Bundle):
    is_furnished = number(bool)  # Otherwise all the rest is empty.
    curb_side = number(int)  # 1 where traffic keeps right, or -1
    driver_sites = nested(Grid)  # of segments
    walker_sites = nested(Grid)  # of legs
    parking_sites = nested(Grid)  # of places
    legs = records(Leg)
    places = records(ParkingPlace)
    bays = array(np.int32)  # by segment: a place beside it, or -1
    riding_offsets = array(np.float32)  # by segment: where cyclists keep [m]


def _no_sites() -> Grid:
    return Grid(left=0.0, top=0.0, cell=1.0, columns=1, rows=1, starts=[0, 0], pieces=[])


BARE_STREETS = Streets(
    is_furnished=False,
    curb_side=1,
    driver_sites=_no_sites(),
    walker_sites=_no_sites(),
    parking_sites=_no_sites(),
    legs=[],
    places=[],
    bays=[],
    riding_offsets=[],
)
