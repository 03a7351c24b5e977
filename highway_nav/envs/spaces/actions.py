"""highway-env's action types, which here check an action and hand it to the kernels."""

import math
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from gymnasium import spaces
from highway_env.envs.common import action as stock
from numpy.typing import NDArray

from highway_nav import checks
from highway_nav.envs.config import options_for, type_of
from highway_nav.sim.vehicles.controls import CONTINUOUS, DISCRETE, META
from highway_nav.sim.vehicles.dynamics import Controls
from highway_nav.sim.vehicles.lane_keeping import open_sides

TOWN_SPEEDS = (0.0, 3.5, 7.0, 10.5, 14.0)
"""[m/s] The default targets of meta-actions."""


class _Seated:
    """The action type of one of the environment's agents."""

    env: Any
    agent = 0

    @property
    def controlled_vehicle(self) -> Any:
        return self.env.controlled_vehicles[self.agent]

    def _submit(self, first: float, second: float) -> None:
        actions = self.env.simulation.state.actions
        actions[0, self.agent, 0], actions[0, self.agent, 1] = first, second
        self.env.has_actions = True

    def _submit_index(self, action: Any, count: int) -> None:
        if type(action) is not int and (np.size(action) != 1 or np.asarray(action).dtype.kind not in "iu"):
            raise ValueError(f"the action must be one integer, not {action!r}")
        index = action if type(action) is int else np.asarray(action).item()
        if not 0 <= index < count:
            raise ValueError(f"the action must be between 0 and {count - 1}, not {action!r}")
        self._submit(index, 0.0)


class ContinuousAction(_Seated, stock.ContinuousAction):
    def act(self, action: Any) -> None:
        try:
            values = action.tolist() if isinstance(action, np.ndarray) else _listed(action)
            valid = len(values) == self.size and math.isfinite(values[0] + values[-1])
        except (TypeError, ValueError, OverflowError):
            valid = False
        if not valid:
            raise ValueError(f"the action must be {self.size} finite numbers, with no NaN, not {action!r}")
        self._submit(values[0], values[-1])
        self.last_action = action


def _listed(action: Any) -> list[Any]:
    return [] if type(action) is not tuple and isinstance(action, Mapping | Set | bytes) else list(action)


class DiscreteAction(_Seated, stock.DiscreteAction):
    def act(self, action: Any) -> None:
        self._submit_index(action, self.actions_per_axis**self.size)

    def get_available_actions(self) -> list[int]:
        return list(range(self.actions_per_axis**self.size))


class DiscreteMetaAction(_Seated, stock.DiscreteMetaAction):
    def act(self, action: Any) -> None:
        self._submit_index(action, len(self.actions))

    def get_available_actions(self) -> list[int]:
        self.env.synchronise()
        state = self.env.simulation.state
        road, speed = self.env.simulation.scene().stock, state.cars["speed"][0, self.agent]
        if len(road.lanes):  # As in highway-env, by the car's own lane and its target speed.
            left, right = open_sides(road, state.cars[0], self.agent)
            speed = state.agents["target_speed"][0, self.agent]
        else:
            target = self.env.navigator.graph.segments[state.agents["target"][0, self.agent]]
            left, right = target["left"] >= 0, target["right"] >= 0
        index = np.abs(self.target_speeds - speed).argmin()
        possible = {
            "IDLE": True,
            "LANE_LEFT": left,
            "LANE_RIGHT": right,
            "FASTER": index < len(self.target_speeds) - 1,
            "SLOWER": index > 0,
        }
        return [
            self.actions_indexes[name] for name in possible if possible[name] and name in self.actions_indexes
        ]


class MultiAgentAction(stock.MultiAgentAction):
    def __init__(self, env: Any, action_config: Mapping[str, Any], agents: int) -> None:
        stock.ActionType.__init__(self, env)
        self.action_config = dict(action_config)
        self.agents_action_types = [action_type(env, action_config, agent) for agent in range(agents)]

    def act(self, action: Any) -> None:
        count = len(self.agents_action_types)
        if not np.iterable(action) or len(actions := _listed(action)) != count:
            raise ValueError(f"the action must hold one action for each of {count} agents, not {action!r}")
        for own, agent_type in zip(actions, self.agents_action_types, strict=True):
            agent_type.act(own)


_TYPES = {kind.__name__: kind for kind in (ContinuousAction, DiscreteAction, DiscreteMetaAction)}


def action_type(env: Any, config: Mapping[str, Any], agent: int = 0) -> Any:
    kind = _TYPES[checks.one_of("action type", type_of("action", config), _TYPES)]
    options = options_for(kind, kind.__name__, config)
    if kind is DiscreteMetaAction and options.get("target_speeds") is None:
        options["target_speeds"] = TOWN_SPEEDS
    made = kind(env, **options)
    made.agent = agent
    return made


def controls_from(config: Mapping[str, Any]) -> Controls:
    made, defaults = action_type(None, config), stock.ContinuousAction(None)  # type: ignore[arg-type]
    meta = isinstance(made, DiscreteMetaAction)
    pedals = defaults if meta else made
    if pedals.dynamical:
        raise ValueError("dynamical=True is not supported: cars follow the kinematic bicycle model")
    speeds = checks.finite_array("target_speeds", made.target_speeds, (-1,)) if meta else np.zeros(0)
    if meta and not (len(speeds) and (np.diff(speeds) > 0).all() and abs(speeds).max() <= 100):
        raise ValueError(f"target_speeds must rise, within -100 to 100 m/s, not {speeds}")
    acceleration = checks.interval("acceleration_range", pedals.acceleration_range, -1000, 1000)
    steering = checks.interval("steering_range", pedals.steering_range, -math.pi / 2, math.pi / 2)
    speed = checks.interval("speed_range", pedals.speed_range or (-40, 40), -1000, 1000)
    return Controls(
        kind=META if meta else DISCRETE if isinstance(made, DiscreteAction) else CONTINUOUS,
        longitudinal=checks.flag("longitudinal", made.longitudinal),
        lateral=checks.flag("lateral", made.lateral),
        clip=checks.flag("clip", pedals.clip),
        per_axis=checks.integer("actions_per_axis", getattr(made, "actions_per_axis", 2), 2, 1000),
        min_acceleration=acceleration[0],
        max_acceleration=acceleration[1],
        min_steering=steering[0],
        max_steering=steering[1],
        min_speed=speed[0],
        max_speed=speed[1],
        target_speeds=speeds,
    )


def from_rows(space: spaces.Space, rows: NDArray[np.float64]) -> np.ndarray:
    """The simulation's actions, a row for each agent, as a batch of actions in one agent's `space`."""
    if isinstance(space, spaces.Box):
        return rows[:, : space.shape[0]].astype(np.float32)
    return rows[:, 0].astype(np.int64)


def checked_rows(space: Any, actions: Any, rows: int) -> np.ndarray:
    """An action in one agent's `space` for each row. All are checked before any world changes."""
    values, shape, continuous = np.asarray(actions), (rows, *space.shape), isinstance(space, spaces.Box)
    if values.shape != shape or values.dtype.kind not in ("fiu" if continuous else "iu"):
        kind = "numbers" if continuous else "integers"
        raise ValueError(f"actions must be {kind} of shape {shape}, not {values.dtype} of {values.shape}")
    valid = np.isfinite(values) if continuous else (values >= 0) & (values < space.n)
    if not valid.all():
        row = np.argwhere(~valid)[0, 0]
        fault = "holds NaN or infinity" if continuous else f"is not between 0 and {space.n - 1}"
        raise ValueError(f"the action in row {row} {fault}: {values[row]}")
    return values
