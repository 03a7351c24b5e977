"""Traffic and the reference driver on real maps, SUMO's nets, highway-env's networks and generated maps.

python benchmarks/traffic_rules.py [FOLDER ...] [--only traffic speed driver self_play] [--maps WORD ...]

Traffic is judged from poses alone, ten times a second.
"""

import argparse
import math
import subprocess
import tempfile
import warnings
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import gymnasium as gym
import numba
import numpy as np

import highway_nav
from highway_nav.maps.loading import scenario_files
from highway_nav.maps.road_map import Light
from highway_nav.maps.town import STYLES

ID = "nav-scenario-v0"
SHAPES = {
    "grid": "--grid --grid.number=3 --grid.length=120",
    "grid2": "--grid --grid.number=4 --grid.length=80 --grid.attach-length=80 -L 2",
    "spider": "--spider --spider.arm-number=6 --spider.circle-number=3 --spider.space-radius=80",
    "random": "--rand --rand.iterations=40 --rand.min-distance=40 --rand.max-distance=150"
    " --random-lanenumber -L 2",
}
JUNCTIONS = "priority traffic_light right_before_left priority_stop allway_stop traffic_light_right_on_red"
STOCK = "highway-v0 merge-v1 roundabout-v1 intersection-v2 exit-v1 racetrack-v1 u-turn-v1 two-way-v0"
NEVER_ENDS = dict.fromkeys(("collision_terminal", "offroad_terminal", "navigation_failure_terminal"), False)
INFRACTIONS = ("crashed", "off_road", "red_light", "stop_sign")
OUR_DRIVERS = (
    '<vType id="DEFAULT_VEHTYPE" carFollowModel="IDM" accel="2" decel="2.5" tau="1.35" minGap="2"'
    ' speedFactor="normc(0.95,0.09,0.8,1.1)"/>'
)
REROUTING = (
    " --device.rerouting.probability 1 --device.rerouting.period 30 --device.rerouting.adaptation-steps 30"
)
TIGHTEST = 4.5  # [m] The radius of a turn that no car of 5 m can take.


def sumo_tool(name, *arguments):
    import sumo

    done = subprocess.run(
        [Path(sumo.SUMO_HOME, "bin", name), *map(str, arguments)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-1000:])


def maps(folders, work, seed, words, each=2):
    """Names, with a file or a `RoadMap` for each."""

    def wanted(name):
        return not words or any(word in name for word in words)

    for file in scenario_files(folders) if folders else ():
        if wanted(file.name):
            yield file.name, file
    for shape, options in SHAPES.items():
        for junction in JUNCTIONS.split():
            if wanted(name := f"{shape}-{junction}"):
                file = work / f"{name}.net.xml"
                sumo_tool("netgenerate", *options.split(), "-j", junction, "--seed", seed, "-o", file)
                yield name, file
    for name in filter(wanted, STOCK.split()):
        env = gym.make(f"highway_env:{name}")
        env.reset(seed=0)
        yield name, highway_nav.RoadMap.from_network(env.unwrapped.road.network)
    for style, number in product(STYLES, range(each)):
        if wanted(name := f"style-{style}-{number}"):
            yield name, highway_nav.generate_map(700 + each * seed + number, style=style)


@numba.njit(cache=True)
def overlap(a, b):
    for heading in (a.heading, a.heading + math.pi / 2, b.heading, b.heading + math.pi / 2):
        reach = 0.0
        for car in (a, b):
            turn = car.heading - heading
            reach += (car.length * abs(math.cos(turn)) + car.width * abs(math.sin(turn))) / 2
        if abs((b.x - a.x) * math.cos(heading) + (b.y - a.y) * math.sin(heading)) > reach:
            return False
    return True


SEEN = np.dtype([(name, "f8") for name in ("id", "x", "y", "heading", "stood", "gained", "touching")])
TOTALS = np.dtype(
    [(name, "f8") for name in ("metres", "seconds", "collisions", "standstill", "jumps", "flips")]
)


