"""Keeps the streets around the agents full, as they move."""

import math

import numpy as np

from highway_nav.compiler.bundle import Bundle, array, records
from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records, zeros
from highway_nav.geometry.segments import norm
from highway_nav.navigation.lateral import centre
from highway_nav.sim.batch import Batch, row_of, scene_of
from highway_nav.sim.chance import between, uniform
from highway_nav.sim.city.circles import BAND, dismiss, draw_sites, is_out_of_sight, radius_for
from highway_nav.sim.city.config import CityConfig
from highway_nav.sim.city.hazards.sites import PLANNED, UNUSED, plan_hazards
from highway_nav.sim.city.hazards.staging import release, stage_hazard
from highway_nav.sim.city.hazards.triggers import count_ahead, play_hazard
from highway_nav.sim.city.local_traffic import CYCLISTS_PER_CAR, Spacing, add_driver
from highway_nav.sim.city.parked import park
from highway_nav.sim.city.pedestrians import add_pedestrian, steer_pedestrians
from highway_nav.sim.city.routes import time_for_route
from highway_nav.sim.scenes.capacity import DRAWN_HAZARDS, DRIVER_SLOTS, PARKED_SLOTS, WALKER_SLOTS
from highway_nav.sim.scenes.scene import table_of
from highway_nav.sim.state import ABSENT, MOST_HAZARDS, PARKED, TRAFFIC, WALKING, Car, World, give_id, remove
from highway_nav.sim.traffic.occupancy import Occupancy
from highway_nav.sim.vehicles.collisions import sort_cars

# The chance that a site has a road user, at a density of 1.
_DRIVER_CHANCE, _WALKER_CHANCE, _PARKED_CHANCE = 0.195, 0.185, 0.85
_QUEUE_SPEEDS = 3.0, 6.0  # [m/s]
_QUEUE_SLOTS = 0.8  # of `DRIVER_SLOTS`
_STRIDE, _INTERVAL = 8.0, 1.0  # An agent's circle is kept up after so many metres, or seconds.
_MOST_SITES = 4096


class CityScratch(Bundle):
    sites = array(np.int32)
    spacings = records(Spacing)  # by slot


def new_city_scratch(cars: int) -> CityScratch:
    return CityScratch(sites=np.zeros(_MOST_SITES, np.int32), spacings=zeros(Spacing, cars))


@inline
def _most_around(world: World, config: CityConfig) -> tuple[int, int, int]:
    """Parked cars, pedestrians and drivers, all of a world's agents together."""
    scale, busy = world.agents * config.density, world.crowding / 2
    driving = max(config.traffic_density, config.cyclist_density)
    driving *= max(busy, _QUEUE_SLOTS) if world.queue_speed < math.inf else busy
    return (
        math.ceil(PARKED_SLOTS * scale * config.parked_density),
        math.ceil(WALKER_SLOTS * scale * config.pedestrian_density * busy),
        math.ceil(DRIVER_SLOTS * scale * driving),
    )


@helper
def open_streets(batch: Batch, config: CityConfig, index: int) -> None:
    """Draw how busy the episode is, and set slots aside to match. They must stay within `local_slots`."""
    world, dice = batch.worlds[index], batch.worlds[index].dice
    world.crowding = between(dice, 1.0 - config.density_spread, 1.0 + config.density_spread)
    has_queue = uniform(dice) < config.queue_chance * min(config.density * config.traffic_density, 1.0)
    world.queue_speed = between(dice, _QUEUE_SPEEDS[0], _QUEUE_SPEEDS[1]) if has_queue else math.inf
    actors = DRAWN_HAZARDS if config.hazard_rate * config.density > 0.0 else 0
    actors += MOST_HAZARDS if config.hazards[0] >= 0.0 else 0
    parked, walkers, drivers = _most_around(world, config)
    slots = parked + walkers + drivers + world.agents * actors
    world.first_local, world.end_local, world.traffic = (
        world.count,
        world.count + slots,
        world.traffic + slots,
    )
    for number in range(world.agents):
        for hazard in batch.hazards[row_of(batch, index, number)]:
            hazard.stage = UNUSED


@helper
def plan_trip(batch: Batch, config: CityConfig, index: int, number: int, chains: bool) -> bool:
    """The hazards and the time limit for an agent's new goal. Did all of the user's hazards find a place?

    The limit is a whole world's. With several agents, or if one `chains` goals, only first trips raise it.
    """
    world, car, agent = batch.worlds[index], batch.cars[index, number], batch.agents[index, number]
    scene, hazards = scene_of(batch, world), batch.hazards[row_of(batch, index, number)]
    for hazard in hazards:
        release(batch.cars[index], hazard)
    nearest = agent.surroundings.radius + BAND if agent.surroundings.radius > 0.0 else 0.0
    all_fit = plan_hazards(scene, world, config, car, agent, hazards, nearest)
    ahead = batch.outcomes[index, number].hazards_ahead = count_ahead(hazards)
    agent.surroundings.goal, is_alone = table_of(scene, car).goal, world.agents == 1 and not chains
    is_open = math.isnan(world.config.duration) and math.isnan(agent.log_delay)
    if is_open and not math.isnan(config.route_time_factor) and (is_alone or world.ticks == 0):
        limit = world.ticks * world.dt + time_for_route(scene, world, car, config.route_time_factor, ahead)
        world.duration = limit if is_alone else max(world.duration, limit)
    return all_fit


