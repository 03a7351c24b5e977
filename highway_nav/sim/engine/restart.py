"""New episodes: a scene, a config, starts and traffic."""

import math

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, hot, inline
from highway_nav.compiler.records import RecordRows
from highway_nav.sim.batch import Batch, scene_of
from highway_nav.sim.chance import below, between, uniform
from highway_nav.sim.engine.step import all_set
from highway_nav.sim.engine.takeover import ANY_TRACK, NO_TRACK, choose_tracks, is_taken
from highway_nav.sim.engine.task import Task, clear_outcome, report
from highway_nav.sim.engine.tick import become_reactive
from highway_nav.sim.scenes.logs import Log, start_track
from highway_nav.sim.scenes.places import Start
from highway_nav.sim.scenes.pool import NOT_LOADED
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.specs import CONTINUED, WHOLE
from highway_nav.sim.state import (
    CONTROLLED,
    NO_SLOT,
    TRAFFIC,
    Car,
    World,
    WorldConfig,
    give_id,
    remove,
    set_role,
)
from highway_nav.sim.vehicles.collisions import sort_cars
from highway_nav.sim.vehicles.controls import keep_speed
from highway_nav.sim.vehicles.placing import new_car
from highway_nav.sim.vehicles.routing import start_route

DEFAULT_DURATION = 180.0
"""[s] where there is no log."""
FIRST_ENDLESS_SCENE = 1 << 32
"""Endless scenes are numbered from here, beyond any pool."""

_CONFIG_NUMBERS = WorldConfig.dtype.itemsize // 8
_NEVER = -2  # as a physics step


@hot
def restart(task: Task, renewing: NDArray[np.bool_], starts: RecordRows[Start], first: int, end: int) -> int:
    """Start an episode for each agent in `renewing`, and clear it there. `starts` may be empty.

    Where only some agents of a world start, they rejoin it as it runs. Returns how many worlds must wait for
    Python to load their scene.
    """
    batch, waiting = task.batch, 0
    for index in range(first, end):
        world, whole = batch.worlds[index], all_set(renewing[index])
        if whole and not choose_scene(batch, index):
            waiting += 1
            continue
        if whole:
            _begin_episode(batch, index, starts)
        for number in range(starts.shape[1]):  # First, so that drawn starts keep clear of them.
            if renewing[index, number] and starts[index, number].segment >= 0:
                _place(scene_of(batch, world), batch.cars[index, number], starts[index, number])
        for number in range(renewing.shape[1]):
            if renewing[index, number]:
                is_placed, agent = (
                    len(starts) > 0 and starts[index, number].segment >= 0,
                    batch.agents[index, number],
                )
                agent.log_delay = math.nan if is_placed or agent.track < 0 else world.ticks * world.dt
                start_agent(task, index, number, is_placed)
                renewing[index, number] = False
                if not whole:
                    give_id(world, batch.cars[index, number])
                    sort_cars(batch.cars[index, : world.count], batch.order[index], 1)
        if whole:
            task.add_road_users(index)
            index_cars(batch, index)
    return waiting


@hot
def surround(task: Task, first: int, end: int) -> None:
    """After `restart`, once the new trips have their goals. Only furnished scenes need it."""
    for index in range(first, end):
        world = task.batch.worlds[index]
        if not world.scene_chosen:
            for agent in task.batch.agents[index, : world.agents]:
                if agent.surroundings.radius == 0.0:
                    task.surround(index)
                    break


@hot
def choose_scenes(batch: Batch, renewing: NDArray[np.bool_]) -> int:
    """The first stage of `restart` alone, for a caller that must know the scenes to give starts on them."""
    waiting = 0
    for index in range(len(batch.worlds)):
        waiting += all_set(renewing[index]) and not choose_scene(batch, index)
    return waiting


@helper
def choose_scene(batch: Batch, index: int) -> bool:
    """Draw the world's next scene, unless that is done. Is it loaded?"""
    world, draws = batch.worlds[index], batch.pool.draws[batch.pool.draws_of_world[index]]
    if not world.scene_chosen:
        if draws.stay > 1:
            place = int(world.dice.cut * len(draws.maps)) + world.dice.dealt // draws.stay
            world.scene = draws.maps[place % len(draws.maps)]
            world.dice.dealt += 1
        elif len(draws.maps) > 0:
            world.scene = draws.maps[below(world.dice, len(draws.maps))]
        elif len(draws.slots) > 0:
            world.scene = below(world.dice, len(draws.slots))
        else:
            world.scene = FIRST_ENDLESS_SCENE + below(world.dice, 1 << 52)
        world.slot = draws.slots[world.scene] if len(draws.slots) > 0 else NOT_LOADED
        world.scene_chosen = True
    return world.slot >= 0