@numba.njit(cache=True)
def judge(cars, heights, seen, totals):
    """`seen` has each slot as it was a tenth of a second ago."""
    total, order = totals[0], np.argsort(cars.x)
    for place, slot in enumerate(order):
        car, last = cars[slot], seen[slot]
        if not car.present:
            continue
        if last.id == car.id:
            moved = math.hypot(car.x - last.x, car.y - last.y)
            total.metres, total.seconds = total.metres + moved, total.seconds + 0.1
            total.jumps += abs(moved - abs(car.speed) / 10) > 0.05
            turned = abs((car.heading - last.heading + math.pi) % (2 * math.pi) - math.pi)
            total.flips += turned > moved / TIGHTEST + 1e-6
            # A car that backs up still stands, until it is past where it was.
            ahead = (car.x - last.x) * math.cos(car.heading) + (car.y - last.y) * math.sin(car.heading)
            last.gained = min(last.gained, 0.0) + math.copysign(moved, ahead)
            last.stood = last.stood + 0.1 if last.gained < 0.01 else 0.0
            total.standstill = max(total.standstill, last.stood)
        else:
            last.stood = last.gained = 0.0
        last.id, last.x, last.y, last.heading, last.touching = (
            car.id,
            car.x,
            car.y,
            car.heading,
            last.touching - 1,
        )
        for other in order[place + 1 :]:
            if cars[other].x - car.x > 7.0:
                break
            near = abs(cars[other].y - car.y) < 7.0 and abs(heights[other] - heights[slot]) < 2.5
            if near and overlap(car, cars[other]):
                total.collisions += last.touching <= 0 or seen[other].touching <= 0
                last.touching = seen[other].touching = 10


def traffic_env(road_map, cars, seed):
    """With the controlled car out of the way. A map that is too small gets as many cars as it holds."""
    config = {"scenarios": road_map, "duration": math.inf, "observation": {"type": "RelativeGoalObservation"}}
    try:
        env = gym.make(ID, config=config | NEVER_ENDS | {"vehicles_count": cars}).unwrapped
    except ValueError as error:
        return traffic_env(road_map, int(str(error).split("has room for ")[1].replace(",", "")), seed)
    env.reset(seed=seed)
    env.vehicle.position, env.vehicle.speed = road_map.points[:, :2].min(axis=0) - 50, 0
    env.restore(env.snapshot())  # which ends the views, and their cost
    return env


def watch(env, seconds):
    seen, totals = np.full(len(env.road_users) - 1, -1, SEEN), np.zeros(1, TOTALS)
    cars, heights = env.road_users[1:].view(np.ndarray), env.simulation.state.cars["z"][0, 1:]
    for _ in range(10 * seconds):
        env.step((0, 0))
        judge(cars, heights, seen, totals)
    return totals[0]


def longest_red(road_map):
    """Of any signal [s]."""
    longest = 0.0
    for signal in np.unique(road_map.phases["signal"]):
        phases, red = road_map.phases[road_map.phases["signal"] == signal], 0.0
        for light, seconds in 2 * list(
            zip(phases["light"], np.diff(phases["until"], prepend=0), strict=True)
        ):
            red = red + seconds if light in (Light.RED, Light.YELLOW) else 0.0
            longest = max(longest, red)
    return longest


def traffic(road_map, file, arguments):
    cells = []
    for cars in (20, round(road_map.lane_lengths.sum() / 100)):
        env = traffic_env(road_map, cars, arguments.seed)
        found = watch(env, arguments.seconds)
        cells.append(
            f"{env.config['vehicles_count']:4} cars {found['metres'] / 1000:6,.0f} km "
            f"{found['collisions']:2.0f} collisions {found['standstill']:4.0f} s standstill"
            + f" {found['jumps']:.0f} jumps {found['flips']:.0f} flips"
            * bool(found["jumps"] + found["flips"])
        )
    return " | ".join(cells) + f" | longest red {longest_red(road_map):.0f} s"


def sumo_speed(file, cars, seconds, seed, like_ours):
    """The mean speed of so many cars that SUMO keeps on the net, each on one random trip after another.

    They are SUMO's default drivers on fixed routes; or `like_ours`, which also go round jams.
    """
    import sumolib

    net, rng = sumolib.net.readNet(str(file)), np.random.default_rng(seed)
    edges, vehicles = [edge for edge in net.getEdges() if edge.allows("passenger")], []
    while len(vehicles) < 40 * cars:
        route, goals, metres = [rng.choice(edges)], [], 0.0
        for goal in rng.choice(edges, 200):
            leg, length = net.getShortestPath(route[-1], goal, vClass="passenger")
            if leg and len(leg) > 1:
                route, goals, metres = route + list(leg[1:]), [*goals, goal.getID()], metres + length
            if metres > 15 * seconds:
                break
        ids = " ".join(edge.getID() for edge in route)
        start = 'depart="0" departPos="random_free" departLane="best"'
        start += f' via="{" ".join(goals[:-1])}"' * (len(goals) > 1)
        vehicles.append(f'<vehicle id="{len(vehicles)}" {start}><route edges="{ids}"/></vehicle>')
        if len(vehicles) >= cars and metres > 15 * seconds and len(vehicles) >= 4 * cars:
            break
    with tempfile.TemporaryDirectory() as folder:
        routes, summary = Path(folder, "routes.xml"), Path(folder, "summary.xml")
        routes.write_text(f"<routes>{OUR_DRIVERS * like_ours}{''.join(vehicles)}</routes>")
        options = f"--max-num-vehicles {cars} --end {seconds} --step-length 0.1 --seed {seed}"
        options += REROUTING * like_ours
        sumo_tool("sumo", "-n", file, "-r", routes, "--summary-output", summary, *options.split())
        steps = [
            (int(step.get("running")), float(step.get("meanSpeed")))
            for step in ElementTree.parse(summary).getroot()
        ]
    running, speeds = np.transpose(steps)
    return np.average(speeds, weights=running)


