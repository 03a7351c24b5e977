"""PufferDrive's workload, with waypoints and feasibility on top, through gym.make_vec on one core.

74 worlds on a scene of about 3,000 map segments, each with 14 controlled and 27 static or replayed cars.
Actions are random, a log lasts 91 steps, and all 200 road slots are filled. PufferDrive's C core makes 2.0 C.
"""

import itertools

import gymnasium as gym
import numpy as np

import highway_nav
from highway_nav.cli.timing import report, seconds_per_call, steps_per_second
from highway_nav.maps.scenario import Scenario, Track
from highway_nav.sim.sensors.elements import build_elements

WORLDS, CONTROLLED, REPLAYED, STATIC, STEPS = 74, 14, 14, 13, 91


def logged_scene():
    """A town with a log of its own traffic. The last cars stand still at the side of the road."""
    town, count = highway_nav.generate_map(0, target_num_endpoints=20), CONTROLLED + REPLAYED + STATIC
    env = gym.make("nav-scenario-v0", config={"scenarios": town, "vehicles_count": count - 1}).unwrapped
    env.reset(seed=0)
    frames = []
    for _ in range(STEPS):
        frames.append(env.frame().cars)
        env.step(env.expert_action())
    logs = np.stack(frames, axis=1)
    logs = logs[np.argsort(-logs["speed"].sum(axis=1))]
    static = logs[-STATIC:]
    static[:] = static[:, :1]
    static["x"] -= 4.5 * np.sin(static["heading"])
    static["y"] += 4.5 * np.cos(static["heading"])
    static["speed"] = 0.0
    valid = np.ones(STEPS, np.bool_)
    tracks = [
        Track(
            str(n), "vehicle", 5, 2, np.c_[log["x"], log["y"]], log["heading"], log["speed"], log["z"], valid
        )
        for n, log in enumerate(logs)
    ]
    return Scenario("town", town, 0.1, tracks)


def make(scene, copy=False, **observation):
    config = {
        "scenarios": scene,
        "controlled_vehicles": CONTROLLED,
        "vehicles_count": 0,
        "observation": {"type": "RoadGraph", **observation},
    }
    envs = gym.make_vec("nav-scenario-v0", num_envs=WORLDS, config=config, copy=copy)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-1, 1, (257, envs.num_envs, 2)).astype(np.float32)
    return envs, itertools.cycle(actions).__next__


def describe(scene):
    """What the workload really is, measured over two logs' length."""
    envs, policy = make(scene, flatten=False)
    steps = []
    for _ in range(2 * STEPS):
        observation, _, terminated, truncated, _ = envs.step(policy())
        filled = [(observation[part][..., 4] > 0).sum(axis=1).mean() for part in ("segments", "vehicles")]
        steps.append([*filled, (terminated | truncated).mean()])
    segments, vehicles, ending = np.mean(steps, axis=0)
    elements = len(build_elements(highway_nav.Navigator(scene.road_map)).rows)
    report("map segments; agents", f"{elements:,}; {envs.num_envs:,}", "about 3,000; 1,024")
    report("filled road slots; filled car slots", f"{segments:.1f}; {vehicles:.1f}", "200")
    report("steps per episode", f"{1 / ending:.0f}", "at most 91")


def measure(name, scene, target="", read=False, **options):
    """The yardstick takes turns with the workload, so that both meet the same load on the machine."""
    (envs, policy), cartpole = make(scene, **options), gym.make("CartPole-v1")

    def step():
        observations = envs.step(policy())[0]
        return observations.max() if read else None

    rate = yardstick = 0.0
    for _ in range(4):
        rate = max(rate, envs.num_envs / seconds_per_call(step))
        yardstick = max(yardstick, steps_per_second(cartpole, itertools.cycle((0, 1, 1, 0)).__next__, 0.5))
    report(f"agent-steps/s, {name} (C = {yardstick:,.0f})", f"{rate:,.0f} = {rate / yardstick:.1f} C", target)


def main():
    scene = logged_scene()
    describe(scene)
    measure("a new array at each step", scene, "4 C", copy=True)
    measure("copy=False", scene, "4 C")
    measure("and every value is then read", scene, read=True)
    measure("with each segment's feasibility", scene, segment_feasibility=True)


if __name__ == "__main__":
    main()
