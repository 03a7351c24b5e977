"""`CompiledScene`: all that kernels know of one map and its log, shared by every world on it."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.bundle import Bundle, array, bundles, nested, number, python_only, records
from highway_nav.compiler.huge_pages import in_huge_pages
from highway_nav.compiler.jit import inline
from highway_nav.geometry.grid import Grid, build_grid
from highway_nav.maps.road_map import PHASE, Light, Sign
from highway_nav.maps.scenario import Scenario
from highway_nav.navigation.graph import Graph
from highway_nav.navigation.navigator import Navigator
from highway_nav.navigation.tables import Table, build_table
from highway_nav.sim.scenes.conflicts import Conflict
from highway_nav.sim.scenes.lane_rules import LaneRules, Zone, advised_speeds, lane_rules
from highway_nav.sim.scenes.logs import Log, build_log
from highway_nav.sim.scenes.starts import (
    draw_detours,
    draw_goals,
    entry_segments,
    list_trips,
    spawn_segments,
    starting_room,
)
from highway_nav.sim.scenes.stock_road import Original, StockRoad, stock_road
from highway_nav.sim.scenes.streets.furnishing import furnish
from highway_nav.sim.scenes.streets.records import BARE_STREETS, Streets
from highway_nav.sim.scenes.sweeps import CAR_SIZE
from highway_nav.sim.state import Car

OBJECT_BYTES = 1000  # that Python may keep for a lane, a goal or a track
_CACHED_ROUTES = 8  # to users' goals, for each map

Extra = TypeVar("Extra")


class CompiledScene(Bundle):
    graph = nested(Graph)
    curbs = nested(Grid)
    far_curbs = nested(Grid)  # the same in larger cells, for lidar
    goals = bundles(Table)  # those for anyone, then those of the log's cars, then any that users gave
    detours = bundles(Table)  # ways on that lead to no goal: random ones, then any fixed routes
    speeds = array(np.float32)  # (N,) the speed at which a driver enters each segment [m/s]
    lanes = records(LaneRules)
    zones = records(Zone)
    conflicts = records(Conflict)
    set_backs = array(np.float32)  # by lane: `MapLane.stop_line`
    asks_for_halts = number(bool)  # It has a stop sign, or a light that acts as one.
    phases = array(PHASE)
    first_phase = array(np.int32)  # by signal
    log = nested(Log)
    stock = nested(StockRoad)
    streets = nested(Streets)
    points = array(np.float64, ndim=2)  # as in `RoadMap`
    lane_starts = array(np.int64)
    spawns = array(np.int32)  # segments on which traffic may start, all at once
    entries = array(np.int32)  # segments on which traffic comes onto the map
    spots = array(np.float64, ndim=2)  # (N, 4) x, y, hx, hy of where to park, by goal segment; or empty
    # Trip t leads to `goals[trip_goals[t]]`, from any of `starts[first_start[t]:first_start[t + 1]]`.
    trip_goals = array(np.int32)
    starts = array(np.int32)
    first_start = array(np.int32)
    shortest_trip = number(float)  # the `goal_distance` that the trips were listed for [m]
    longest_trip = number(float)
    prepared: "PreparedMap" = python_only()

    @property
    def own_goals(self) -> Sequence[Table]:
        """Those that users gave."""
        return self.goals[len(self.prepared.goals) :]

    def with_own_goals(self, goals: Sequence[Table]) -> "CompiledScene":
        return self.replace(goals=[*self.prepared.goals, *goals])

    def __deepcopy__(self, memo: dict[int, Any]) -> "CompiledScene":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        own = [table.goal for table in self.own_goals]
        return _rebuilt_scene, (
            self.prepared,
            (self.shortest_trip, self.longest_trip),
            self.streets.is_furnished,
            own,
        )


@inline
def table_of(scene: CompiledScene, car: Car) -> Table:
    """The way that the car is taking."""
    return scene.detours[car.detour - 1] if car.detour else scene.goals[car.goal]


class TripLists(NamedTuple):
    """The fields of a `CompiledScene` that depend on its `goal_distance`."""

    trip_goals: NDArray[Any]
    starts: NDArray[Any]
    first_start: NDArray[Any]


class PreparedMap:
    """The part of a scene that is slow to build, and the same for any `goal_distance`.

    :param room: the segments on which episodes start and end; by default, those clear of junctions
    :param seed: picks the goals
    :param car_size: the length and width of the largest traffic
    """

    extras_built: ClassVar[int] = 0
    """On any map. A pool counts its bytes anew when this has risen."""

    def __init__(
        self,
        navigator: Navigator,
        scenario: Scenario | None = None,
        spots: NDArray[np.float64] | None = None,
        room: NDArray[np.bool_] | None = None,
        seed: int = 0,
        car_size: tuple[float, float] = CAR_SIZE,
        original: Original | None = None,
    ) -> None:
        self._arguments = navigator, scenario, spots, room, seed, car_size, original
        self.navigator, self.scenario, self.original = navigator, scenario, original
        road_map, graph = navigator.road_map, navigator.graph
        speeds = advised_speeds(graph)
        lanes, zones, conflicts = lane_rules(road_map, graph, speeds, car_size)
        curbs = build_grid(road_map.curbs, 8.0, road_map.curb_heights)
        room = starting_room(graph, lanes, zones) if room is None else room
        if original and original.goals:
            lasts = dict(zip(original.network.lanes_dict(), graph.lanes["last"].tolist(), strict=False))
            open_goals = [build_table(graph, lasts[lane]) for lane in original.goals]
        else:
            open_goals = draw_goals(graph, room, seed)
        log, logged_goals = build_log(scenario, navigator, curbs, len(open_goals))
        goals = [*open_goals, *logged_goals]
        signals = road_map.phases["signal"]
        fields = {
            "graph": graph,
            "curbs": curbs,
            "far_curbs": build_grid(road_map.curbs, 24.0, road_map.curb_heights),
            "goals": goals,
            "detours": draw_detours(graph, open_goals),
            "speeds": speeds.astype(np.float32),
            "lanes": lanes,
            "zones": zones,
            "set_backs": road_map.lane_table["stop_line"][graph.map_lanes].astype(np.float32),
            "conflicts": conflicts,
            "asks_for_halts": (graph.lanes["sign"] >= Sign.STOP).any()
            or (road_map.phases["light"] >= Light.TURN_ON_RED).any(),
            "phases": road_map.phases,
            "first_phase": np.searchsorted(signals, np.arange(signals.max(initial=-1) + 2)),
            "log": log,
            "stock": stock_road(original),
            "streets": BARE_STREETS,
            "points": road_map.points,
            "lane_starts": road_map.lane_starts,
            "spawns": spawn_segments(graph, room),
            "entries": entry_segments(road_map, graph, lanes),
            "spots": np.zeros((0, 4)) if spots is None else spots,
        }
        arrays = bytes_in([fields, road_map.to_arrays()[0], room])
        self._adopt(
            fields, room, open_goals, arrays + OBJECT_BYTES * (len(lanes) + len(goals) + len(log.tracks))
        )
        self._limit_routes(navigator)
        self.nbytes += navigator.max_bytes

    def _adopt(
        self, fields: dict[str, Any], room: NDArray[np.bool_], open_goals: list[Table], nbytes: int
    ) -> None:
        self._fields, self.room, self.open_goals, self.nbytes = fields, room, open_goals, nbytes
        self.goals: list[Table] = fields["goals"]
        self._listed_trips: dict[tuple[float, float], TripLists] = {}  # those that a file has
        self._scenes: WeakValueDictionary[tuple[float, float, bool], CompiledScene] = WeakValueDictionary()
        self._extras: dict[str, Any] = {}

    def _limit_routes(self, navigator: Navigator) -> None:
        navigator.limit(_CACHED_ROUTES * self.goals[0].entries.nbytes)

    def _trips(self, goal_distance: tuple[float, float]) -> TripLists:
        if goal_distance in self._listed_trips:
            return self._listed_trips[goal_distance]
        goals, starts = list_trips(self._fields["graph"], self.room, self.open_goals, goal_distance)
        return TripLists(goals, np.concatenate(starts), np.cumsum([0, *map(len, starts)]))

    def scene(self, goal_distance: tuple[float, float], is_furnished: bool = False) -> CompiledScene:
        scene = self._scenes.get((*goal_distance, is_furnished))
        if scene is None:
            fields = self._fields
            if is_furnished:
                streets = self.extra("streets", self._furnish)
                fields = self._fields | streets
            scene = self._scenes[(*goal_distance, is_furnished)] = CompiledScene(
                **fields,
                **self._trips(goal_distance)._asdict(),
                shortest_trip=goal_distance[0],
                longest_trip=goal_distance[1],
                prepared=self,
            )
        return scene

    def _furnish(self) -> dict[str, Any]:
        """Full streets read so much of the map that it is worth moving all of it into huge pages."""
        added = furnish(self.navigator.road_map, self._fields, self.room)
        self._fields, added = in_huge_pages([self._fields, added])
        self.goals = self._fields["goals"]
        self.open_goals = self.goals[: len(self.open_goals)]
        return added

    def extra(
        self, name: str, build: Callable[[], Extra], size: Callable[[Extra], int] | None = None
    ) -> Extra:
        """What only some users of the map need: built on first use, and counted in `nbytes`."""
        if name not in self._extras:
            built = build()
            self.nbytes += (size or bytes_in)(built)
            self._extras.setdefault(name, built)  # Another thread may have been quicker.
            PreparedMap.extras_built += 1
        return self._extras[name]

    def __reduce__(self) -> tuple[Any, ...]:
        """The content, and not the file that it came from, which may have changed by then."""
        return _rebuilt_map, (self._arguments, [table.goal for table in self.goals])


def bytes_in(value: Any) -> int:
    """Of the arrays in an object, however deep."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, list | tuple):
        return sum(map(bytes_in, value))
    return sum(map(bytes_in, (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()))


def _rebuilt_map(arguments: tuple[Any, ...], goals: list[int]) -> PreparedMap:
    prepared = PreparedMap(*arguments)
    if [table.goal for table in prepared.goals] != goals:
        raise ValueError("the pickled map has other goals here: use the highway-nav that pickled it")
    return prepared


def _rebuilt_scene(
    prepared: PreparedMap, goal_distance: tuple[float, float], is_furnished: bool, own: list[int]
) -> CompiledScene:
    scene, route_to = prepared.scene(goal_distance, is_furnished), prepared.navigator.route_to_segment
    return scene.with_own_goals([route_to(goal).table for goal in own]) if own else scene
