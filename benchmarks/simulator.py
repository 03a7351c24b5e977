"""The simulator's speed through each interface, beside its peers.

python benchmarks/simulator.py [single] [batch] [threads] [sumo] [soak]
"""

import copy
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np

from highway_nav.cli.bench import LIKE_HIGHWAY_FAST, TOWN
from highway_nav.cli.timing import (
    batch_steps_per_second,
    random_policy,
    report,
    seconds_per_call,
    steps_per_second,
    yardstick,
)

EMPTY = {"vehicles_count": 0}
# Nothing was tuned on these maps.
MAPS = {"map_seed": 900_000}


def town(**config):
    return gym.make(TOWN, config=MAPS | config)


def sized(endpoints):
    return {"num_maps": 1, "generation_params": {"target_num_endpoints": endpoints}}


def single():
    peer = gym.make("random-road-v0", config={"policy_frequency": 10, "simulation_frequency": 10})
    peer.unwrapped.configure({"generation_params": peer_params(30)})
    peer.reset(seed=0)
    action = random_policy(peer.action_space)
    theirs = 1 / seconds_per_call(lambda: peer.step(action()))  # Its resets take seconds, and are left out.
    ours = steps_per_second(town(**EMPTY, generation_params={"target_num_endpoints": 30}))
    report(
        f"no traffic, against random-road-v0 ({theirs:.0f} steps/s)",
        f"{ours:,.0f} = {ours / theirs:.0f}x",
        "300x",
    )
    theirs, ours = steps_per_second(gym.make("highway-fast-v0")), steps_per_second(town(**LIKE_HIGHWAY_FAST))
    report(f"against highway-fast-v0 ({theirs:.0f} steps/s)", f"{ours:,.0f} = {ours / theirs:.0f}x", "500x")
    env = town()
    ours = steps_per_second(env)
    report("default config", f"{ours:,.0f} = {ours / yardstick():.2f} C", "0.3 C")
    report("reset on a pooled map", f"{1e3 * seconds_per_call(env.reset):.3f} ms", "0.3 ms")
    report("expert_action", f"{1e6 * seconds_per_call(env.unwrapped.expert_action):.1f} us")
    env = town(**LIKE_HIGHWAY_FAST)
    env.reset(seed=0)
    report("deep copy", f"{1e3 * seconds_per_call(lambda: copy.deepcopy(env)):.3f} ms", "0.3 ms")
    small, large = (steps_per_second(town(**EMPTY, **sized(endpoints))) for endpoints in (50, 5000))
    report("a step on a map 100 times larger", f"{small / large:.2f}x", "1.3x")
    for name in ("RoadGraph", "Kinematics", "LidarObservation", "OccupancyGrid"):
        report(
            f"20 cars, {name}",
            f"{steps_per_second(town(observation={'type': name}, num_maps=4)):,.0f} steps/s",
        )


def peer_params(endpoints):
    from highway_env.road.generation.generator import default_params

    return default_params() | {"target_num_endpoints": endpoints, "disable_prints": True}


def batch():
    kept = gym.make_vec(TOWN, num_envs=1024, config=MAPS)  # holds the maps for all that follow
    kept.reset(seed=0)
    for cars, target in ((0, "4 C"), (20, "1 C")):
        for worlds, maps in ((1, 64), (16, 64), (256, 64), (1024, 64), (8192, 64), (1024, 1)):
            config = MAPS | {"vehicles_count": cars, "num_maps": maps}
            rate = batch_steps_per_second(gym.make_vec(TOWN, num_envs=worlds, config=config))
            figure = f"{rate:,.0f} = {rate / yardstick():.2f} C"
            report(f"{worlds:,} worlds on {maps} maps, {cars} cars", figure, target * (worlds == 1024))
    tracemalloc.start()
    envs = gym.make_vec(TOWN, num_envs=8192, config=MAPS)
    envs.reset(seed=0)
    envs.step(envs.action_space.sample())
    report("memory per world, 20 cars", f"{tracemalloc.get_traced_memory()[1] / 8192e3:.1f} KB", "100 KB")
    tracemalloc.stop()


def threads():
    for worlds, cars in ((1024, 0), (1024, 20), (8192, 20)):
        options = {"num_envs": worlds, "config": MAPS | {"vehicles_count": cars}}
        one, two = (
            batch_steps_per_second(gym.make_vec(TOWN, num_threads=n, **options), clock=time.perf_counter)
            for n in (1, 2)
        )
        report(f"two threads, {worlds:,} worlds, {cars} cars, wall time", f"{two / one:.2f}x", "1.8x")


def sumo_updates_per_second(folder, cars=1000, seconds=60):
    """SUMO's own figure, with all cars inserted at once on long trips."""
    import sumo as package
    import sumolib

    tools, net, routes = Path(package.SUMO_HOME) / "bin", folder / "town.net.xml", folder / "trips.xml"
    grow = ["--rand", "--rand.iterations", "300", "-L", "2", "--seed", "1", "-o", net]
    subprocess.run([tools / "netgenerate", *grow], check=True, capture_output=True)
    edges, rng = [edge.getID() for edge in sumolib.net.readNet(str(net)).getEdges()], np.random.default_rng(0)
    trips = (
        f'<trip id="{car}" depart="0" departPos="random_free" from="{start}" to="{end}"/>'
        for car, (start, end) in enumerate(rng.choice(edges, (cars, 2)))
    )
    routes.write_text(f"<routes>{''.join(trips)}</routes>")
    run = [
        "-n",
        net,
        "-r",
        routes,
        "--step-length",
        "0.1",
        "--end",
        str(seconds),
        "--duration-log.statistics",
    ]
    done = subprocess.run([tools / "sumo", *run, "--no-step-log"], check=True, capture_output=True, text=True)
    return float(done.stdout.split("UPS:")[1].split()[0])


def sumo():
    with tempfile.TemporaryDirectory() as folder:
        theirs = sumo_updates_per_second(Path(folder))
    for cars, endpoints in ((1000, 620), (4000, 2480)):
        env = town(
            vehicles_count=cars,
            duration=np.inf,
            initial_speed=0,
            collision_terminal=False,
            **sized(endpoints),
        )
        env.reset(seed=0)
        for _ in range(300):
            env.step((0, 0))
        ours = cars / seconds_per_call(lambda env=env: env.step((0, 0)))
        junctions = len(env.unwrapped.road_map.junctions)
        what = f"{cars:,} cars, {junctions} junctions, against SUMO's {theirs:,.0f} updates/s"
        report(what, f"{ours:,.0f} = {ours / theirs:.0f}x", "10x")


def soak(steps=10_000_000):
    envs = gym.make_vec(TOWN, num_envs=1000, config=MAPS)
    envs.reset(seed=0)
    peaks, faults = [], 0
    for _ in range(steps // 1000):
        observations, rewards, *_ = envs.step(envs.action_space.sample())
        faults += observations not in envs.observation_space or not np.isfinite(rewards).all()
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    report(f"{steps:,} random steps: NaN or out of bounds", faults, "0")
    report("growth in memory after the first tenth", f"{peaks[-1] - peaks[len(peaks) // 10]} KB", "0")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (single, batch, threads, sumo, soak)}
    for name in sys.argv[1:] or parts:
        parts[name]()
