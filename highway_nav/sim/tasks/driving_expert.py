"""The reference driver. It plans as traffic does, acts as an agent does, and remembers nothing."""

import math

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.memory import copy_record
from highway_nav.compiler.records import Records
from highway_nav.geometry.segments import clamp
from highway_nav.navigation.matching import local
from highway_nav.navigation.segments import as_int
from highway_nav.sim.batch import Batch, scene_of
from highway_nav.sim.engine.task import Scratch
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.signals import signal_time
from highway_nav.sim.state import BACKS_OFF, WARY, Agent, Car, World
from highway_nav.sim.steering import backing_steering
from highway_nav.sim.traffic.bodies import free_way
from highway_nav.sim.traffic.following import behind_vacated, find_leader, gap_to
from highway_nav.sim.traffic.lane_changes import drop_behind, is_safe, prospects
from highway_nav.sim.traffic.manoeuvres import manoeuvre_speed
from highway_nav.sim.traffic.occupancy import STALLED, Occupancy
from highway_nav.sim.traffic.planning import plan
from highway_nav.sim.traffic.right_of_way import is_clear_passage
from highway_nav.sim.traffic.stop_lines import FIRM_BRAKING
from highway_nav.sim.vehicles.braking import stopping_distance, to_slow_down
from highway_nav.sim.vehicles.controls import (
    CONTINUOUS,
    DISCRETE,
    FASTER,
    IDLE,
    LANE_LEFT,
    LANE_RIGHT,
    META,
    SLOWER,
    as_action,
    speed_control,
    speed_index,
)
from highway_nav.sim.vehicles.dynamics import Controls, jerk_along, steering_along

_UNDER_WAY = 0.7  # [m] out of its lane's centre, a change is only given up in an emergency
_DISCRETE_SPEED = 9.0  # [m/s] Any faster, one jerk of the wheel would leave the lane.
_DISCRETE_WOBBLE = 0.6  # [m] that such a wheel adds to the car's width
CREEPING = 0.01  # [m/s]
_EDGING_SPEED, _EDGING_GAP = 3.0, 0.5  # [m/s], [m]
_ONE_CHANGE = 1.5  # [m] short of its target lane's centre, a car is not sent on to the next
_LAST_CHANCE = 8.0  # [m] before its lane stops leading to the goal, the driver waits for a gap
_CHANGE_RUN = 10.0  # [m]
_STAGGER = 12.0  # [m]
_URGENT = 60.0  # [m] left for a change, from which it adapts its speed to a gap
_LOGGED_SPEEDING = 1.3  # Among logged cars, one that is up to so many times over the limit keeps its speed.
_LOGGED_HEADWAY = 0.4  # [s] People follow this closely, and a log's cars run into one that drops back.
_PASSING_ROOM = 45.0  # [m] for which the lane beside must lead to the goal, to pass a stalled car on it


@inline
def driving_action(batch: Batch, scratch: Scratch, index: int, me: int) -> tuple[float, float]:
    controls, world, agent = batch.controls, batch.worlds[index], batch.agents[index, me]
    scene, cars, hold = scene_of(batch, world), batch.cars[index, : world.count], world.dt * world.substeps
    own, guide = agent.progress.segment, agent.progress.guide
    # Meta-actions steer along a segment of their own. While that is beside the car, a change is under way.
    if controls.kind == META and _side_of(scene, agent.target, own) == 0:
        own = guide = agent.target
    copy_record(scratch.cars, 0, cars, me)
    car = scratch.cars[0]
    if len(scene.log.tracks) > 0:
        car.driver.headway = min(car.driver.headway, _LOGGED_HEADWAY)
        speeding = min(car.speed / scene.graph.segments[own].speed_limit, _LOGGED_SPEEDING)
        car.driver.speed_factor *= max(speeding, 1.0)
    if controls.kind == DISCRETE:
        car.width += _DISCRETE_WOBBLE
    time = signal_time(world)
    if car.claim.manoeuvre > WARY:
        speed = manoeuvre_speed(scene, scratch.occupancy, cars, me, time, hold)[0]
        if car.claim.manoeuvre >= BACKS_OFF and controls.kind == CONTINUOUS:
            return as_action(controls, (speed - car.speed) / hold, backing_steering(car))
        speed = max(speed, 0.0)
        target, acceleration, stop = as_int(own), (speed - car.speed) / hold, speed * max(1.0, 3 * hold)
    else:
        target, acceleration, stop = _intentions(scene, scratch, cars, me, own, guide, time, hold)
    # The car moves at the speed from before each physics step, so it stops later than a smooth one would.
    stop -= max(car.speed, 0.0) * world.dt / 2
    acceleration = min(
        acceleration, to_slow_down(max(car.speed, 0.0), 0.0, stop, hold) if stop < math.inf else math.inf
    )
    if controls.kind == META:
        return float(_meta_action(scene, controls, world, car, agent, target, acceleration, stop)), 0.0
    if controls.kind == DISCRETE:
        steering = jerk_along(scene, car, target, hold)
        acceleration = min(acceleration, (_DISCRETE_SPEED - car.speed) / hold)
        acceleration = _discrete_pedal(controls, car, acceleration, stop, hold)
        return as_action(controls, acceleration, steering)
    acceleration = max(acceleration, -car.speed / hold)
    # Aiming as far as its present speed suggests would cut the bend that it brakes for.
    car.speed += clamp(acceleration, controls.min_acceleration, 0.0) * (hold - world.dt)
    return as_action(controls, acceleration, steering_along(scene, car, target, hold, world.dt))


