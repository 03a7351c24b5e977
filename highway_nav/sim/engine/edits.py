"""The kernels behind changes that Python makes to a running world."""

import math

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import hot
from highway_nav.sim.batch import Batch, scene_of
from highway_nav.sim.engine.task import Task, report
from highway_nav.sim.state import EXTERNAL, TRAFFIC, drop_claim, give_id, remove
from highway_nav.sim.traffic.habits import vary_driver
from highway_nav.sim.vehicles.collisions import sort_cars
from highway_nav.sim.vehicles.placing import find_lane, new_car
from highway_nav.sim.vehicles.routing import resume_route, start_route


@hot
def relocate(batch: Batch, index: int, number: int, jumped: bool) -> None:
    """After Python wrote a car's pose. One that `jumped` touched nothing, and finds its lane anew."""
    world, car = batch.worlds[index], batch.cars[index, number]
    scene = scene_of(batch, world)
    car.hx, car.hy = math.cos(car.heading), math.sin(car.heading)
    if jumped:
        car.last_x, car.last_y = car.x, car.y
    if car.role > TRAFFIC:
        car.role, car.track = EXTERNAL, -1
    find_lane(scene, car, math.nan if jumped else car.z)
    car.z = scene.graph.segments[car.place.segment].z
    car.place.previous_lane = car.place.vacated = -1
    drop_claim(car)
    if car.controlled:
        agent = batch.agents[index, number]
        before = agent.progress.segment
        resume_route(scene, car, agent)
        if scene.graph.segments[before].lane != car.place.lane or not agent.has_acted:
            agent.in_fork = False
        if agent.progress.segment != before:
            agent.target = agent.progress.segment
        report(batch, index, number)
    sort_cars(batch.cars[index, : world.count], batch.order[index], 1)


@hot
def head_for_goal(batch: Batch, index: int, number: int, is_new: bool) -> None:
    """After Python gave a car a goal. The one that it had already does not start its trip anew."""
    car = batch.cars[index, number]
    car.keeps_goal = True
    if is_new:
        car.claim.held = -math.inf
    if car.controlled and is_new:
        start_route(scene_of(batch, batch.worlds[index]), car, batch.agents[index, number])
        report(batch, index, number)


@hot
def take_off_road(batch: Batch, index: int, number: int) -> None:
    """For the rest of the episode."""
    car = batch.cars[index, number]
    remove(car)
    car.goal = car.track = -1
    sort_cars(batch.cars[index, : batch.worlds[index].count], batch.order[index], 1)


@hot
def replace_guests(batch: Batch, index: int, first: int, kinds: NDArray[np.int64]) -> None:
    """From slot `first` on, the world holds these bodies that Python moves, and no others."""
    world, cars = batch.worlds[index], batch.cars[index]
    for car in cars[first : world.count]:
        remove(car)
    for car in cars[world.count : first]:
        car.goal = car.track = -1
    world.count = first + len(kinds)
    for number in range(world.count):
        batch.order[index, number] = number
        if number >= first:
            new_car(cars[number], EXTERNAL)
            give_id(world, cars[number])
            cars[number].kind = kinds[number - first]
    sort_cars(cars[: world.count], batch.order[index], max(world.count // 3, 1))


@hot
def vary_drivers(batch: Batch, index: int) -> None:
    world = batch.worlds[index]
    for car in batch.cars[index, : world.count]:
        if car.role == TRAFFIC:
            vary_driver(world, car)


@hot
def give_order(task: Task, index: int, number: int, order: float) -> None:
    """Apply a meta-action at once."""
    task.obey(index, number, order, 0.0)
