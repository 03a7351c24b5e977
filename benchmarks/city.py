"""How full, how hard and how fast `nav-city-v0` is. The collisions of others are judged from poses."""

import argparse
import json
from collections import Counter
from typing import Any

import gymnasium as gym
import numba
import numpy as np

import highway_nav
from highway_nav.cli.timing import batch_steps_per_second, steps_per_second, yardstick
from highway_nav.evaluation.baselines import baseline

NEAR, MOVING = 50.0, 0.5  # [m], [m/s]
INFRACTIONS = ("crashed", "off_road", "navigation_failure", "red_light", "stop_sign")


@numba.njit
def overlap(a, b):
    for heading in (a.heading, a.heading + np.pi / 2, b.heading, b.heading + np.pi / 2):
        apart = abs((b.x - a.x) * np.cos(heading) + (b.y - a.y) * np.sin(heading))
        for box in (a, b):
            turn = box.heading - heading
            apart -= (box.length * abs(np.cos(turn)) + box.width * abs(np.sin(turn))) / 2
        if apart > 0:
            return False
    return abs(a.z - b.z) < 2.5


@numba.njit
def overlaps(cars, counted):
    """Rows of a world and two slots, among those who are not controlled."""
    found = []
    for world in np.flatnonzero(counted):
        slots = np.flatnonzero(cars[world]["present"] & ~cars[world]["controlled"])
        slots = slots[np.argsort(cars[world]["x"][slots])]
        for rank, first in enumerate(slots):
            a = cars[world, first]
            for second in slots[rank + 1 :]:
                b = cars[world, second]
                if b.x - a.x > 13:
                    break
                if abs(b.y - a.y) < (a.length + b.length) / 2 + 2 and overlap(a, b):
                    found.append((world, first, second))
    return found


def trips(
    env_id: str, config: dict, driver: str, worlds: int, episodes: int, seed: int, watch: Any = None
) -> Counter:
    """Every world drives as many episodes, so that short ones count no more than long ones."""
    envs, tally = gym.make_vec(env_id, worlds, config=config), Counter[Any]()
    envs.reset(seed=seed)
    act, done, faulty, resting = baseline(driver, envs), np.zeros(worlds, int), *np.zeros((2, worlds), bool)
    while (counted := (done < episodes) & ~resting).any() or resting.any():
        _, _, terminated, truncated, info = envs.step(act())
        faulty |= np.any([info[name] for name in INFRACTIONS], axis=0)
        resting = terminated | truncated
        for world in np.flatnonzero(resting & counted):
            tally.update(name for name in (*INFRACTIONS, "at_fault") if info[name][world])
            tally.update(trips=1, success=int(info["is_success"][world] and not faulty[world]))
            tally.update(timeout=int(not terminated[world]))
        tally.update(highway_nav.HAZARDS[kind] for kind in info["hazard"][counted & (info["hazard"] >= 0)])
        if watch:
            watch(envs, counted, resting, info)
        done, faulty = done + resting, faulty & ~resting
        resting &= (done < episodes).any()
    return tally