@inline
def _side_of(scene: CompiledScene, index: int, other: int) -> int:
    """-1 if segment `other` is on the lane to the left of segment `index`, 1 if to the right, or else 0."""
    segments = scene.graph.segments
    for side, beside in ((-1, segments[index].left), (1, segments[index].right)):
        if beside >= 0 and segments[beside].lane == segments[other].lane:
            return side
    return 0


@helper
def _intentions(
    scene: CompiledScene,
    scratch: Scratch,
    cars: Records[Car],
    me: int,
    own: int,
    guide: int,
    time: float,
    hold: float,
) -> tuple[int, float, float]:
    """The segment to steer along, the acceleration, and how far the car may go.

    It plans on the copy of the car in `scratch.cars[0]`, and leaves that to steer by.
    """
    occupancy, segment, car = scratch.occupancy, scene.graph.segments[own], scratch.cars[0]
    copy_record(scratch.cars, 1, scratch.cars, 0)
    entry = table_of(scene, car).entries[own]
    along, offset = local(segment, car.x, car.y)
    acceleration, stop = plan(scene, occupancy, cars, car, me, own, along, time, hold)
    if abs(offset) > segment.half_width + 0.5 and car.speed < _EDGING_SPEED and car.driver.borrowed < 0:
        # Out of a tight turn it has left its lane, and others may be passing it there.
        stop = min(stop, free_way(scene, occupancy, cars, me, car.length)[0] - _EDGING_GAP)
    target = guide
    if target == own and entry.change != 0:
        target = segment.left if entry.change < 0 else segment.right
        is_optional = entry.time >= scene.graph.horizon
        if target >= 0 and is_optional and scene.lanes[scene.graph.segments[target].lane].is_trap:
            target = own  # It saves a few metres, but the way back out may be full.
    must_change = target >= 0 and target != own
    if occupancy.flags[0] & STALLED and not must_change:
        target = _lane_to_pass_on(scene, occupancy, car, me, own)
    if target < 0 or target == own:
        return own, acceleration, stop
    target_along, target_offset = local(scene.graph.segments[target], car.x, car.y)
    under_way = offset * target_offset < 0.0 and abs(offset) > _UNDER_WAY
    left = math.inf if entry.time >= scene.graph.horizon else entry.time * segment.speed_limit - along
    # Those who go left wait further back, so that two cars that swap lanes are not side by side.
    left -= _LAST_CHANCE + (
        _STAGGER
        if entry.change < 0 and car.speed**2 < 2 * (left - _LAST_CHANCE - _STAGGER + 1.0) * FIRM_BRAKING
        else 0.0
    )
    waits = must_change and car.driver.odometer >= car.driver.route_end
    left = math.inf if not waits else 0.0 if guide != own else left
    changing = scratch.cars[1]
    changing.driver.shift, changing.place.offset, changing.place.vacated = 0.0, target_offset, own
    ahead, imposed, run = prospects(scene, occupancy, changing, me, target)
    # A change that can wait is made only with the room to finish it, or the car would block both lanes.
    needed = 0.0 if left < _URGENT else _CHANGE_RUN / 4 if under_way else _CHANGE_RUN
    if is_safe(ahead, imposed, 3.0 if under_way else 1.01) and (run >= needed or left <= _LAST_CHANCE):
        there, stop_there = plan(scene, occupancy, cars, changing, me, target, target_along, time, hold)
        there = min(there, behind_vacated(scene, occupancy, cars, changing, me, own))
        cuts_in = changing.claim.inside > car.driver.odometer > car.claim.inside and not under_way
        if (stop_there >= needed or needed == 0.0) and (
            not cuts_in or is_clear_passage(scene, occupancy, cars, changing, me, target)
        ):
            car.driver.shift, car.driver.slope = changing.driver.shift, changing.driver.slope
            return target, there, stop_there
    if left < _URGENT:
        acceleration = min(acceleration, drop_behind(scene, occupancy, changing, me, target))
    return own, acceleration, min(stop, left)


