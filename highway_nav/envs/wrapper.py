"""`NavigationWrapper`: waypoints, feasibility and navigation failure for any highway-env environment."""

from collections import OrderedDict
from collections.abc import Hashable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from highway_env.envs.common.observation import TupleObservation

from highway_nav import checks
from highway_nav.envs.wrapper_goals import Atlas, check_goal, goals_per_car, height_of, is_position
from highway_nav.maps.networks import map_from_network, network_content
from highway_nav.navigation.navigator import DEFAULT_SETTINGS, Navigator, checked_distance, checked_settings
from highway_nav.navigation.route import MAX_WAYPOINTS, Follower, Route

KEPT_MAPS = 8
_MAX_BYTES = 32 << 20  # of tables, per map
_OFF_ROAD = 50.0  # [m] Waypoints are clipped only for a car that is further than this from its lane.
_KEYS = ("waypoints", "feasibility")


class NavigationWrapper(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Adds a lane-level route to an environment, without changing its dynamics, rewards or randomness.

    Observation: a Dict of the inner `observation` (or its keys, if it is a Dict), `waypoints` [m] ahead and
    to the right of the car, and `feasibility` [s] of the left, own and right lane.
    Info: `navigation_failure`, `distance_to_goal` [m] and `goal_reached`.
    A multi-agent environment gets a tuple of each, with one entry per controlled vehicle.

    :param goal: a position, a lane index, a node name, a list with one per car, or `goal(env)` that returns
        any of these. None is the environment's own goal, or else one drawn from the seed.
        `reset(options={"goal": ...})` overrides it for one episode.
    :param goal_distance: [m] how far away by road a drawn goal lies
    :param chain_goals: whether reaching a goal draws the next; by default, only if it was drawn itself
    :param navigation: any of `Navigator`'s lane_change_penalty, max_detour and horizon

    This package's own environments draw and chain their goals themselves, as their config says.
    """

    navigator: Navigator

    def __init__(
        self,
        env: gym.Env[Any, Any],
        goal: Any = None,
        waypoints: int = 16,
        spacing: float = 7.5,
        terminate_on_failure: bool = False,
        *,
        goal_distance: tuple[float, float] | None = None,
        chain_goals: bool | None = None,
        navigation: Mapping[str, float] | None = None,
    ) -> None:
        routing: dict[str, Any] = {
            "goal_distance": goal_distance,
            "chain_goals": chain_goals,
            "navigation": navigation,
        }
        gym.utils.RecordConstructorArgs.__init__(
            self,
            goal=goal,
            waypoints=waypoints,
            spacing=spacing,
            terminate_on_failure=terminate_on_failure,
            **routing,
            _disable_deepcopy=True,
        )
        gym.Wrapper.__init__(self, env)
        self._base: Any = env.unwrapped
        self._routes_itself = hasattr(type(self._base), "set_goal") and hasattr(type(self._base), "navigator")
        if not self._routes_itself and not hasattr(self._base, "controlled_vehicles"):
            raise TypeError(f"NavigationWrapper needs a highway-env environment, not {self._base}")
        if self._routes_itself and (given := [name for name, value in routing.items() if value is not None]):
            raise ValueError(f"{type(self._base).__name__} routes its own cars: set {given[0]} in its config")
        check_goal(goal)
        self.goal = goal
        self.count = checks.integer("waypoints", waypoints, 1, MAX_WAYPOINTS)
        self.spacing = checks.real("spacing", spacing, 0.01, 1e4)
        self.terminate_on_failure = checks.flag("terminate_on_failure", terminate_on_failure)
        self.goal_distance = checked_distance(
            "goal_distance", (200, 500) if goal_distance is None else goal_distance
        )
        self.chain_goals = None if chain_goals is None else checks.flag("chain_goals", chain_goals)
        self._settings = checked_settings(**checks.merged("navigation", DEFAULT_SETTINGS, navigation or {}))
        self._reach = float(np.float32(self.count * self.spacing + _OFF_ROAD))
        self._rng = np.random.default_rng()
        self._atlases: OrderedDict[Hashable, Atlas] = OrderedDict()
        self.followers: list[Follower] = []
        self._drawn: list[bool] = []
        self._inner_space: Any = None
        self._fit_space()

    @property
    def routes(self) -> list[Route]:
        """One per controlled vehicle."""
        return [follower.route for follower in self.followers]

    @property
    def observation_space(self) -> Any:
        return self._fit_space()

    @observation_space.setter
    def observation_space(self, space: Any) -> None:
        self._observation_space = space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        goal = self.goal
        if options is not None and "goal" in options:
            options = dict(options)
            goal = options.pop("goal")
            check_goal(goal)
        self.followers, self._episode_goal = [], goal
        observation, info = (self._reset_own if self._routes_itself else self._reset_stock)(seed, options)
        self._per_agent = self._is_per_agent()
        self._decorate_viewer()
        return self._report(
            observation, info, [(False, False, each.distance_to_goal) for each in self.followers]
        )

    def step(self, action: Any) -> tuple[Any, Any, Any, bool, dict[str, Any]]:
        if not self.followers:
            raise gym.error.ResetNeeded("call reset() before step()")
        observation, reward, terminated, truncated, info = self.env.step(action)
        events = [self._advance(agent, car) for agent, car in enumerate(self._base.controlled_vehicles)]
        observation, info = self._report(observation, info, events)
        ended: Any = terminated
        if self.terminate_on_failure:
            failures = np.atleast_1d(info["navigation_failure"]).tolist()
            if isinstance(ended, tuple):
                ended = tuple(done or failed for done, failed in zip(ended, failures, strict=True))
            else:
                ended = ended or any(failures)
        self._decorate_viewer()
        return observation, reward, ended, truncated, info

    def render(self) -> Any:
        frame = self.env.render()
        return self.env.render() if self._decorate_viewer() else frame

    def set_goal(self, goal: Any, agent: int = 0) -> None:
        """Send one car elsewhere, from the next step on. None draws a goal."""
        if not self.followers:
            raise gym.error.ResetNeeded("call reset() before set_goal()")
        agent = checks.integer("agent", agent, 0, len(self.followers) - 1)
        check_goal(goal, for_many=False)
        self._send(agent, goals_per_car(goal, self._base)[agent])

    def _reset_stock(self, seed: int | None, options: dict[str, Any] | None) -> tuple[Any, Any]:
        result = self.env.reset(seed=seed, options=options)
        if seed is not None:  # A stream of its own, so that the episode is the same without the wrapper.
            self._rng = np.random.default_rng([seed, 1])
        network = self._base.road.network
        content = network_content(network)
        atlas = self._atlases.pop(content, None)
        if atlas is None:
            atlas = Atlas(
                Navigator(map_from_network(network), **self._settings, max_bytes=_MAX_BYTES), network
            )
        self._atlases[content], self._atlas, self.navigator = atlas, atlas, atlas.navigator
        if len(self._atlases) > KEPT_MAPS:
            self._atlases.popitem(last=False)
        cars, goals = self._base.controlled_vehicles, goals_per_car(self._episode_goal, self._base)
        given = [
            self._atlas.own_route(self._base, car) if goal is None else self._atlas.route(goal, car)
            for goal, car in zip(goals, cars, strict=True)
        ]
        self._drawn = [route is None for route in given]
        self.followers = [self._follow(route, car) for route, car in zip(given, cars, strict=True)]
        return result

    def _reset_own(self, seed: int | None, options: dict[str, Any] | None) -> tuple[Any, Any]:
        goal, base = self._episode_goal, self._base
        if is_position(goal):
            goal, options = None, {**(options or {}), "goal": goal}
        observation, info = self.env.reset(seed=seed, options=options)
        self.navigator = base.navigator
        if goal is not None:  # It may depend on the map, which the reset has only now chosen.
            for agent, each in enumerate(goals_per_car(goal, base)):
                if each is not None:
                    self._send_own(agent, each)
            info.pop("distance_to_goal", None)
            if self.env.observation_space == base.observation_space:
                observation = base.observation_type.observe()
        self.followers = [
            self._follow(*pair) for pair in zip(base.routes, base.controlled_vehicles, strict=True)
        ]
        return observation, info

    def _send(self, agent: int, goal: Any) -> None:
        car = self._base.controlled_vehicles[agent]
        if self._routes_itself:
            self._send_own(agent, self._draw(car).goal_position if goal is None else goal)
        else:
            self.followers[agent] = self._follow(None if goal is None else self._atlas.route(goal, car), car)
            self._drawn[agent] = goal is None

    def _send_own(self, agent: int, goal: Any) -> None:
        if not is_position(goal):
            atlas = Atlas(self.navigator, self._base.road.network)
            goal = atlas.route(goal, self._base.controlled_vehicles[agent]).goal_position
        self._base.set_goal(goal, agent)

    def _draw(self, car: Any) -> Route:
        start = self.navigator.locate(car.position, car.heading, self._height(car))
        return self.navigator.sample_route(start, self._rng, self.goal_distance)

    def _height(self, car: Any) -> float:
        return height_of(car) if self.navigator.has_levels else np.nan

    def _follow(self, route: Route | None, car: Any) -> Follower:
        follower = Follower(route or self._draw(car), self.count, self.spacing)
        return follower.update(car.position, car.heading, self._height(car))

    def _advance(self, agent: int, car: Any) -> tuple[bool, bool, float]:
        """Whether the car has just failed, whether it has just arrived, and its distance to go."""
        follower = self.followers[agent]
        had_arrived = follower.arrived
        follower.update(car.position, car.heading)
        failed, reached = follower.failed, follower.arrived and not had_arrived
        if self._routes_itself:
            if (route := self._base.routes[agent]).table is not follower.route.table:
                self.followers[agent] = self._follow(route, car)
        elif follower.arrived and (self._drawn[agent] if self.chain_goals is None else self.chain_goals):
            goal = self._episode_goal
            self._send(agent, goals_per_car(goal, self._base)[agent] if callable(goal) else None)
        elif self._drawn[agent] and follower.distance_to_goal == np.inf and not follower.arrived:
            self._send(agent, None)
        follower = self.followers[agent]
        return failed, reached, 0.0 if follower.arrived else follower.distance_to_goal

    def _report(self, observation: Any, info: dict[str, Any], events: list[Any]) -> tuple[Any, Any]:
        if self._per_agent:
            observation = tuple(map(self._observe, observation, self.followers))
            failed, reached, distance = zip(*events, strict=True)
        else:
            observation = self._observe(observation, self.followers[0])
            failed, reached, distance = events[0]
        facts = {"navigation_failure": failed, "goal_reached": reached, "distance_to_goal": distance}
        return observation, facts | info if self._routes_itself else info | facts

    def _observe(self, inner: Any, follower: Follower) -> dict[str, Any]:
        waypoints = follower.relative_waypoints
        if abs(waypoints.item(0)) + abs(waypoints.item(1)) > _OFF_ROAD:
            waypoints = waypoints.clip(-self._reach, self._reach)
        return {
            **(inner if isinstance(inner, dict) else {"observation": inner}),
            "waypoints": waypoints,
            "feasibility": np.array(follower.feasibility, np.float32),
        }

    def _is_per_agent(self) -> bool:
        several_views = isinstance(getattr(self._base, "observation_type", None), TupleObservation)
        return isinstance(self.env.observation_space, spaces.Tuple) and not several_views

    def _fit_space(self) -> Any:
        """highway-env makes its spaces anew at every reset, from a config that may have changed."""
        inner: Any = self.env.observation_space
        if inner is not self._inner_space and inner != self._inner_space:
            per_agent = self._is_per_agent()
            self._observation_space = (
                spaces.Tuple(map(self._extended, inner)) if per_agent else self._extended(inner)
            )
        self._inner_space = inner
        return self._observation_space

    def _extended(self, inner: Any) -> spaces.Dict:
        parts = dict(inner.spaces) if isinstance(inner, spaces.Dict) else {"observation": inner}
        if not self._routes_itself and (taken := [key for key in _KEYS if key in parts]):
            raise ValueError(f"the inner observation already has the key {taken[0]!r}")
        horizon = self._base.config["horizon"] if self._routes_itself else self._settings["horizon"]
        parts["waypoints"] = spaces.Box(-self._reach, self._reach, (self.count, 2), np.float32)
        parts["feasibility"] = spaces.Box(0.0, np.float32(horizon), (3,), np.float32)
        return spaces.Dict(parts)

    def _decorate_viewer(self) -> bool:
        """Have a new stock viewer draw the routes, in the frames between steps too."""
        viewer = None if self._routes_itself else self._base.viewer
        if viewer is None or "display" in vars(viewer):
            return False
        from highway_nav.render.stock_overlay import draw_routes_in

        draw_routes_in(viewer, lambda: self.followers)
        return True