class Census:
    def __init__(self) -> None:
        self.near, self.moving, self.kinds = list[Any](), list[Any](), Counter[str]()
        self.pairs, self.metres, self.steps = set[Any](), 0.0, 0
        self.episodes: Any = 0
        self.trips = list[Any]()  # of each count

    def __call__(self, envs: Any, counted: np.ndarray, ended: np.ndarray, info: dict) -> None:
        cars = envs.simulation.state.cars
        for world, first, second in overlaps(cars, counted):
            a, b = sorted((cars[world, first], cars[world, second]), key=lambda car: car["id"])
            self.pairs.add(
                (world, (self.episodes + 0 * ended)[world], a["id"], b["id"], a["kind"], b["kind"])
            )
        self.episodes, self.steps = self.episodes + ended, self.steps + 1
        if self.steps % 10 == 0:
            users = envs.road_users[counted]
            ego, others = users[:, :1], users[:, 1:]
            near = others["present"] & (np.hypot(others["x"] - ego["x"], others["y"] - ego["y"]) < NEAR)
            self.trips += (self.episodes * len(ended) + np.arange(len(ended)))[counted].tolist()
            self.near += near.sum(axis=1).tolist()
            self.moving += (near & (others["speed"] > MOVING)).sum(axis=1).tolist()
            self.metres += others["speed"][others["present"] & (others["kind"] == 0)].sum()
            sizes = np.digitize(others["length"][near], [5.4, 7, 10.5])
            names = np.array(["car", "van", "truck", "bus", "pedestrian", "cyclist", "obstacle"])
            self.kinds.update(
                names[np.where(others["kind"][near] == 0, sizes, others["kind"][near] + 3)].tolist()
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help="real maps to fill in place of generated cities")
    parser.add_argument("--seed", type=int, default=50_000)
    parser.add_argument("--episodes", type=int, default=8, help="in each of 128 worlds")
    parser.add_argument("--config", type=json.loads, default={})
    parser.add_argument("--only", nargs="+", default=["expert", "blind", "one-ray", "hazards", "speed"])
    arguments = parser.parse_args()
    env_id, config = "nav-city-v0", {"map_seed": arguments.seed}
    if arguments.scenarios:
        env_id, config = (
            "nav-scenario-v0",
            highway_nav.FULL_STREETS | {"scenarios": arguments.scenarios, "replay": False},
        )
    config |= arguments.config
    _kept = gym.make_vec(env_id, 512, config=config)  # While it holds the maps, the other batches share them.
    _kept.reset(seed=0)
    for driver in [name for name in arguments.only if name not in ("hazards", "speed")]:
        census = Census() if driver == "expert" else None
        tally = trips(env_id, config, driver, 128, arguments.episodes, arguments.seed, census)
        count = tally.pop("trips")
        print(
            f"{driver}, {count} trips:",
            ", ".join(f"{name} {n / count:.1%}" for name, n in tally.most_common()),
        )
        if census:
            print(f"  within {NEAR:g} m: {np.mean(census.near):.1f}, moving {np.mean(census.moving):.1f}")
            trip = np.unique(census.trips, return_inverse=True)[1]
            near, moving = (
                np.mean(np.bincount(trip, each) / np.bincount(trip)) for each in (census.near, census.moving)
            )
            print(f"  the same with every trip counted alike: {near:.1f}, moving {moving:.1f}")
            print("  5th, 50th and 95th percentiles:", np.percentile(census.near, [5, 50, 95]))
            print(
                "  "
                + ", ".join(
                    f"{name} {n / census.kinds.total():.1%}" for name, n in census.kinds.most_common()
                )
            )
            kinds = Counter((int(pair[4]), int(pair[5])) for pair in census.pairs)
            print(
                f"  {len(census.pairs)} overlaps in {census.metres / 1000:,.0f} km, by kinds: {dict(kinds)}"
            )
    for hazard in highway_nav.HAZARDS if "hazards" in arguments.only else ():
        placed = config | {"hazards": [hazard], "hazard_rate": 0, "goal_distance": [300, 400], "num_maps": 16}
        for driver, density in (("expert", 0), ("blind", 0), ("expert", 1)):
            tally = trips(env_id, placed | {"density": density}, driver, 100, 1, arguments.seed)
            print(
                f"{hazard}, {driver}, density {density}, of 100:",
                {key: tally[key] for key in (hazard, "crashed", "success")},
            )
    for worlds in (256, 1, 16, 1024) if "speed" in arguments.only else ():
        rate = batch_steps_per_second(gym.make_vec(env_id, worlds, config=config), 2.0)
        print(f"{worlds} worlds: {rate:,.0f} steps/s = {rate / yardstick():.2f} C")
    if "speed" in arguments.only:
        rate = steps_per_second(gym.make(env_id, config=config | {"num_maps": 8}))
        print(f"gym.make: {rate:,.0f} steps/s = {rate / yardstick():.2f} C")


if __name__ == "__main__":
    main()