@inline
def _lane_to_pass_on(scene: CompiledScene, occupancy: Occupancy, car: Car, me: int, own: int) -> int:
    """If the goal lies beyond a stalled car ahead: a segment alongside that leads there too, or -1."""
    segment, entries = scene.graph.segments[own], table_of(scene, car).entries
    shift, car.driver.shift = car.driver.shift, car.driver.shift * (car.driver.borrowed < 0)
    leader, station = find_leader(scene, occupancy, car, me, own, local(segment, car.x, car.y)[0])
    car.driver.shift = shift
    if leader < 0 or not occupancy.items[leader].flags & STALLED:
        return -1
    gap, offset = gap_to(car, station, occupancy.items[leader]), local(segment, car.x, car.y)[1]
    for beside in (segment.right, segment.left) if offset > _UNDER_WAY else (segment.left, segment.right):
        if (
            beside >= 0
            and entries[own].cost > gap + _PASSING_ROOM
            and not scene.lanes[scene.graph.segments[beside].lane].is_passing_lane
        ):
            time = entries[beside].time
            if time >= scene.graph.horizon or time * segment.speed_limit > gap + _PASSING_ROOM:
                return as_int(beside)
    return -1


@inline
def _discrete_pedal(controls: Controls, car: Car, acceleration: float, stop: float, hold: float) -> float:
    """A pedal with few positions is rounded up, unless the car could then no longer stop in time."""
    notch = (controls.max_acceleration - controls.min_acceleration) / (controls.per_axis - 1)
    speed, braking = car.speed, min(-controls.min_acceleration, FIRM_BRAKING)
    for position in range(controls.per_axis - 1, -1, -1):
        pedal = controls.min_acceleration + position * notch
        then = max(speed + pedal * hold, 0.0)
        if (speed + then) / 2 * hold + stopping_distance(then, hold / 2, braking) < stop + 0.5:
            break
    acceleration, to_halt = min(acceleration, pedal), -speed / hold
    if speed > CREEPING and (pedal < -notch / 4 or acceleration < to_halt):
        # It may have no position that ends at a standstill. Rolling back a little beats creeping on.
        return min(max(acceleration, to_halt), -notch)
    return min(max(acceleration, to_halt), max(pedal, 0.0))


@inline
def _meta_action(
    scene: CompiledScene,
    controls: Controls,
    world: World,
    car: Car,
    agent: Agent,
    target: int,
    acceleration: float,
    stop: float,
) -> int:
    """One order at a time, and slowing down comes first."""
    speeds, index, hold = controls.target_speeds, speed_index(controls, car.speed), world.dt * world.substeps
    allowed = car.speed + acceleration * max(hold, 1.5) + 0.5
    slower, faster = speeds[max(index - 1, 0)], speeds[min(index + 1, len(speeds) - 1)]
    too_fast = (
        allowed < agent.target_speed - 1.0
        or _way_to_halt(controls, world, car.speed, agent.target_speed) > stop + 0.5
    )
    if controls.longitudinal and slower < agent.target_speed and too_fast:
        return SLOWER if controls.lateral else 0
    side, offset = (
        _side_of(scene, agent.target, target),
        local(scene.graph.segments[agent.target], car.x, car.y)[1],
    )
    if controls.lateral and side != 0 and side * offset > -_ONE_CHANGE:
        return LANE_LEFT if side < 0 else LANE_RIGHT
    may_speed_up = faster <= allowed and _way_to_halt(controls, world, car.speed, faster) < stop + 0.5
    if controls.longitudinal and agent.target_speed < faster and may_speed_up:
        return FASTER if controls.lateral else 2
    return IDLE


@helper
def _way_to_halt(controls: Controls, world: World, speed: float, target_speed: float) -> float:
    """How far the car goes if it aims for `target_speed` during one action, and then slows at each."""
    way = 0.0
    for _ in range(1000):
        for _ in range(world.substeps):
            way += speed * world.dt
            speed += (
                clamp(
                    speed_control(target_speed, speed, world.dt),
                    controls.min_acceleration,
                    controls.max_acceleration,
                )
                * world.dt
            )
        if speed < controls.target_speeds[0] + 0.05:
            break
        target_speed = controls.target_speeds[max(speed_index(controls, speed) - 1, 0)]
    return way
