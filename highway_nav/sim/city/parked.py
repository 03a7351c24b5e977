"""Parked cars: in bays, or sticking out as far as still lets others edge past."""

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import extent, in_frame
from highway_nav.sim.chance import between, uniform
from highway_nav.sim.city.config import CityConfig
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.streets.records import ParkingPlace
from highway_nav.sim.state import CROSSING, PARKED, SCRIPTED, WALKING, Car, World, remove
from highway_nav.sim.traffic.announcing import add_parked
from highway_nav.sim.traffic.occupancy import Occupancy, is_stretch_free
from highway_nav.sim.vehicles.placing import new_car, shift_car, stand_on

_VAN_LENGTH, _VAN_WIDTH = (5.4, 6.0), (2.0, 2.2)  # [m]
_GAP = 0.15  # [m] to the curb, and to the lane
_DEEPEST = 0.6  # [m] beside the lane, in a wide bay
_CURBSIDE = 0.15  # the `sticking_out_share` from which every place without a bay is used
_STAGE = 11.0  # [m] kept free around the actor of a hazard, and a pedestrian who is crossing
_SIGHT = 45.0  # [m] before a car that sticks out, in which nobody drives when it appears


@helper
def park(
    scene: CompiledScene,
    occupancy: Occupancy,
    world: World,
    config: CityConfig,
    cars: Records[Car],
    me: int,
    site: int,
    others: Records[Car],
) -> None:
    """The slot stays empty if one of the `others`, who are the first slots, has the place."""
    car, place, dice = cars[me], scene.streets.places[site], world.dice
    segment = scene.graph.segments[place.segment]
    sticks_out = uniform(dice) * (1.0 if place.is_bay else _CURBSIDE) < config.sticking_out_share
    station = segment.station + place.along
    sticks_out &= place.nearest < segment.half_width - _GAP
    sticks_out = sticks_out and is_stretch_free(
        occupancy, segment.lane, station - _SIGHT, station + 5.0, False
    )
    if not (sticks_out or place.is_bay):
        return
    put_in_place(scene, world, car, place, uniform(dice) < config.heavy_share / 2, sticks_out)
    if _is_taken(others, cars[me], me):
        remove(car)
    elif sticks_out:
        add_parked(scene, occupancy, car, me)


@helper
def put_in_place(
    scene: CompiledScene, world: World, car: Car, place: ParkingPlace, is_van: bool, sticks_out: bool
) -> None:
    dice, lengths, widths = world.dice, world.config.traffic_length, world.config.traffic_width
    new_car(car, PARKED)
    stand_on(scene, car, place.segment)
    car.length = (
        between(dice, _VAN_LENGTH[0], _VAN_LENGTH[1]) if is_van else between(dice, lengths.low, lengths.high)
    )
    car.width = (
        between(dice, _VAN_WIDTH[0], _VAN_WIDTH[1]) if is_van else between(dice, widths.low, widths.high)
    )
    edge, snug = scene.graph.segments[place.segment].half_width, place.curb - _GAP - car.width
    if sticks_out:
        inner = between(dice, place.nearest, max(min(edge - _GAP, snug), place.nearest))
    else:
        inner, car.place.lane = max(min(snug, edge + _DEEPEST), edge + _GAP), -1
    car.width = min(car.width, place.curb - inner)
    shift_car(car, place.along - car.place.along, place.side * (inner + car.width / 2))


@inline
def _is_taken(cars: Records[Car], car: Car, me: int) -> bool:
    for number in range(len(cars)):
        other = cars[number]
        if (abs(other.x - car.x) < _STAGE) & (abs(other.y - car.y) < _STAGE) & (number != me):
            is_crossing = other.role == WALKING and other.walk.stage == CROSSING
            ahead, right = in_frame(car, other.x - car.x, other.y - car.y)
            overlaps = abs(ahead) < car.length / 2 + extent(other, car.hx, car.hy)
            overlaps &= abs(right) < car.width / 2 + extent(other, -car.hy, car.hx)
            if overlaps or is_crossing or other.driver.habits & SCRIPTED:
                return True
    return False
