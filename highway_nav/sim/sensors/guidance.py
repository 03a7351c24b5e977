"""The parts that `Driving` and `RoadGraph` share: the car itself, its route, and the rules ahead on it."""

import numpy as np
from numpy.typing import NDArray

from highway_nav import checks
from highway_nav.compiler.bundle import Bundle, number
from highway_nav.compiler.jit import helper, inline
from highway_nav.geometry.boxes import in_frame
from highway_nav.geometry.segments import clamp, norm
from highway_nav.navigation.lateral import centre
from highway_nav.navigation.lookup import feasibility, fill_waypoints
from highway_nav.sim.scenes.scene import CompiledScene, table_of
from highway_nav.sim.scenes.signals import GREEN, NO_SIGN, OFF, STOP_SIGN, YIELD_SIGN, next_light
from highway_nav.sim.sensors.base import Values
from highway_nav.sim.sensors.road_rules import NO_CONFLICT, is_at_line, next_precedence, next_sign
from highway_nav.sim.state import Agent, Car

SPEED_UNIT = 20.0
"""[m/s]"""
BOUND = 2.0
"""Every value is clipped to this, or its negative."""
EGO_SIZE, GOAL_SIZE, SIGNAL_SIZE, SIGN_SIZE, RIGHT_OF_WAY_SIZE = 7, 4, 4, 4, 4

RULES_RANGE = 80.0
"""[m] in which signals, signs and junctions show."""


class Guidance(Bundle):
    waypoints = number(int)
    spacing = number(float)
    feasibility = number(bool)
    sparse_goal = number(bool)
    signs = number(bool)
    right_of_way = number(bool)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {
            "waypoints": (self.waypoints, 2),
            "feasibility": (3 * self.feasibility,),
            "goal": (GOAL_SIZE * self.sparse_goal,),
            "signal": (SIGNAL_SIZE,),
            "sign": (SIGN_SIZE * self.signs,),
            "right_of_way": (RIGHT_OF_WAY_SIZE * self.right_of_way,),
        }


def checked_guidance(
    waypoints: int, spacing: float, feasibility: bool, sparse_goal: bool, signs: bool, right_of_way: bool
) -> Guidance:
    routed = not checks.flag("sparse_goal", sparse_goal)
    return Guidance(
        waypoints=routed * checks.integer("waypoints", waypoints, 0, 1000),
        spacing=checks.real("spacing", spacing, 0.01, 1000),
        feasibility=routed and checks.flag("feasibility", feasibility),
        sparse_goal=not routed,
        signs=checks.flag("signs", signs),
        right_of_way=checks.flag("right_of_way", right_of_way),
    )


@inline
def write_guidance(
    guidance: Guidance,
    scene: CompiledScene,
    car: Car,
    agent: Agent,
    time: float,
    points: NDArray[np.float64],
    values: Values,
) -> None:
    """The last parts of an observation: waypoints, feasibility, goal, signal, sign and right of way."""
    _write_waypoints(scene, car, agent, guidance.spacing, points, values)
    at = 2 * guidance.waypoints
    if guidance.feasibility:
        _write_feasibility(scene, car, agent, values[at:])
        at += 3
    if guidance.sparse_goal:
        _write_goal(scene, car, values[at:])
        at += GOAL_SIZE
    _write_signal(scene, car, time, values[at:])
    at += SIGNAL_SIZE
    if guidance.signs:
        _write_sign(scene, car, agent, time, values[at:])
        at += SIGN_SIZE
    if guidance.right_of_way:
        _write_right_of_way(scene, car, time, values[at:])


@inline
def bounded(value: float) -> float:
    return clamp(value, -BOUND, BOUND)


@helper
def write_ego(scene: CompiledScene, car: Car, sparse_goal: bool, values: Values) -> None:
    """Speed, acceleration, steering, speed limit; then offset, and the lane's direction from the car."""
    segment = scene.graph.segments[car.place.segment]
    values[0], values[1] = bounded(car.speed * (1 / SPEED_UNIT)), bounded(car.acceleration * (1 / 5))
    values[2], values[3] = bounded(car.steering), bounded(segment.speed_limit * (1 / SPEED_UNIT))
    if sparse_goal and segment.connector:  # The matched connector would give the route away.
        values[4] = values[5] = values[6] = 0.0
    else:
        values[4] = bounded(car.place.offset / segment.half_width)
        values[5], values[6] = in_frame(car, np.float64(segment.ux), np.float64(segment.uy))


@helper
def _write_waypoints(
    scene: CompiledScene, car: Car, agent: Agent, spacing: float, points: NDArray[np.float64], values: Values
) -> None:
    """Each in units of its own distance along the route, so that near and far ones weigh alike."""
    if len(points) > 0:
        fill_waypoints(scene.graph, table_of(scene, car), agent.progress, spacing, points)
    for point in range(len(points)):
        ahead, right = in_frame(car, points[point, 0] - car.x, points[point, 1] - car.y)
        scale = 1.0 / ((point + 1) * spacing)
        values[2 * point], values[2 * point + 1] = bounded(ahead * scale), bounded(right * scale)


@helper
def _write_feasibility(scene: CompiledScene, car: Car, agent: Agent, values: Values) -> None:
    left, own, right = feasibility(scene.graph, table_of(scene, car), agent.progress)
    scale = 1.0 / scene.graph.horizon
    values[0], values[1], values[2] = left * scale, own * scale, right * scale


@helper
def _write_goal(scene: CompiledScene, car: Car, values: Values) -> None:
    """Its direction, and its distance as the crow flies in units of 50 m and of 500 m."""
    x, y = centre(scene.graph.segments[table_of(scene, car).goal])
    ahead, right = in_frame(car, x - car.x, y - car.y)
    distance = max(norm(ahead, right), 1e-9)
    values[0], values[1] = ahead / distance, right / distance
    values[2], values[3] = bounded(distance / 50), bounded(distance / 500)


@helper
def _write_signal(scene: CompiledScene, car: Car, time: float, values: Values) -> None:
    """Green, yellow, red, and the distance to the next signal on the route; 1 where none is in range."""
    values[0], values[1], values[2], values[3] = 0.0, 0.0, 0.0, 1.0
    light, ahead = next_light(scene, car, time, RULES_RANGE)
    if light != OFF:
        values[light - GREEN], values[3] = 1.0, bounded(ahead / RULES_RANGE)


@helper
def _write_sign(scene: CompiledScene, car: Car, agent: Agent, time: float, values: Values) -> None:
    """Yield, stop, whether a halt is still owed, and the distance to the stop line, or 1 with no sign."""
    sign, lane, ahead = next_sign(scene, car, time, RULES_RANGE)
    values[0], values[1] = sign == YIELD_SIGN, sign == STOP_SIGN
    since_halt = car.driver.odometer - agent.last_halt
    values[2] = sign == STOP_SIGN and not is_at_line(scene, car, lane, ahead + since_halt)
    values[3] = 1.0 if sign == NO_SIGN else bounded((ahead - scene.set_backs[lane]) / RULES_RANGE)


@helper
def _write_right_of_way(scene: CompiledScene, car: Car, time: float, values: Values) -> None:
    """Goes first, takes turns, gives way, and the distance to where it would wait, or 1 with no conflict."""
    values[0], values[1], values[2], values[3] = 0.0, 0.0, 0.0, 1.0
    precedence, ahead = next_precedence(scene, car, time, RULES_RANGE)
    if precedence != NO_CONFLICT:
        values[precedence], values[3] = 1.0, bounded(ahead / RULES_RANGE)
