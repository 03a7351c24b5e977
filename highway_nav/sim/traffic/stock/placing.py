"""Puts cars on the exact lanes of highway-env's roads, and keeps their places on the map."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.navigation.matching import local
from highway_nav.sim.chance import between, uniform
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.stock_road import nearest_lane, pose_at
from highway_nav.sim.state import TRAFFIC, Car, World
from highway_nav.sim.traffic.habits import vary_driver
from highway_nav.sim.traffic.stock.survey import IDM, LINEAR, Habits
from highway_nav.sim.vehicles.placing import new_car

_EXPONENTS = 3.5, 4.5  # where drivers vary
# The `Gains` of linear, aggressive and defensive drivers.
_GAINS = (0.3, 0.3, 2.0), (0.8 / 7.5, 0.8 / 22.5, 0.5), (1.2 / 7.5, 1.2 / 22.5, 2.0)
_LINEAR_HEADWAY = 1.0  # [s] more than that of other drivers


@inline
def segment_at(scene: CompiledScene, lane: int, station: float) -> int:
    """The map's segment there, or one next to it."""
    chain = scene.graph.lanes[lane]
    share = min(max(station / scene.stock.lanes[lane].length, 0.0), 0.999999)
    return chain.first + int(share * (chain.last - chain.first + 1))


@inline
def note_place(scene: CompiledScene, car: Car, lane: int, station: float) -> None:
    place = car.place
    place.segment, place.lane = segment_at(scene, lane, station), lane
    place.along, place.offset = local(scene.graph.segments[place.segment], car.x, car.y)


@helper
def put_on_lane(scene: CompiledScene, car: Car, lane: int, station: float) -> None:
    """Beyond an end of the lane, the car takes whichever lane it then fits."""
    car.x, car.y, car.heading = pose_at(scene.stock.lanes[lane], station)
    car.last_x, car.last_y, car.z = car.x, car.y, 0.0
    car.hx, car.hy = math.cos(car.heading), math.sin(car.heading)
    lane, station, _ = nearest_lane(scene.stock, car.x, car.y, car.heading)
    car.driver.target_lane = lane
    note_place(scene, car, lane, station)


@helper
def start_driver(world: World, habits: Habits, car: Car) -> None:
    """A traffic car that has yet to be placed."""
    config, driver = world.config, car.driver
    new_car(car, TRAFFIC)
    vary_driver(world, car)
    car.length = between(world.dice, config.traffic_length.low, config.traffic_length.high)
    car.width = between(world.dice, config.traffic_width.low, config.traffic_width.high)
    car.goal, driver.until_rethink = 0, uniform(world.dice)
    if habits.model != IDM:
        driver.headway += _LINEAR_HEADWAY
        driver.gains.speed, driver.gains.closing, driver.gains.gap = _GAINS[habits.model - LINEAR]
    if habits.is_varied:
        vary_response(world, habits, car)


@helper
def vary_response(world: World, habits: Habits, car: Car) -> None:
    """As in highway-env, a linear driver that varies has gains about those of the plain kind."""
    dice, gains = world.dice, car.driver.gains
    if habits.model == IDM:
        car.driver.exponent = between(dice, _EXPONENTS[0], _EXPONENTS[1])
    else:
        gains.speed = _GAINS[0][0] * between(dice, 0.5, 1.5)
        gains.closing = _GAINS[0][1] * between(dice, 0.5, 1.5)
        gains.gap = _GAINS[0][2] * between(dice, 0.5, 1.5)


@inline
def cruise_at(scene: CompiledScene, car: Car, speed: float) -> None:
    """The speed that a placed car starts at, and wants to keep."""
    car.speed, car.driver.speed_factor = speed, speed / scene.stock.lanes[car.driver.target_lane].speed_limit


@inline
def send_to(car: Car, goal: int) -> None:
    car.goal, car.keeps_goal = goal, True
