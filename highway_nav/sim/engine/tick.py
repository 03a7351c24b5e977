"""One physics step on any map: everyone moves, then collisions are found."""

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.sim.batch import Batch, scene_of
from highway_nav.sim.scenes.logs import replay, step_at
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.signals import signal_time
from highway_nav.sim.state import ABSENT, REPLAYED, STANDING, TRAFFIC, Car, World
from highway_nav.sim.traffic.drivers import drive_traffic, settle_claims
from highway_nav.sim.traffic.habits import vary_driver
from highway_nav.sim.traffic.occupancy import Occupancy
from highway_nav.sim.vehicles.collisions import collide_cars, stopped_by_curb
from highway_nav.sim.vehicles.controls import META, follow_target
from highway_nav.sim.vehicles.dynamics import move_bicycle
from highway_nav.sim.vehicles.placing import leave_log


@inline
def move_everyone(batch: Batch, occupancy: Occupancy, index: int) -> None:
    controls, world = batch.controls, batch.worlds[index]
    scene, cars = scene_of(batch, world), batch.cars[index, : world.count]
    agents = batch.agents[index, : world.agents]
    # Meta-actions steer round what stands in the lane as a driver plans to, which takes the whole occupancy.
    if world.traffic > 0 or (controls.kind == META and len(cars) > len(agents)):
        drive_traffic(scene, occupancy, world, cars, agents)
    else:
        settle_claims(scene, occupancy, world, cars, agents)
    world.ticks += 1
    for number in range(len(agents)):
        car, outcome = cars[number], batch.outcomes[index, number]
        if car.controlled:
            if controls.kind == META:
                follow_target(scene, controls, car, agents[number], world.dt)
            heading, hx, hy = car.heading, car.hx, car.hy
            move_bicycle(controls, car, car.crashed and world.config.collision_terminal != 0, world.dt)
            if stopped_by_curb(scene, car, heading, hx, hy) and not outcome.terminated:
                outcome.off_road = True
    if len(scene.log.tracks) > 0:
        _replay_log(scene, world, cars[len(agents) :])
    if len(cars) > 1:
        collide_cars(cars, batch.order[index], occupancy.outlines, True)


@inline
def _replay_log(scene: CompiledScene, world: World, cars: Records[Car]) -> None:
    log, time, dt = scene.log, signal_time(world), world.dt
    for car in cars:
        if car.track >= 0 and car.role in (REPLAYED, ABSENT) and not log.tracks[car.track].still:
            replay(log, car, time)
            car.driver.waiting_time = car.driver.waiting_time + dt if abs(car.speed) < STANDING else 0.0
            if world.config.reactive:
                become_reactive(scene, world, car)


@helper
def become_reactive(scene: CompiledScene, world: World, car: Car) -> None:
    """A logged car drives on as traffic, from the first step at which an agent could take it over."""
    if scene.log.open[car.track, step_at(scene.log, signal_time(world))]:
        leave_log(scene, car, TRAFFIC)
        vary_driver(world, car)
        world.traffic += 1
