"""The parking task: from one spot at the curb to another."""

import math

import numpy as np

from highway_nav.compiler.bundle import record_rows, records
from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Record, RecordRows, Records
from highway_nav.geometry.segments import norm
from highway_nav.sim.batch import scene_of
from highway_nav.sim.engine.task import Task, same_names
from highway_nav.sim.keys import Parameters, real, reals, weight
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.scenes.spots import SPOT_LENGTH
from highway_nav.sim.state import Car, World
from highway_nav.sim.tasks.parking_expert import parking_action
from highway_nav.sim.vehicles.aim import aim, goal_pose
from highway_nav.sim.vehicles.goals import draw_agent_goal, draw_trip
from highway_nav.sim.vehicles.routing import track, update_completion

_TRIES = 200


class ParkingTerms(Parameters):
    """Each reward term, and its default weight."""

    curb_collision_reward: float = weight(-10)
    car_collision_reward: float = weight(-20)
    parking_reward: float = weight(10)
    route_following_reward_scalar: float = weight(0.1)  # [m/s] towards the waypoint
    # 1, or after a crash every step that was left, so that crashing is no way to save them
    timestep_reward: float = weight(-0.01)


class ScoreWeights(Record):
    distance: float
    speed: float
    alignment: float


class ParkingParameters(Parameters):
    weights: ParkingTerms
    max_timesteps: float = real(1000, 1, 1e12)
    parking_score_threshold: float = real(0.7, 0)
    parking_score_weights: ScoreWeights = reals([0.5, 1, 3], 0)


class ParkingTask(Task):
    parameters_type, terms_type = ParkingParameters, ParkingTerms
    parameters: Records[ParkingParameters] = records(ParkingParameters)
    terms: RecordRows[ParkingTerms] = record_rows(ParkingTerms)
    infos = same_names("speed distance_to_goal route_completion crashed off_road is_success") | {
        "parked": "is_success"
    }

    @helper
    def start(self, index: int, number: int, is_placed: bool) -> None:
        world, car = self.batch.worlds[index], self.batch.cars[index, number]
        scene = scene_of(self.batch, world)
        world.duration = self.parameters[index].max_timesteps / world.config.policy_frequency
        if is_placed:
            draw_agent_goal(scene, world, car)
            return
        spot = car.place.segment = _free_spot(
            scene, world, self.batch.cars[index, : self.batch.agents.shape[1]], car
        )
        car.x, car.y, car.z = scene.spots[spot, 0], scene.spots[spot, 1], 0.0
        car.hx, car.hy = scene.spots[spot, 2], scene.spots[spot, 3]
        car.last_x, car.last_y, car.heading = car.x, car.y, math.atan2(car.hy, car.hx)

    @inline
    def after_tick(self, index: int, number: int) -> None:
        car, outcome = self.batch.cars[index, number], self.batch.outcomes[index, number]
        if car.crashed or outcome.off_road:
            car.crashed = outcome.terminated = True

    @helper
    def after_action(self, index: int, number: int) -> None:
        batch, world = self.batch, self.batch.worlds[index]
        car, agent = batch.cars[index, number], batch.agents[index, number]
        scene, outcome = scene_of(batch, world), batch.outcomes[index, number]
        parameters, terms = self.parameters[index], self.terms[index, number]
        track(scene, car, agent)
        update_completion(agent)
        if car.crashed:
            terms.curb_collision_reward, terms.car_collision_reward = outcome.off_road, not outcome.off_road
            if parameters.weights.timestep_reward < 0.0:
                left = np.rint((world.duration / world.dt - world.ticks) / world.substeps)
                terms.timestep_reward = max(left + 1, 0.0)
        elif _is_parked(scene, parameters, car):
            terms.parking_reward, outcome.is_success, outcome.terminated = 1.0, True, True
        else:
            dx, dy = aim(scene, car, agent, self.scratch.points)
            towards = car.speed * (dx * car.hx + dy * car.hy) / max(norm(dx, dy), 1e-9)
            terms.route_following_reward_scalar, terms.timestep_reward = towards, 1.0

    @helper
    def reference_action(self, index: int, number: int) -> tuple[float, float]:
        return parking_action(self.batch, self.scratch, index, number)


@inline
def _is_parked(scene: CompiledScene, parameters: ParkingParameters, car: Car) -> bool:
    """Either way round will do."""
    (x, y, hx, hy), weights = goal_pose(scene, car), parameters.parking_score_weights
    score = (
        weights.distance * norm(x - car.x, y - car.y)
        + weights.speed * abs(car.speed)
        + weights.alignment * max(1.0 - abs(hx * car.hx + hy * car.hy), 0.0)
    )
    return math.sqrt(score) < parameters.parking_score_threshold


@inline
def _free_spot(scene: CompiledScene, world: World, cars: Records[Car], car: Car) -> int:
    """Draw a trip from a spot that is free. While there are enough goals, the car gets one of its own."""
    start = 0
    for attempt in range(_TRIES):
        start = draw_trip(scene, world, car, world.config.goal_distance.low, world.config.goal_distance.high)
        goal_x, goal_y = goal_pose(scene, car)[:2]
        taken = False
        for other in cars:
            if other.controlled:
                taken |= norm(other.x - scene.spots[start, 0], other.y - scene.spots[start, 1]) < SPOT_LENGTH
                if other.goal >= 0 and attempt < _TRIES // 2:
                    x, y = goal_pose(scene, other)[:2]
                    taken |= norm(x - goal_x, y - goal_y) < SPOT_LENGTH
        if not taken:
            break
    return start
