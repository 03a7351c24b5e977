"""The driving task: reach a goal along the lanes, and by the rules."""

import math
from typing import Any

from highway_nav.compiler.bundle import nested, record_rows, records
from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import RecordRows, Records
from highway_nav.geometry.segments import clamp
from highway_nav.navigation.graph import Graph
from highway_nav.sim.batch import scene_of
from highway_nav.sim.city.config import CityConfig
from highway_nav.sim.city.local_traffic import settle_speeds
from highway_nav.sim.city.pedestrians import move_pedestrians
from highway_nav.sim.city.upkeep import (
    CityScratch,
    fill_circle,
    keep_up,
    new_city_scratch,
    open_streets,
    plan_trip,
)
from highway_nav.sim.engine.restart import start_agent
from highway_nav.sim.engine.task import BLAME, Task, report, same_names
from highway_nav.sim.engine.tick import move_everyone
from highway_nav.sim.keys import Flag, Parameters, Span, flag, interval, real, weight
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.signals import RED, STOP_SIGN, YELLOW, next_light, signal_time
from highway_nav.sim.sensors.road_rules import is_at_line, next_sign
from highway_nav.sim.state import (
    NO_SLOT,
    STANDING,
    USUAL_TRAFFIC,
    Agent,
    Car,
    Outcome,
    World,
)
from highway_nav.sim.tasks.driving_expert import driving_action
from highway_nav.sim.tasks.driving_starts import free_start, jitter, rolling_speed, takes_over
from highway_nav.sim.tasks.infractions import judge_entries
from highway_nav.sim.traffic.announcing import fill_occupancy
from highway_nav.sim.traffic.spawning import add_traffic
from highway_nav.sim.vehicles.collisions import sort_cars
from highway_nav.sim.vehicles.controls import keep_speed
from highway_nav.sim.vehicles.goals import draw_agent_goal
from highway_nav.sim.vehicles.placing import stand_on
from highway_nav.sim.vehicles.routing import start_route, track, update_completion

WALKING_SPEED = 2.0
"""[m/s] A slower car is idle."""

_START_SPEED = 4.0  # [m/s] unless a log or the config gives one
_FAR_OFF = 10.0  # [m] from any lane's edge is off the road, on a map whose curbs have gaps
_QUEUE_LENGTH = 40.0  # [m] before a light, in which a car may wait for it
_TIME_TO_HALT = 5.0  # [s] that a car may take at a stop sign's line, to stop and pull away
_HAZARD_TRIES = 100


class DrivingTerms(Parameters):
    """Each reward term, and its default weight."""

    progress_reward: float = weight(0.05)  # [m] closer to the goal than ever, in a lane and within the limit
    arrived_reward: float = weight(5.0)
    collision_reward: float = weight(-10.0)
    off_road_reward: float = weight(-10.0)
    navigation_failure_reward: float = weight(-10.0)
    red_light_reward: float = weight(-10.0)
    stop_sign_reward: float = weight(-5.0)
    wrong_lane_reward: float = weight(-0.2)  # [s] outside any lane that runs the car's way
    speeding_reward: float = weight(-0.1)  # [m] driven beyond what the speed limit allows
    idle_reward: float = weight(-0.5)  # [s] at a standstill with no light, sign or road user to wait for
    high_speed_reward: float = weight(0.0)
    right_lane_reward: float = weight(0.0)
    lane_change_reward: float = weight(0.0)


class DrivingParameters(Parameters):
    weights: DrivingTerms
    normalize_reward: Flag = flag(False)
    chain_goals: Flag = flag(False)
    offroad_terminal: Flag = flag(True)
    navigation_failure_terminal: Flag = flag(True)
    red_light_terminal: Flag = flag(False)
    stop_sign_terminal: Flag = flag(False)
    reward_speed_range: Span = interval([0, 14])
    initial_speed: float = real(_START_SPEED, 0, 100, optional=True)
    rolling_start: Flag = flag(False)
    start_offset: float = real(0.0, 0, 2)
    short_trip_chance: float = real(0.0, 0, 1)
    city: CityConfig