@helper
def keep_up(
    batch: Batch, occupancy: Occupancy, scratch: CityScratch, config: CityConfig, index: int, chains: bool
) -> None:
    """After a physics step in which the traffic decided, while its occupancy still holds."""
    world, agents = batch.worlds[index], batch.agents[index, : batch.worlds[index].agents]
    scene, cars, has_changed = scene_of(batch, world), batch.cars[index, : world.count], False
    for number in range(len(agents)):
        hazards, outcome = batch.hazards[row_of(batch, index, number)], batch.outcomes[index, number]
        if cars[number].controlled and not outcome.terminated:
            if agents[number].surroundings.goal != table_of(scene, cars[number]).goal:
                plan_trip(batch, config, index, number, chains)
            for hazard in hazards:
                if hazard.stage != UNUSED:
                    play_hazard(scene, occupancy, world, cars, number, agents[number], hazard, outcome)
            outcome.hazards_ahead = count_ahead(hazards)
    steer_pedestrians(scene, occupancy, world, config, cars, batch.order[index])
    for number in range(len(agents)):
        car, last = cars[number], agents[number].surroundings
        is_due = (
            norm(car.x - last.x, car.y - last.y) > _STRIDE or (world.ticks - last.tick) * world.dt > _INTERVAL
        )
        if car.controlled and is_due:
            if not has_changed:
                dismiss(world, cars, len(agents))
            fill_circle(batch, occupancy, scratch, config, index, number)
            has_changed = True
    if has_changed:
        sort_cars(batch.cars[index, : world.count], batch.order[index], 1)


@helper
def fill_circle(
    batch: Batch, occupancy: Occupancy, scratch: CityScratch, config: CityConfig, index: int, number: int
) -> None:
    """All of it for an agent that has just started, or else its band."""
    world, agents = batch.worlds[index], batch.agents[index, : batch.worlds[index].agents]
    scene, cars, agent = scene_of(batch, world), batch.cars[index], agents[number]
    car, streets, slot = cars[number], scene.streets, _free_slot(world, cars, world.first_local)
    for hazard in batch.hazards[row_of(batch, index, number)]:
        if hazard.stage == PLANNED and slot < world.end_local:
            stage_hazard(scene, occupancy, world, cars, agents, number, hazard, slot)
            slot = _admit(batch, index, slot)
    parked, walkers, drivers = _most_around(world, config)
    for other in cars[world.first_local : world.count]:
        parked, walkers, drivers = (
            parked - (other.role == PARKED),
            walkers - (other.role == WALKING),
            drivers - (other.role == TRAFFIC),
        )
    for role, room in ((PARKED, parked), (WALKING, walkers), (TRAFFIC, drivers)):
        if role == PARKED:
            grid, chance = streets.parking_sites, _PARKED_CHANCE * config.parked_density
        elif role == WALKING:
            grid, chance = streets.walker_sites, _WALKER_CHANCE * config.pedestrian_density * world.crowding
        else:
            grid, chance = (
                streets.driver_sites,
                config.traffic_density + CYCLISTS_PER_CAR * config.cyclist_density,
            )
            chance *= _DRIVER_CHANCE * world.crowding
        chance *= config.density
        count = draw_sites(grid, world, car, agent, chance, role == TRAFFIC, scratch.sites) if room > 0 else 0
        # Sites of one draw differ, so a parked car need only keep clear of those who were there before it.
        last_id, earlier = world.next_id + room, cars[: world.count]
        first_walker = slot if world.ticks == 0 and number == 0 else 0
        for site in scratch.sites[:count]:
            if slot == world.end_local or world.next_id == last_id:
                break
            if role == PARKED:
                park(scene, occupancy, world, config, cars, slot, site, earlier)
            elif role == WALKING:
                add_pedestrian(scene, world, cars, slot, site, first_walker)
            elif is_out_of_sight(world, cars, agents, *centre(scene.graph.segments[site])):
                add_driver(scene, occupancy, world, config, cars, slot, site, car, agent)
            if role != TRAFFIC and not is_out_of_sight(world, cars, agents, cars[slot].x, cars[slot].y):
                remove(cars[slot])
            slot = _admit(batch, index, slot)
    last = agent.surroundings
    last.x, last.y, last.radius, last.tick = car.x, car.y, radius_for(world, car), world.ticks


@inline
def _free_slot(world: World, cars: Records[Car], first: int) -> int:
    """The lowest, which keeps the slots in use close together; or `end_local`."""
    while first < min(world.count, world.end_local) and cars[first].role != ABSENT:
        first += 1
    return first


@helper
def _admit(batch: Batch, index: int, slot: int) -> int:
    """Whoever has come into the slot gets an id. Returns the next free slot."""
    world, car = batch.worlds[index], batch.cars[index, slot]
    if car.role == ABSENT:
        return slot
    give_id(world, car)
    if slot == world.count:
        batch.order[index, slot], car.rank, world.count = slot, slot, slot + 1
    return _free_slot(world, batch.cars[index], slot)
