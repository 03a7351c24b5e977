"""One physics step on the road of one of highway-env's tasks. It has no curbs, and wrecks stay."""

import math

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.segments import clamp
from highway_nav.navigation.segments import as_int
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.stock_road import coordinates
from highway_nav.sim.state import TRAFFIC, Car
from highway_nav.sim.traffic.following import idm
from highway_nav.sim.traffic.occupancy import Occupancy
from highway_nav.sim.traffic.stock.following import crowding, linear_slip, speeding
from highway_nav.sim.traffic.stock.lane_changes import RETHINK_TIME, choose_lane, is_beaten_to_lane
from highway_nav.sim.traffic.stock.survey import IDM, Fix, Habits, Survey, neighbours, own_leader, survey_cars
from highway_nav.sim.traffic.stock.yielding import REVIEW_TIME, settle_right_of_way
from highway_nav.sim.vehicles.collisions import collide_cars
from highway_nav.sim.vehicles.controls import speed_control
from highway_nav.sim.vehicles.dynamics import (
    Controls,
    advance_bicycle,
    advance_straight,
    brake_wreck,
    move_bicycle,
)
from highway_nav.sim.vehicles.lane_keeping import follow_road, heading_error, slip_towards

_HARDEST = 6.0  # [m/s2] either way


@helper
def drive_cars(
    scene: CompiledScene,
    controls: Controls,
    occupancy: Occupancy,
    survey: Survey,
    habits: Habits,
    cars: Records[Car],
    order: NDArray[np.int32],
    ticks: int,
    dt: float,
) -> None:
    """The survey must have the controlled cars' target speeds. `ticks` counts from when traffic began."""
    fixes = survey.fixes
    survey_cars(scene.stock, occupancy, fixes, cars, order, habits.sees_across)
    for index in range(len(cars)):
        car = cars[index]
        if car.role == TRAFFIC and not car.crashed:
            _decide(scene, occupancy, habits, fixes, cars, index, dt)
        elif car.controlled and car.driver.target_lane >= 0:
            _obey_targets(scene, car, fixes[index].target_speed, dt)
    if habits.gives_way and (ticks + 1) % max(int(REVIEW_TIME / dt + 1e-9), 1) == 0:
        settle_right_of_way(scene, occupancy, survey, cars)
    for index in range(len(cars)):
        car = cars[index]
        if car.role == TRAFFIC:
            if car.crashed:
                brake_wreck(car, dt)
                fixes[index].tan_slip = 0.0
            if fixes[index].tan_slip == 0.0:
                advance_straight(car, dt)
            else:
                advance_bicycle(car, fixes[index].tan_slip, dt)
        elif car.controlled:
            move_bicycle(controls, car, car.crashed, dt)
    collide_cars(cars, order, occupancy.outlines, habits.collides)


@helper
def _obey_targets(scene: CompiledScene, car: Car, target_speed: float, dt: float) -> None:
    station, offset = follow_road(scene, car)
    car.steering = math.atan(2 * slip_towards(car, offset, heading_error(scene.stock, car, station)))
    car.acceleration = speed_control(target_speed, car.speed, dt)


@inline
def _decide(
    scene: CompiledScene,
    occupancy: Occupancy,
    habits: Habits,
    fixes: Records[Fix],
    cars: Records[Car],
    me: int,
    dt: float,
) -> None:
    road, car, fix, driver = scene.stock, cars[me], fixes[me], cars[me].driver
    station, offset = follow_road(scene, car)
    target = driver.target_lane
    if target != fix.lane:
        if driver.until_rethink < math.inf and is_beaten_to_lane(road, habits, fixes, cars, me):
            driver.target_lane = fix.lane
    elif driver.until_rethink < 0.0:
        driver.until_rethink = RETHINK_TIME
        choose_lane(road, occupancy, habits, fixes, cars, me)
    driver.until_rethink -= dt
    if driver.target_lane != target:
        station, offset = coordinates(road.lanes[driver.target_lane], car.x, car.y)
    error = heading_error(road, car, station)
    fix.tan_slip = (
        slip_towards(car, offset, error) if habits.model == IDM else linear_slip(car, offset, error)
    )
    leader = own_leader(occupancy, fix, me)
    crowded = crowding(road, habits, car, car, fix, cars[leader]) if leader >= 0 else 0.0
    if driver.target_lane != fix.lane:
        leader = neighbours(occupancy, as_int(driver.target_lane), me, station)[0]
        if leader >= 0:
            crowded = max(crowded, crowding(road, habits, car, car, fix, cars[leader]))
    car.acceleration = clamp(idm(car, speeding(road, habits, car, car, fix), crowded), -_HARDEST, _HARDEST)