class DrivingTask(Task):
    parameters_type, terms_type = DrivingParameters, DrivingTerms
    parameters: Records[DrivingParameters] = records(DrivingParameters)
    terms: RecordRows[DrivingTerms] = record_rows(DrivingTerms)
    infos = BLAME | same_names(
        "speed distance_to_goal route_completion crashed off_road navigation_failure "
        "red_light stop_sign is_success hazard hazards_ahead"
    )
    city = nested(CityScratch)

    @classmethod
    def own_scratch(cls, cars: int) -> dict[str, Any]:
        return {"city": new_city_scratch(cars)}

    @helper
    def start(self, index: int, number: int, is_placed: bool) -> None:
        """An agent starts as its track does. With none, or with that place taken, it draws a start."""
        world, parameters = self.batch.worlds[index], self.parameters[index]
        speed = parameters.initial_speed
        scene, cars = scene_of(self.batch, world), self.batch.cars[index, : world.count]
        car, least = cars[number], 0.0
        if is_placed:
            draw_agent_goal(scene, world, car)
        elif takes_over(scene, world, cars, number, self.batch.agents[index, number]):
            car.speed = car.speed if math.isnan(speed) else min(speed, scene.speeds[car.place.segment])
            return
        else:
            start, least = free_start(scene, world, cars, car, parameters.short_trip_chance)
            stand_on(scene, car, start)
            jitter(scene, world, car, parameters.start_offset)
        if math.isnan(speed):
            speed = rolling_speed(scene, cars, number) if parameters.rolling_start else _START_SPEED
        speed = max(speed, least)
        car.speed = min(speed, scene.speeds[car.place.segment])

    @helper
    def add_road_users(self, index: int) -> None:
        world = self.batch.worlds[index]
        scene, count = scene_of(self.batch, world), world.config.vehicles_count
        if len(scene.log.tracks) == 0 or count > 0:
            wanted = min(USUAL_TRAFFIC, len(scene.spawns) // 5) if math.isnan(count) else int(count)
            add_traffic(scene, world, self.batch.cars[index], wanted)

    @helper
    def surround(self, index: int) -> None:
        batch, world, parameters = self.batch, self.batch.worlds[index], self.parameters[index]
        scene, config, first_id = scene_of(batch, world), parameters.city, world.next_id
        if not scene.streets.is_furnished:
            return
        if world.first_local == NO_SLOT:
            open_streets(batch, config, index)
        agents, occupancy = batch.agents[index, : world.agents], self.scratch.occupancy
        for number in range(len(agents)):
            self.city.spacings[number].wanted = 0.0
            if agents[number].surroundings.radius == 0.0:
                _prepare_trip(self, index, number)
        fill_occupancy(scene, occupancy, batch.cars[index, : world.count], agents, True)
        for number in range(len(agents)):
            if agents[number].surroundings.radius == 0.0:
                fill_circle(batch, occupancy, self.city, config, index, number)
        cars = batch.cars[index, : world.count]
        settle_speeds(scene, occupancy, cars, self.city.spacings, first_id)
        sort_cars(cars, batch.order[index], max(len(cars) // 3, 1))
        for number in range(len(agents)):
            if cars[number].controlled and not agents[number].has_acted:
                keep_speed(batch.controls, cars[number], agents[number])
                report(batch, index, number)

    @inline
    def tick(self, index: int) -> None:
        batch, world, parameters = self.batch, self.batch.worlds[index], self.parameters[index]
        is_city, decides = world.first_local != NO_SLOT, world.ticks % world.decide_every == 0
        if is_city:
            move_pedestrians(world, batch.cars[index])
        move_everyone(batch, self.scratch.occupancy, index)
        if is_city and decides:
            keep_up(batch, self.scratch.occupancy, self.city, parameters.city, index, parameters.chain_goals)

    @inline
    def after_tick(self, index: int, number: int) -> None:
        batch, world = self.batch, self.batch.worlds[index]
        car, agent = batch.cars[index, number], batch.agents[index, number]
        scene, outcome = scene_of(batch, world), batch.outcomes[index, number]
        parameters, terms, before = self.parameters[index], self.terms[index, number], agent.progress.segment
        track(scene, car, agent)
        outcome.navigation_failure |= agent.progress.failed
        _judge_pace(scene, world, car, agent, terms)
        _judge_lane(scene, world, car, agent, before, terms, outcome)
        if car.speed < STANDING:
            agent.last_halt = max(agent.last_halt, car.driver.odometer)  # It may roll back from the line.
        outcome.terminated = bool(
            (car.crashed and world.config.collision_terminal)
            or (outcome.off_road and parameters.offroad_terminal)
            or (outcome.navigation_failure and parameters.navigation_failure_terminal)
            or (outcome.red_light and parameters.red_light_terminal)
            or (outcome.stop_sign and parameters.stop_sign_terminal)
        )
        if agent.progress.arrived and not outcome.terminated:
            terms.arrived_reward += agent.completion < 1.0
            outcome.is_success, outcome.terminated, agent.completion = True, not parameters.chain_goals, 1.0
            if parameters.chain_goals:
                draw_agent_goal(scene, world, car)
                start_route(scene, car, agent)

    @helper
    def after_action(self, index: int, number: int) -> None:
        car, outcome = self.batch.cars[index, number], self.batch.outcomes[index, number]
        scene = scene_of(self.batch, self.batch.worlds[index])
        terms, speeds = self.terms[index, number], self.parameters[index].reward_speed_range
        terms.collision_reward, terms.off_road_reward = car.crashed, outcome.off_road
        terms.navigation_failure_reward, terms.red_light_reward = (
            outcome.navigation_failure,
            outcome.red_light,
        )
        terms.stop_sign_reward = outcome.stop_sign
        terms.high_speed_reward = clamp((car.speed - speeds.low) / (speeds.high - speeds.low), 0.0, 1.0)
        terms.right_lane_reward = scene.lanes[car.place.lane].rightness

    @inline
    def conclude(self, index: int) -> None:
        """A normalised reward is the share earned of what a step at full speed can earn.

        Standing must earn nothing, or a car would rather collect that than arrive.
        """
        batch, parameters = self.batch, self.parameters[index]
        if not parameters.normalize_reward:
            return
        world, weights = batch.worlds[index], parameters.weights
        bonus = max(weights.high_speed_reward, 0.0) + max(weights.right_lane_reward, 0.0)
        for number in range(world.agents):
            car, outcome = batch.cars[index, number], batch.outcomes[index, number]
            if car.controlled:
                limit = scene_of(batch, world).graph.segments[car.place.segment].speed_limit
                metres = max(parameters.reward_speed_range.high, limit) * world.dt * world.substeps
                best = max(weights.progress_reward, 0.0) * metres + bonus
                best = best if best > 0.0 else max(weights.arrived_reward, 1e-9)
                outcome.reward = clamp(outcome.reward / best, 0.0, 1.0)

    @helper
    def reference_action(self, index: int, number: int) -> tuple[float, float]:
        return driving_action(self.batch, self.scratch, index, number)


@inline
def _prepare_trip(task: DrivingTask, index: int, number: int) -> None:
    """A drawn trip is drawn again until it has a place for each of the user's hazards."""
    batch, parameters = task.batch, task.parameters[index]
    car, agent = batch.cars[index, number], batch.agents[index, number]
    is_drawn = not (agent.was_placed or car.keeps_goal) and math.isnan(agent.log_delay)
    for tries_left in range(_HAZARD_TRIES if is_drawn else 0, -1, -1):
        if plan_trip(batch, parameters.city, index, number, parameters.chain_goals) or tries_left == 0:
            break
        start_agent(task, index, number, False)
    if parameters.rolling_start and math.isnan(parameters.initial_speed) and math.isnan(agent.log_delay):
        # It stands while the others are placed, so that they may be near.
        task.city.spacings[number].wanted, car.speed = min(car.speed, batch.worlds[index].queue_speed), 0.0


@inline
def _judge_pace(scene: CompiledScene, world: World, car: Car, agent: Agent, terms: DrivingTerms) -> None:
    allowed, remaining = (
        scene.graph.segments[car.place.segment].speed_limit * world.dt,
        agent.progress.remaining,
    )
    if remaining < agent.best:
        terms.progress_reward += min(agent.best - remaining, allowed) * agent.in_lane
        agent.best = remaining
        update_completion(agent)
    terms.speeding_reward += max(abs(car.speed) * world.dt - allowed, 0.0)
    if car.speed < WALKING_SPEED:  # If standing were free, learners would stop for good before junctions.
        expected = 0.0 if _may_stand(scene, world, car, agent) else 1.0
        terms.idle_reward += max(expected - car.speed / WALKING_SPEED, 0.0) * world.dt
    else:
        agent.time_at_sign = 0.0


@inline
def _may_stand(scene: CompiledScene, world: World, car: Car, agent: Agent) -> bool:
    """A sign never turns green, so it excuses a slow car only at its line, and briefly."""
    if car.claim.waits_for >= 0:  # It queues, gives way, or lets someone cross.
        return True
    if next_light(scene, car, signal_time(world), _QUEUE_LENGTH)[0] in (YELLOW, RED):
        return True
    if not scene.asks_for_halts:
        return False
    sign, lane, ahead = next_sign(scene, car, signal_time(world), _QUEUE_LENGTH)
    if sign != STOP_SIGN or not is_at_line(scene, car, lane, ahead):
        return False
    agent.time_at_sign += world.dt
    return agent.time_at_sign - world.dt / 2 < _TIME_TO_HALT


@inline
def _judge_lane(
    scene: CompiledScene,
    world: World,
    car: Car,
    agent: Agent,
    previous: int,
    terms: DrivingTerms,
    outcome: Outcome,
) -> None:
    """`previous` is the segment that the car was on before this physics step."""
    graph, place = scene.graph, car.place
    segment = graph.segments[place.segment]
    if not agent.in_lane:
        terms.wrong_lane_reward += world.dt
        beyond = max(abs(place.offset) - segment.half_width, -place.along, place.along - segment.length)
        outcome.off_road |= beyond > _FAR_OFF
    if segment.lane == graph.segments[previous].lane and not agent.in_fork:
        return
    unchanged = judge_entries(scene, world, car, agent, previous, outcome)
    if unchanged != segment.lane:
        terms.lane_change_reward += _is_beside(graph, previous, segment.lane) or _is_beside(
            graph, place.segment, unchanged
        )


@inline
def _is_beside(graph: Graph, index: int, lane: int) -> bool:
    left, right = graph.segments[index].left, graph.segments[index].right
    return (left >= 0 and graph.segments[left].lane == lane) or (
        right >= 0 and graph.segments[right].lane == lane
    )