@inline
def _draw_config(batch: Batch, index: int) -> None:
    """A key that is not randomised takes no random number."""
    dice, draws = batch.worlds[index].dice, batch.pool.draws[batch.pool.draws_of_world[index]]
    share = math.nan
    for column in range(len(draws.kinds)):
        value, other = draws.ends[0, column], draws.ends[1, column]
        if draws.kinds[column] != CONTINUED:
            share = math.nan
        if value < other or value > other:  # Not `!=`, which holds for NaN.
            share = uniform(dice) if math.isnan(share) else share
            if draws.kinds[column] == WHOLE:
                value = min(value, other) + math.floor(share * (abs(other - value) + 1))
            else:
                value += share * (other - value)
        if column < _CONFIG_NUMBERS:
            batch.world_numbers[index, column] = value
        else:
            batch.parameters[index, column - _CONFIG_NUMBERS] = value


@inline
def _set_clock(world: World, log: Log, first_step: int) -> None:
    """The clock is exact for any two frequencies: an action lasts a whole number of physics steps."""
    policy = world.config.policy_frequency
    # Over steps of more than a second, the limiter of highway-env's bicycle diverges.
    world.substeps = math.ceil(max(world.config.simulation_frequency, 1.0) / policy - 1e-9)
    world.dt = 1 / (policy * world.substeps)
    world.decide_every = max(int(world.config.traffic_reaction_time * policy * world.substeps + 1e-9), 1)
    world.ticks, world.out_of_time, world.duration = 0, False, world.config.duration
    world.clock = 1000.0 * uniform(world.dice) * (len(log.tracks) == 0) + first_step * log.dt
    if math.isnan(world.duration):
        rest = (log.valid.shape[1] - 1 - first_step) * log.dt
        world.duration = rest if len(log.drivers) > 0 else DEFAULT_DURATION


@inline
def _begin_episode(batch: Batch, index: int, starts: RecordRows[Start]) -> None:
    world, agents = batch.worlds[index], batch.agents[index]
    for number in range(len(agents)):
        agents[number].track = ANY_TRACK
        if len(starts) > 0 and starts[index, number].segment >= 0:
            agents[number].track = NO_TRACK
        elif len(starts) > 0 and starts[index, number].track >= 0:
            agents[number].track = starts[index, number].track
    world.agents = len(agents)
    clear_road(batch, index, choose_tracks(scene_of(batch, world).log, world.dice, agents), True)


@helper
def clear_road(batch: Batch, index: int, first_step: int, may_react: bool) -> None:
    """Draw a config, and empty the road but for the logged road users that no agent has taken over."""
    world, cars = batch.worlds[index], batch.cars[index]
    scene, log = scene_of(batch, world), scene_of(batch, world).log
    _draw_config(batch, index)
    _set_clock(world, log, first_step)
    world.config.reactive = world.config.reactive != 0 and may_react
    for car in cars[: world.count]:
        remove(car)
        car.id = -1
    world.count, world.traffic, world.scene_chosen = world.agents, 0, False
    world.first_local = world.end_local = NO_SLOT
    for track in range(len(log.tracks)):
        if log.tracks[track].goal < 0 or not is_taken(batch.agents[index, : world.agents], track):
            car = cars[world.count]
            world.count += 1
            new_car(car, TRAFFIC)
            start_track(log, car, track, world.clock)
            if world.config.reactive:
                become_reactive(scene, world, car)


@inline
def _place(scene: CompiledScene, car: Car, start: Start) -> None:
    new_car(car, CONTROLLED)
    car.x, car.y, car.z = start.x, start.y, scene.graph.segments[start.segment].z
    car.heading, car.hx, car.hy = start.heading, math.cos(start.heading), math.sin(start.heading)
    car.last_x, car.last_y, car.place.segment = car.x, car.y, start.segment


@helper
def start_agent(task: Task, index: int, number: int, is_placed: bool) -> None:
    batch = task.batch
    world, car, agent = batch.worlds[index], batch.cars[index, number], batch.agents[index, number]
    scene, controls = scene_of(batch, world), batch.controls
    if not is_placed:
        new_car(car, CONTROLLED)
        remove(car)
    task.start(index, number, is_placed)
    set_role(car, CONTROLLED)
    length, width = world.config.vehicle_length, world.config.vehicle_width
    if not math.isnan(length.low):
        car.length = between(world.dice, length.low, length.high)
    if not math.isnan(width.low):
        car.width = between(world.dice, width.low, width.high)
    start_route(scene, car, agent)
    car.place.previous_lane, agent.last_halt, agent.time_at_sign = -1, -math.inf, 0.0
    agent.target, agent.was_placed = agent.progress.segment, is_placed
    agent.first_lane, agent.has_acted, agent.in_fork = car.place.lane, False, False
    keep_speed(controls, car, agent)
    agent.touched_at, agent.surroundings.radius, batch.ended[index, number] = _NEVER, 0.0, False
    batch.outcomes[index, number].hazards_ahead = 0
    clear_outcome(batch, index, number)
    report(batch, index, number)


@helper
def index_cars(batch: Batch, index: int) -> None:
    world, cars = batch.worlds[index], batch.cars[index]
    for number in range(world.count):
        batch.order[index, number] = cars[number].id = number
    world.next_id = world.count
    sort_cars(cars[: world.count], batch.order[index], max(world.count // 3, 1))
