"""A driver's look along the road: bends, obstacles, the car in front, and the next junction."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.sim.scenes.lane_rules import BRAKING
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import STANDING, YIELDS_LATE, Car
from highway_nav.sim.steering import USUAL_SLOPE
from highway_nav.sim.traffic.bodies import safe_way
from highway_nav.sim.traffic.following import (
    STANDING_GAP,
    behind,
    behind_occupant,
    find_leader,
    gap_to,
    on_free_road,
)
from highway_nav.sim.traffic.obstacles import avoid_obstacles
from highway_nav.sim.traffic.occupancy import (
    CYCLING,
    OBSTACLE,
    ON_ROUTE,
    SIGNALS,
    Occupancy,
    first_occupant,
    is_ignored,
    next_occupant,
)
from highway_nav.sim.traffic.right_of_way import STOP_SHORT, claim_way
from highway_nav.sim.vehicles.braking import for_bends, to_slow_down

_SWINGING = 1.2  # [m] out of its lane, a car is still finding its way back from a tight turn
_SWING_SPEED = 5.0  # [m/s]
_NEAR = 15.0  # [m] What is further ahead is no reason to stand.
_LATENESS = 0.22  # the share of the usual braking distance that a driver who yields late does without
_LET_IN_BRAKING = 2.0  # [m/s2] at most, to open a gap for another car


@helper
def plan(
    scene: CompiledScene,
    occupancy: Occupancy,
    cars: Records[Car],
    car: Car,
    me: int,
    index: int,
    along: float,
    time: float,
    dt: float,
) -> tuple[float, float]:
    """Renew the claim and the sideways aim of a car that is `along` segment `index`, and acts every `dt`.

    `car` is `cars[me]`, or a copy of it. Returns its acceleration, and how far its nose may go, or inf.
    """
    speed, segment, claim, driver = max(car.speed, 0.0), scene.graph.segments[index], car.claim, car.driver
    acceleration = on_free_road(scene, car, index)
    acceleration = min(acceleration, for_bends(scene, car, index, along, dt))
    if occupancy.flags[0] & (OBSTACLE | CYCLING) or driver.borrowed >= 0:
        acceleration = min(acceleration, avoid_obstacles(scene, occupancy, cars, car, me, index, along, dt))
    else:
        driver.shift, driver.slope = driver.bias, USUAL_SLOPE
    if abs(car.place.offset) > _SWINGING and _has_just_turned(scene, car):
        acceleration = min(acceleration, max((_SWING_SPEED - speed) / max(dt, 0.5), -BRAKING))
    leader, leader_station = find_leader(scene, occupancy, car, me, index, along)
    gap = math.inf
    limit, stop = claim_way(scene, occupancy, cars, car, me, index, along, leader, leader_station, time, dt)
    claim.is_free, acceleration = stop == math.inf, min(acceleration, limit)
    if scene.lanes[segment.lane].exit_side != 0 and not car.controlled:
        left = scene.lanes[segment.lane].last_exit - segment.station - along
        if left > -STOP_SHORT or scene.graph.lanes[segment.lane].successor_count == 0:
            stop = min(stop, left)
    if claim.presses_on or claim.manoeuvre:
        way, blocker = safe_way(scene, occupancy, cars, me, _NEAR)
        if way < stop:
            stop, claim.waits_for = way + STOP_SHORT / 2, blocker
    stop = min(stop, driver.halt_at - driver.odometer + STOP_SHORT)
    if stop < math.inf:
        late = _LATENESS * speed * speed / (2 * BRAKING) if driver.habits & YIELDS_LATE else 0.0
        acceleration = min(acceleration, to_slow_down(speed, 0.0, stop - STOP_SHORT + late, dt))
    # A car that presses on has measured its way past the bodies that merely reach into its lane.
    if leader >= 0 and (occupancy.items[leader].flags & ON_ROUTE or not claim.presses_on):
        occupant = occupancy.items[leader]
        following, gap = (
            behind_occupant(car, leader_station, occupant, cars[occupant.car]),
            gap_to(car, leader_station, occupant),
        )
        if gap < min(stop, _NEAR) and (claim.waits_for < 0 or following < limit or stop < math.inf):
            claim.waits_for = occupant.car
        acceleration = min(acceleration, following)
    if occupancy.flags[0] & SIGNALS:
        acceleration = min(acceleration, _let_in(occupancy, car, me, segment.lane, segment.station + along))
    reason = gap if claim.is_early and speed < STANDING else min(stop, gap)
    claim.is_held_up = claim.waits_for >= 0 or reason < _NEAR + speed * speed / (2 * BRAKING)
    return acceleration, stop - STOP_SHORT


@inline
def _has_just_turned(scene: CompiledScene, car: Car) -> bool:
    segment = scene.graph.segments[car.place.segment]
    if segment.connector or car.place.previous_lane < 0:
        return segment.connector and car.place.vacated < 0
    return (
        car.place.vacated < 0
        and segment.station < 12.0
        and scene.graph.lanes[car.place.previous_lane].connector
    )


@inline
def _let_in(occupancy: Occupancy, car: Car, me: int, lane: int, station: float) -> float:
    """Open a gap for a car ahead that asks for one, if that takes no hard braking. In a queue, that zips."""
    acceleration, item = math.inf, first_occupant(occupancy, lane)
    while item >= 0:
        occupant = occupancy.items[item]
        item, gap = next_occupant(occupancy, occupant), gap_to(car, station, occupant)
        if (
            occupant.flags & SIGNALS
            and occupant.car != me
            and gap > STANDING_GAP / 2
            and not is_ignored(car, occupant)
        ):
            speed = max(car.speed, 0.0)
            if speed * speed - occupant.speed**2 < 2 * _LET_IN_BRAKING * gap:
                following = max(behind(car, speed, gap - 1.0, occupant.speed), -_LET_IN_BRAKING - 0.5)
                if following < 0.5 and car.claim.waits_for < 0:
                    car.claim.waits_for = occupant.car
                acceleration = min(acceleration, following)
    return acceleration