def speed(road_map, file, arguments):
    if not str(file).removesuffix(".gz").endswith(".net.xml"):
        return None
    cells, seconds = [], min(arguments.seconds, 900)
    for cars in (20, round(road_map.lane_lengths.sum() / 100)):
        env = traffic_env(road_map, cars, arguments.seed)
        found, cars = watch(env, seconds), env.config["vehicles_count"]
        ours = found["metres"] / found["seconds"]
        usual, alike = (sumo_speed(file, cars, seconds, arguments.seed, like) for like in (False, True))
        cells.append(
            f"{cars:4} cars {ours:4.1f} m/s, SUMO {usual:4.1f}: {ours / usual - 1:+5.0%}, "
            f"with our drivers {alike:4.1f}: {ours / alike - 1:+5.0%}"
        )
    return " | ".join(cells)


def trips(road_map, count, seed, worlds, **config):
    """How the reference driver's first `count` trips in each row end, and its longest standstill."""
    envs = gym.make_vec(ID, worlds, config={"scenarios": road_map} | config)
    envs.reset(seed=seed)
    rows, endings = envs.num_envs, {}
    done, stood, gained, longest = np.zeros(rows, int), np.zeros(rows), np.zeros(rows), 0.0
    faults = np.zeros((len(INFRACTIONS), rows), bool)
    for _ in range(count * 20_000):
        _, _, terminated, truncated, info = envs.step(envs.expert_actions())
        faults |= [info[name] for name in INFRACTIONS]
        gained = np.where(terminated | truncated, 0.0, np.minimum(gained, 0.0)) + info["speed"] / 10
        stood = np.where(gained < 0.01, stood + 0.1, 0.0)
        longest = max(longest, stood.max())
        for row in np.flatnonzero(terminated | truncated):
            ending = "success" if info["is_success"][row] else "timeout" if truncated[row] else "lost"
            ending = INFRACTIONS[faults[:, row].argmax()] if faults[:, row].any() else ending
            endings[ending] = endings.get(ending, 0) + int(done[row] < count)
            done[row], faults[:, row] = done[row] + 1, False
        if done.min() >= count or longest > 600:
            break
    return {name: number for name, number in endings.items() if number}, longest


def driver(road_map, file, arguments):
    endings, _ = trips(road_map, 1, 1000 * arguments.seed, arguments.trips, vehicles_count=arguments.cars)
    return f"{endings.pop('success', 0) / arguments.trips:6.1%} {endings or ''}"


def self_play(road_map, file, arguments, drivers=64):
    config = {"controlled_vehicles": drivers, "vehicles_count": 0, "duration": math.inf}
    try:
        endings, longest = trips(road_map, max(arguments.trips // 50, 1), arguments.seed, 2, **config)
    except ValueError as error:
        return self_play(road_map, file, arguments, int(str(error).split("starts for ")[1].split(":")[0]))
    return f"{drivers} drivers: {endings}, longest standstill {longest:.0f} s"


def main():
    parts = {part.__name__: part for part in (traffic, speed, driver, self_play)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", help="of real maps")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--maps", nargs="+", metavar="WORD", help="only those whose name has one of these")
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument("--trips", type=int, default=400)
    parser.add_argument("--cars", type=int, help="around the reference driver (default: as suits the map)")
    parser.add_argument("--each", type=int, default=2, help="how many maps of each style")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as work:
        for name, given in maps(
            arguments.folders, Path(work), arguments.seed, arguments.maps, arguments.each
        ):
            try:
                road_map = highway_nav.load_scenario(given).road_map if isinstance(given, Path) else given
            except ValueError as error:
                print(f"{name[:34]:35} not read: {str(error).split(': ', 1)[1][:70]}")
                continue
            for part in arguments.only:
                if (line := parts[part](road_map, given, arguments)) is not None:
                    print(f"{name[:34]:35}{line}", flush=True)


if __name__ == "__main__":
    main()
