"""Other cars. They decide from the lanes' occupancy, then all move along their lanes."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.navigation.matching import local
from highway_nav.navigation.tables import segment_after
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.signals import signal_time
from highway_nav.sim.state import (
    ABSENT,
    BACKS_OFF,
    CONTROLLED,
    EXTERNAL,
    KEEPS_LANE,
    NO_CLAIM,
    STANDING,
    TRAFFIC,
    Agent,
    Car,
    World,
    remove,
)
from highway_nav.sim.steering import roll, roll_back
from highway_nav.sim.traffic.announcing import (
    STALL_TIME,
    add_beside,
    add_loan,
    add_route,
    fill_occupancy,
    is_in_fork,
    route_reach,
    segment_beside,
)
from highway_nav.sim.traffic.following import HARDEST_BRAKING, behind_vacated
from highway_nav.sim.traffic.gridlock import is_gridlocked
from highway_nav.sim.traffic.habits import RETHINK_TIME, follow_habits
from highway_nav.sim.traffic.lane_changes import better_lane, drop_behind
from highway_nav.sim.traffic.manoeuvres import WEDGED, manoeuvre
from highway_nav.sim.traffic.occupancy import BODY, ON_ROUTE, Occupancy
from highway_nav.sim.traffic.planning import plan
from highway_nav.sim.traffic.rerouting import leave_circle, reroute
from highway_nav.sim.traffic.spawning import enter_map

SUDDEN_BRAKING = 5.0
"""[m/s2] of a driver who brakes hard for no reason."""

_LONGEST_STEP = 0.25  # [s] The driver model is unstable beyond.
_VACATED = 0.6  # [m] Once a car's tail is this near the new lane's centre, the old lane is free.
_AT_GOAL = 3.0  # [m] from a goal that a user gave it, a car has arrived
_DRIVING_ON = 9.0  # [m] past the last place to wait for a gap
# A controlled car asks for a gap with so few seconds left, if this slow.
_ASKING_TIME, _ASKING_SPEED = 4.0, 6.0
_ASKING_PATIENCE = 15.0  # [s] for which others hold a gap open


@helper
def drive_traffic(
    scene: CompiledScene, occupancy: Occupancy, world: World, cars: Records[Car], agents: Records[Agent]
) -> None:
    for car in cars[len(agents) :]:
        if car.role == TRAFFIC:
            car.last_x, car.last_y = car.x, car.y
    steps = math.ceil(world.dt / _LONGEST_STEP)
    time, dt = signal_time(world), world.dt / steps
    for step in range(steps):
        if world.ticks % world.decide_every == 0:
            fill_occupancy(scene, occupancy, cars, agents, True)
            for index in range(len(cars)):
                car = cars[index]
                if car.role == TRAFFIC or car.role == CONTROLLED:
                    _decide(scene, occupancy, world, cars, index, time + step * dt, dt * world.decide_every)
                elif car.role == EXTERNAL:
                    _note_waiting(car, dt * world.decide_every)
                elif (
                    car.role == ABSENT
                    and len(agents) <= index < world.first_local
                    and car.track < 0
                    and car.goal >= 0
                ):
                    enter_map(
                        scene, occupancy, world, cars, index, time + step * dt
                    )  # It drove off the edge.
        for car in cars[len(agents) :]:
            if car.role == TRAFFIC:
                _move(scene, car, dt)


@helper
def settle_claims(
    scene: CompiledScene, occupancy: Occupancy, world: World, cars: Records[Car], agents: Records[Agent]
) -> None:
    """With no traffic, controlled cars still claim their way from each other, and stop at signs."""
    if world.ticks % world.decide_every == 0 and (len(agents) > 1 or scene.asks_for_halts):
        fill_occupancy(scene, occupancy, cars, agents, False)
        for index in range(len(agents)):
            if cars[index].controlled:
                _decide(
                    scene, occupancy, world, cars, index, signal_time(world), world.dt * world.decide_every
                )


@inline
def _note_waiting(car: Car, dt: float) -> None:
    car.driver.waiting_time = car.driver.waiting_time + dt if car.speed < STANDING else 0.0


@helper
def _decide(
    scene: CompiledScene,
    occupancy: Occupancy,
    world: World,
    cars: Records[Car],
    me: int,
    time: float,
    dt: float,
) -> None:
    """Controlled cars only claim their way, so that others know what to expect of them."""
    car, driver, claim = cars[me], cars[me].driver, cars[me].claim
    _note_waiting(car, dt)
    if car.controlled:
        _signal_for_route(scene, cars, car)
    else:
        _think(scene, occupancy, world, cars, me, dt)
    is_through = claim.status != NO_CLAIM or max(claim.held, claim.inside) < driver.odometer
    claim.presses_on = (claim.presses_on and not is_through) or is_gridlocked(scene, occupancy, cars, me)
    announced, hold = route_reach(car), world.dt * world.substeps if car.controlled else dt
    was_passing = driver.borrowed >= 0
    acceleration = plan(
        scene, occupancy, cars, car, me, car.place.segment, car.place.along, time, max(hold, dt)
    )[0]
    # At once, or another car could be granted the same ground in this step.
    if route_reach(car) > announced:
        add_route(scene, occupancy, car, me, announced)
    if driver.borrowed >= 0 and not was_passing:
        add_loan(scene.graph, occupancy, car, me)
    is_stuck = claim.manoeuvre or claim.presses_on or driver.waiting_time > WEDGED
    if is_stuck and manoeuvre(scene, occupancy, world, cars, me, time, dt):
        return
    claim.refused += dt if claim.status != NO_CLAIM and not claim.is_early and car.speed < 2.0 else 0.0
    has_no_reason = not claim.is_held_up and driver.signal == 0 if car.controlled else _is_parked(car)
    has_no_reason |= claim.idle > STALL_TIME  # A car that passes it and pulls in gives it none.
    claim.idle = claim.idle + dt if car.speed < STANDING and has_no_reason else 0.0
    if car.controlled:
        return
    if car.place.vacated >= 0:
        acceleration = min(acceleration, behind_vacated(scene, occupancy, cars, car, me, car.place.vacated))
    elif driver.signal != 0:
        beside = segment_beside(scene, car, driver.signal)
        if beside >= 0:
            acceleration = min(acceleration, drop_behind(scene, occupancy, car, me, beside))
    if driver.until_release > 0.0:
        acceleration = min(acceleration, -SUDDEN_BRAKING)
    car.acceleration = -HARDEST_BRAKING if car.crashed else max(acceleration, -HARDEST_BRAKING)


@inline
def _is_parked(car: Car) -> bool:
    """At the end of its way, or by a user, who marked it as crashed or gave it no speed."""
    driver = car.driver
    return (
        driver.odometer > driver.halt_at - 1.0
        or driver.until_recovery == math.inf
        or driver.speed_factor < 0.02
    )


@inline
def _signal_for_route(scene: CompiledScene, cars: Records[Car], car: Car) -> None:
    entry = table_of(scene, car).entries[car.place.segment]
    left = entry.time * scene.graph.segments[car.place.segment].speed_limit
    asks = car.speed < _ASKING_SPEED and left < _ASKING_TIME * 10.0 and entry.time < scene.graph.horizon
    # Two cars side by side may each wait for the other's lane. The one on the right drives on first.
    patience = _ASKING_PATIENCE * (2.0 if entry.change < 0 else 3.0)
    if not car.claim.is_held_up and car.driver.waiting_time > patience:
        car.driver.route_end = car.driver.odometer + _DRIVING_ON
    side = entry.change if asks else _side_past_stalled(scene, cars, car)
    # It may never take the gap, so it does not get one for ever.
    car.driver.signal = side if car.driver.waiting_time % (2 * _ASKING_PATIENCE) < _ASKING_PATIENCE else 0


@inline
def _side_past_stalled(scene: CompiledScene, cars: Records[Car], car: Car) -> int:
    """For a car that stands behind a stalled one: where its route has the more time beside it; or 0."""
    if car.speed > STANDING or car.claim.waits_for < 0 or cars[car.claim.waits_for].claim.idle <= STALL_TIME:
        return 0
    segment, entries = scene.graph.segments[car.place.segment], table_of(scene, car).entries
    left = entries[segment.left].time if segment.left >= 0 else 0.0
    right = entries[segment.right].time if segment.right >= 0 else 0.0
    return 0 if max(left, right) == 0.0 else -1 if left >= right else 1


@inline
def _think(
    scene: CompiledScene, occupancy: Occupancy, world: World, cars: Records[Car], me: int, dt: float
) -> None:
    car, driver = cars[me], cars[me].driver
    if car.keeps_goal:
        car.detour = 0
        car.keeps_goal = table_of(scene, car).entries[car.place.segment].cost > car.speed * dt + _AT_GOAL
    if car.crashed:
        driver.until_recovery -= dt
        car.crashed, driver.until_rethink = driver.until_recovery > 0.0, 0.0
    follow_habits(scene, world, car, dt)
    driver.until_rethink -= dt
    if driver.until_rethink <= 0.0 and not (car.crashed or driver.habits & KEEPS_LANE):
        driver.until_rethink, driver.signal = RETHINK_TIME, 0
        if car.claim.inside < driver.odometer and driver.borrowed < 0:
            reroute(scene, occupancy, world, car)
            _change_lane(scene, occupancy, car, me)
        elif car.claim.circles and driver.borrowed < 0:
            leave_circle(scene, world, car)
        elif scene.lanes[car.place.lane].exit_side != 0 and car.speed < 1.0 and driver.borrowed < 0:
            _change_lane(scene, occupancy, car, me)  # even in a junction, as its lane ends


@helper
def _change_lane(scene: CompiledScene, occupancy: Occupancy, car: Car, me: int) -> None:
    graph, place = scene.graph, car.place
    segment = graph.segments[place.segment]
    is_settled = place.vacated < 0 and abs(place.offset - car.driver.shift) < 0.4
    is_settled &= segment.station + place.along > car.length / 2 or place.previous_lane < 0
    ends = scene.lanes[segment.lane].exit_side != 0
    is_settled |= (
        ends and car.speed < STANDING and (place.vacated < 0 or car.driver.waiting_time > STALL_TIME)
    )
    if (max(segment.left, segment.right) >= 0 or ends) and is_settled:
        beside = better_lane(scene, occupancy, car, me)
        if beside >= 0 and (ends or not is_in_fork(scene, car, beside)):
            begin_change(scene, occupancy, car, me, beside)


@helper
def begin_change(scene: CompiledScene, occupancy: Occupancy, car: Car, me: int, beside: int) -> None:
    """Onto the lane of the segment `beside`."""
    graph, place = scene.graph, car.place
    place.vacated, place.segment, place.previous_lane = place.segment, beside, -1
    place.along, place.offset = local(graph.segments[beside], car.x, car.y)
    place.lane, car.claim.held, car.driver.signal = graph.segments[beside].lane, -math.inf, 0
    add_beside(graph, occupancy, beside, BODY | ON_ROUTE, car, me)
    add_route(scene, occupancy, car, me, -math.inf)


@inline
def _move(scene: CompiledScene, car: Car, dt: float) -> None:
    graph, place = scene.graph, car.place
    if car.claim.manoeuvre >= BACKS_OFF:
        car.speed = min(car.speed + car.acceleration * dt, 0.0)
        roll_back(graph, car, -car.speed * dt)
        return
    speed = max(car.speed + car.acceleration * dt, 0.0)
    if speed == 0.0:
        car.speed, car.acceleration = 0.0, -car.speed / dt + 0.0
        return
    car.speed = speed
    if not roll(graph, table_of(scene, car), car, speed * dt):
        remove(car)
    elif place.vacated >= 0:
        beside = graph.segments[place.vacated]
        tail = local(
            graph.segments[place.segment], car.x - car.hx * car.length / 2, car.y - car.hy * car.length / 2
        )[1]
        if max(abs(place.offset - car.driver.shift), abs(tail - car.driver.shift)) < _VACATED:
            place.vacated = -1
        elif local(beside, car.x, car.y)[0] > beside.length:
            following = segment_after(graph, table_of(scene, car), place.vacated)
            place.vacated = following if following >= 0 else place.vacated
