"""`Recording`: an episode as the renderer sees it. Its file holds the map, and plays with no simulation."""

from dataclasses import dataclass, field, replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from highway_nav import checks, storage
from highway_nav.envs.base import CompiledEnv
from highway_nav.evaluation.records import INFRACTIONS, ending_of
from highway_nav.geometry.curves import starts_of
from highway_nav.maps import road_map
from highway_nav.maps.scenario import KINDS
from highway_nav.navigation.navigator import Navigator
from highway_nav.render.frame import CAR, Frame, RulesAhead

FORMAT_VERSION = 1

_EVENTS = (*INFRACTIONS, "navigation_failure")


@dataclass(eq=False)
class Recording:
    """One agent's view of an episode, from its reset to its last step."""

    navigator: Navigator
    title: str = ""
    frames: list[Frame] = field(default_factory=list)
    distances: list[float] = field(default_factory=list)  # to the goal, by frame [m]
    events: list[tuple[int, str]] = field(default_factory=list)  # a frame, and a flag of `info` set in it
    ending: str = ""  # as in a record of `evaluate`; empty while the episode runs

    def save(self, path: storage.FilePath) -> None:
        """An .npz, for `highway-nav replay` or `Recording.load`."""
        frames, (arrays, map_facts) = self.frames, self.navigator.road_map.to_arrays()
        cars = np.concatenate([frame.cars for frame in frames])
        headings, routes = self.navigator.graph.segments["heading"], [frame.route for frame in frames]
        arrays |= {f"car_{name}": cars[name] for name in CAR.names or ()}
        arrays |= {
            "car_id": np.concatenate([frame.ids for frame in frames]),  # type: ignore[misc]
            "frame_cars": np.array([len(frame.cars) for frame in frames]),
            "frame_goal": np.array(
                [(*route.goal_position, headings[route.goal]) for route in routes if route]
            ),
            "frame_distance": np.array(self.distances),
            "spots": frames[0].spots,
        }
        for name in ("time", "focus", "waypoints", "rays", "feasibility", "rules"):
            arrays[f"frame_{name}"] = np.array([getattr(frame, name) for frame in frames])
        facts: dict[str, Any] = {"title": self.title, "ending": self.ending, "events": self.events}
        facts |= {
            "map": map_facts | {"version": road_map.FORMAT_VERSION},
            "navigation": self.navigator.settings,
        }
        storage.save(path, "recording", FORMAT_VERSION, arrays, **facts)

    @classmethod
    def load(cls, path: storage.FilePath) -> "Recording":
        with storage.opened(path) as arrays:
            facts = storage.header(arrays, {"recording": FORMAT_VERSION})
            navigator = Navigator(road_map.RoadMap.from_arrays(arrays, facts["map"]), **facts["navigation"])
            frames = _frames_in(arrays, navigator)
            distances = arrays["frame_distance"].reshape(len(frames)).astype(float).tolist()
            events = [
                (
                    checks.integer("an event's frame", at, 0, len(frames) - 1),
                    checks.one_of("event", flag, _EVENTS),
                )
                for at, flag in facts["events"]
            ]
            return cls(navigator, str(facts["title"]), frames, distances, events, str(facts["ending"]))


def _frames_in(arrays: Any, navigator: Navigator) -> list[Frame]:
    """The renderer's kernels check nothing, so every number that they get is checked here."""
    times = checks.finite_array("its times", arrays["frame_time"], (-1,))
    counts, focus = arrays["frame_cars"].astype(np.int64), arrays["frame_focus"].astype(np.int64)
    if not (len(times) and (np.diff(times) > 0).all() and ((focus >= 0) & (focus < counts)).all()):
        raise ValueError("its frames are damaged")
    cars, ids = np.zeros(counts.sum(), CAR), arrays["car_id"].astype(np.int64).reshape(counts.sum())
    for name in CAR.names or ():
        cars[name] = checks.finite_array(f"its cars' {name}", arrays[f"car_{name}"], (len(cars),))
    if not np.isin(cars["kind"], range(len(KINDS))).all():
        raise ValueError("it holds an unknown kind of road user")
    waypoints, rays, feasibility, goals = (
        checks.finite_array(f"its {name}", arrays[f"frame_{name}"], (len(times), *shape))
        for name, shape in (("waypoints", (-1, 2)), ("rays", (-1, 2)), ("feasibility", (3,)), ("goal", (3,)))
    )
    routes = {goal: navigator.route_to(goal[:2], goal[2]) for goal in set(map(tuple, goals.tolist()))}
    rules, firsts = arrays["frame_rules"].reshape(len(times), -1).tolist(), starts_of(counts)
    shared = Frame(navigator.road_map, spots=checks.finite_array("its spots", arrays["spots"], (-1, 5)))
    frames = []
    for index, (limit, sign, to_sign, light, to_light) in enumerate(rules):
        own = slice(firsts[index], firsts[index] + counts[index])
        frames.append(
            replace(
                shared,
                time=float(times[index]),
                cars=cars[own],
                ids=ids[own],
                focus=int(focus[index]),
                route=routes[tuple(goals[index].tolist())],
                goals=goals[index : index + 1, :2],
                waypoints=waypoints[index],
                rays=rays[index],
                feasibility=tuple(feasibility[index].tolist()),
                rules=RulesAhead(limit, int(sign), to_sign, int(light), to_light),
            )
        )
    return frames


class Recorder(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Keeps the current episode in `recording`, until the agent's trip ends. A reset begins a new one."""

    def __init__(self, env: gym.Env, agent: int = 0) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, agent=agent)
        gym.Wrapper.__init__(self, env)
        if not isinstance(getattr(env, "unwrapped", None), CompiledEnv):
            raise ValueError(f"Recorder wraps one of highway-nav's single environments, not {env!r}")
        self.agent = checks.integer("agent", agent, 0)
        self._recording: Recording | None = None

    @property
    def recording(self) -> Recording:
        if self._recording is None:
            raise ResetNeeded("there is no recording before the first reset")
        return self._recording

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        answer = self.env.reset(seed=seed, options=options)
        self._recording = Recording(self.unwrapped.navigator)  # type: ignore[attr-defined]
        self._add_frame()
        return answer

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        answer = self.env.step(action)
        if not self.recording.ending:
            outcome = self._add_frame()
            if answer[2] or answer[3] or outcome["terminated"]:
                self.recording.ending = (
                    "terminated" if answer[2] > outcome["terminated"] else ending_of(outcome)
                )
        return answer

    def _add_frame(self) -> Any:
        env: Any = self.unwrapped
        recording, frame = self.recording, env.frame(self.agent)
        outcome = env.simulation.state.outcomes[0, self.agent]
        recording.events += [(len(recording.frames), flag) for flag in _EVENTS if outcome[flag]]
        recording.frames.append(frame)
        recording.distances.append(float(outcome["distance_to_goal"]))
        return outcome
