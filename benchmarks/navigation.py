"""Navigation: the graph, a goal's table beside SciPy, a lookup, the cache, and the wrapper's overhead."""

import tempfile
import time
import warnings
from itertools import count, cycle
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from highway_nav import NavigationWrapper, Navigator, RoadMap, generate_map
from highway_nav.cli.timing import report, seconds_per_call
from highway_nav.navigation.lookup import PROGRESS, advance, begin, feasibility, fill_waypoints
from highway_nav.navigation.route import Follower
from highway_nav.navigation.tables import build_table

STOCK = ["exit", "merge", "roundabout", "intersection", "u-turn", "two-way", "racetrack", "highway"]
STOCK += ["highway-fast", "random-road", "intersection-multi-agent"]


@numba.njit(_nrt=False)
def follow(graph, table, state, start, poses, waypoints):
    progress, total = state[0], 0.0
    begin(progress, start, poses[0, 0], poses[0, 1])
    for step in range(len(poses)):
        advance(graph, table, progress, poses[step, 0], poses[step, 1], poses[step, 2], poses[step, 3])
        fill_waypoints(graph, table, progress, 7.5, waypoints)
        left, own, right = feasibility(graph, table, progress)
        total += left + own + right
    return total


def trips(navigator, rng):
    """Routes of 500 to 1,000 m all over the map, with a pose (x, y, cos, sin) for every 1.2 m."""
    graph = navigator.graph
    for start in rng.integers(len(graph.starts), size=20).tolist():
        route = navigator.sample_route(start, rng, (500, 1000))
        path = route.path(graph.centres[start], graph.segments["heading"][start], spacing=1.2)
        steps = np.diff(path, axis=0)
        yield route, start, np.column_stack([path[:-1], steps / np.hypot(*steps.T)[:, None]])


def lookups(navigator, size):
    driven = list(trips(navigator, np.random.default_rng(0)))
    steps = sum(len(poses) for *_, poses in driven)
    state, waypoints = np.zeros(1, PROGRESS), np.empty((16, 2))
    listed = [
        (route, [(pose[:2], np.arctan2(pose[3], pose[2])) for pose in poses]) for route, _, poses in driven
    ]

    def in_kernel():
        for route, start, poses in driven:
            follow(route.graph, route.table, state, start, poses, waypoints)

    def from_python():
        for route, poses in listed:
            follower = Follower(route)
            for position, heading in poses:
                follower.update(position, heading)

    def without_history():
        for route, poses in listed:
            for position, heading in poses:
                route.waypoints(position, heading)

    for what, function, target in [
        ("a lookup in a kernel", in_kernel, "1 us"),
        ("a lookup from Python, Follower.update", from_python, "10 us"),
        ("a lookup from Python, Route.waypoints", without_history, "10 us"),
    ]:
        report(f"{what}, {size}", f"{seconds_per_call(function, 0.5) / steps * 1e6:.2f} us", target)


def tables(navigator, size):
    graph = navigator.graph
    links = graph.incoming["weight"].astype(np.float64), graph.incoming["other"].copy(), graph.first_incoming
    matrix = csr_array(links, shape=(len(graph.starts),) * 2)
    goals = np.random.default_rng(0).integers(len(graph.starts), size=8).tolist()
    ours = seconds_per_call(lambda: [build_table(graph, goal) for goal in goals]) / len(goals)
    scipy = seconds_per_call(lambda: [dijkstra(matrix, indices=goal) for goal in goals]) / len(goals)
    label = f"a table, {size}: {ours * 1e3:.2f} ms against SciPy's {scipy * 1e3:.2f}"
    report(label, f"{ours / scipy:.2f} of its time", "at most 1")


def saved_bytes(road_map):
    navigator, sizes = Navigator(road_map), []
    with tempfile.TemporaryDirectory() as folder:
        for goals in (range(0), range(10)):
            for goal in goals:
                navigator.route_to_segment(goal)
            navigator.save(Path(folder, "cache.npz"))
            sizes.append(Path(folder, "cache.npz").stat().st_size)
    report(
        "a saved table",
        f"{(sizes[1] - sizes[0]) / 10 / len(navigator.graph.starts):.1f} bytes per segment",
        "12",
    )


class Stopwatch(gym.Wrapper):
    """Adds up the time spent in the environment that it wraps."""

    seconds = 0.0

    def step(self, action):
        return self._timed(self.env.step, action)

    def reset(self, **arguments):
        return self._timed(self.env.reset, **arguments)

    def _timed(self, method, *positional, **named):
        start = time.process_time()
        result = method(*positional, **named)
        self.seconds += time.process_time() - start
        return result


def wrapper(name):
    """Stopwatches inside and outside the wrapper time the very same steps."""
    inner = Stopwatch(gym.make(f"highway_env:{name}-v0"))
    outer = Stopwatch(NavigationWrapper(inner))
    # random-road-v0 has a new road for each seed, so only one seed repeats its reset.
    seeds = cycle([0]) if name == "random-road" else count()
    outer.action_space.seed(0)

    def spent(call, calls):
        call()
        inner.seconds = outer.seconds = 0.0
        for _ in range(calls):
            call()
        return inner.seconds / calls, (outer.seconds - inner.seconds) / calls

    def step():
        _, _, terminated, truncated, _ = outer.step(outer.action_space.sample())
        if terminated or truncated:
            before = inner.seconds, outer.seconds
            outer.reset(seed=next(seeds))
            inner.seconds, outer.seconds = before

    _, added = spent(lambda: outer.reset(seed=next(seeds)), 8)
    report(f"the wrapper on {name}-v0, a repeated reset", f"+{added * 1e3:.2f} ms", "under 1 ms")
    stock, added = spent(step, 8 if name == "highway" else 40)
    label = f"the wrapper on {name}-v0, a step: {added * 1e6:.0f} us on {stock * 1e3:.1f} ms"
    report(label, f"+{added / stock:.2%}", "under 2%")


def main():
    for endpoints in (50, 1400):
        road_map = generate_map(1, target_num_endpoints=endpoints)
        navigator = Navigator(road_map)
        size = f"{len(navigator.graph.starts):,} segments"
        seconds = seconds_per_call(lambda road_map=road_map: Navigator(road_map), 0.1)
        report(f"the graph, {size}", f"{seconds:.3f} s", "1 s per 100,000")
        tables(navigator, size)
        lookups(navigator, size)
    saved_bytes(road_map)
    warnings.showwarning = lambda *_: None  # Gymnasium advises newer ids.
    motorway = Navigator(RoadMap.from_network(gym.make("highway_env:highway-v0").unwrapped.road.network))
    tables(motorway, "highway-v0")
    for name in STOCK:
        wrapper(name)


if __name__ == "__main__":
    main()
