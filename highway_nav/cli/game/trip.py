"""`Trip`: an environment that runs on a continuous clock, under a player or an autopilot."""

from collections.abc import Callable, Set
from typing import Any

import numpy as np
from highway_env.envs.common.action import ContinuousAction, DiscreteAction

from highway_nav.cli.game.controls import Controls
from highway_nav.geometry.curves import as_complex
from highway_nav.maps.scenario import KINDS
from highway_nav.navigation.route import Follower
from highway_nav.render.frame import Frame
from highway_nav.render.tween import between

ARRIVED = "You have arrived"
_ENDINGS = {
    "crashed": "Collision",
    "off_road": "You left the road",
    "is_success": ARRIVED,
    "red_light": "You ran a red light",
    "stop_sign": "You ran a stop sign",
}
_NOTES = {
    "navigation_failure": "Missed the turn: rerouting",
    "red_light": "That light was red",
    "stop_sign": "That was a stop sign",
}
_NOTE_SECONDS = 2.5


class Trip:
    """One episode. `policy`, if any, is the autopilot; otherwise the reference driver is."""

    def __init__(self, env: Any, seed: int, map_number: int, policy: Callable[[Any], Any] | None) -> None:
        self.env, self.seed, self.map_number, self._policy = env, seed, map_number, policy
        self._observation, self.info = env.reset(seed=seed, options={"map": map_number})
        self.ending: str | None = None
        self.controls = Controls()
        self._before = self._after = env.frame()
        self._period = 1 / env.config["policy_frequency"]
        self._share = 1.0  # of the last step that has been shown
        self._note, self._note_until = "", 0.0
        log = getattr(env, "scenario", None)
        self._log_end = (log.steps - 1) * log.dt - env.log_time - 1e-9 if log and log.steps > 1 else np.inf

    @property
    def steerable(self) -> bool:
        """A policy may bring an action type that keys cannot express."""
        kind = self.env.action_type
        return isinstance(kind, ContinuousAction) and not isinstance(kind, DiscreteAction) and kind.size == 2

    @property
    def frame(self) -> Frame:
        return between(self._before, self._after, self._share)

    @property
    def note(self) -> str:
        """Something that has just happened, or nothing."""
        return self._note if self.env.time < self._note_until else ""

    def tell(self, note: str) -> None:
        self._note, self._note_until = note, self.env.time + _NOTE_SECONDS

    def advance(self, seconds: float, held: Set[int] | None) -> None:
        """Drive on with these keys held, or by autopilot if they are None."""
        self._share += seconds / self._period
        while self._share > 1 + 1e-9 and self.ending is None:
            self._share -= 1
            self._step(self._autopilot_action() if held is None else self._player_action(held))

    def go_to(self, point: complex) -> None:
        """Head for the nearest place that can be reached, even after arriving."""
        car, navigator = self._after.cars[self._after.focus], self.env.navigator
        pose = (car["x"], car["y"]), car["heading"], car["z"]
        reachable = navigator.graph.centres[np.isfinite(navigator.distances_from(navigator.locate(*pose)))]
        try:
            self.env.set_goal(reachable[np.abs(as_complex(reachable) - point).argmin()])
        except ValueError:
            self.tell("No way leads there")
            return
        self._after, self._log_end, self._note = self.env.frame(), np.inf, ""
        self._observation = self.env.observation_type.observe()
        self.info = self.info | {"distance_to_goal": Follower(self.env.route).update(*pose).distance_to_goal}
        if self.ending == ARRIVED:
            self.ending, self._share = None, 1.0

    def _step(self, action: Any) -> None:
        self._observation, _, terminated, _, self.info = self.env.step(action)
        self._before, self._after = self._after, self.env.frame()
        for key, note in _NOTES.items():
            if self.info.get(key):
                self.tell(note)
        if self.info["hit_id"] >= 0:
            fault = "your fault" if self.info["at_fault"] else "not your fault"
            self.tell(f"The collision with the {KINDS[self.info['hit_kind']]} was {fault}")
        if terminated:
            self.ending = next(reason for key, reason in _ENDINGS.items() if self.info.get(key))
        elif self.env.time >= self._log_end:
            self.ending = "The log has ended"

    def _autopilot_action(self) -> Any:
        self.controls.wheel = 0.0
        return self._policy(self._observation) if self._policy else self.env.expert_action()

    def _player_action(self, held: Set[int]) -> Any:
        car, kind = self._after.cars[self._after.focus], self.env.action_type
        wanted = self.controls.update(held, float(car["speed"]), float(car["length"]), self._period)
        ranges = kind.acceleration_range, kind.steering_range
        return np.array([np.interp(value, span, (-1, 1)) for value, span in zip(wanted, ranges, strict=True)])
