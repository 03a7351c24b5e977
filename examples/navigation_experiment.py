"""PPO with navigation against PPO with only the goal's position, in towns, in the city, or on logs.

python examples/navigation_experiment.py runs/towns --steps 600000
python examples/navigation_experiment.py runs/city --routes city motorway --steps 20000000
python examples/navigation_experiment.py runs/waymo --logs training/ validation/ --steps 20000000

Each finished run is a JSON file in the folder. Start the script again to carry on, or with --report
to print the table and draw the curves of what is there.
"""

import argparse
import itertools
import json
import time
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from train_ppo import ENV_ID, WORLDS, Budget, train

from highway_nav import evaluate, storage
from highway_nav.cli.outputs import Origin, add_overwrite_argument, check_outputs, save_figure
from highway_nav.envs.policies import save_policy
from highway_nav.envs.sb3 import make_vec_env
from highway_nav.evaluation.scores import HELD_OUT_MAP_SEED

VERSION = 2
SCRIPT = "navigation_experiment.py"
MOTORWAYS = {"generation_params": {"style": "motorway", "target_num_endpoints": 30}, "short_trip_chance": 0.0}
# Each setting's title, environment and config.
ROUTES = {
    "long": ("Town routes of 250 to 500 m", ENV_ID, {"goal_distance": [250, 500]}),
    "short": ("Town routes of 30 to 100 m", ENV_ID, {"goal_distance": [30, 100]}),
    "city": ("City traffic", "nav-city-v0", {}),
    "motorway": ("Motorways and their exits", "nav-city-v0", MOTORWAYS | {"goal_distance": [900, 1500]}),
    "logs": ("Logged scenes", "nav-scenario-v0", {}),
}
# The fair trial of the bare goal: any way to it will do, since the car cannot see ours.
ANY_ROUTE = {"navigation_failure_terminal": False, "navigation_failure_reward": 0.0}
COUNTS = (1, 2, 4, 8, 16)
OBSERVATIONS = {
    "goal": {"sparse_goal": True},
    "goal-any-route": {"sparse_goal": True},
    **{f"waypoints-{n}": {"waypoints": n, "feasibility": False} for n in COUNTS},
    **{f"waypoints-{n}+feasibility": {"waypoints": n, "feasibility": True} for n in COUNTS},
}
COLUMNS = {
    "success_rate": "Success",
    "arrival_rate": "Arrival",
    "collision_rate": "Collision",
    "off_road_rate": "Off road",
    "navigation_failure_rate": "Navigation failure",
    "timeout_rate": "Timeout",
    "route_completion": "Route completion",
}
HELD_OUT_MAPS = 50


class Curve(BaseCallback):
    """After each rollout: the steps so far, and how many of its episodes ended and arrived."""

    def __init__(self):
        super().__init__()
        self.points, self.outcomes = [], []

    def _on_step(self):
        infos = self.locals["infos"]
        self.outcomes += [infos[row]["is_success"] for row in np.flatnonzero(self.locals["dones"])]
        return True

    def _on_rollout_end(self):
        self.points.append([self.num_timesteps, len(self.outcomes), int(sum(self.outcomes))])
        self.outcomes = []


def arrival_curve(points, bins=12):
    """Steps, and the share of arrivals among the episodes that ended since the bin before."""
    parts = np.array_split(np.array(points, float), min(bins, len(points)))
    return np.array([(part[-1, 0], part[:, 2].sum() / max(part[:, 1].sum(), 1)) for part in parts]).T


def config_of(routes, observation, settings):
    _, env_id, config = ROUTES[routes]
    # The lane frame follows the route, so it would show the way to those who are not to see it.
    sensor = {"type": "Driving"} if env_id == ENV_ID else {"type": "CityDriving", "lane_frame": False}
    config = config | {"observation": sensor | OBSERVATIONS[observation]}
    config |= {"scenarios": settings["logs"][0]} if routes == "logs" else {"num_maps": settings["maps"]}
    config |= {"vehicles_count": settings["traffic"]} if env_id == ENV_ID else {}
    return config | (ANY_ROUTE if observation == "goal-any-route" else {})


def origin_of(path, settings):
    return Origin(SCRIPT, settings | {"name": path.stem})


def run(path, env, env_id, config, seed, settings):
    curve, start = Curve(), time.process_time()
    model = train(env, Budget(settings["steps"], clock=lambda: curve.num_timesteps), seed, [curve])
    seconds = time.process_time() - start
    with origin_of(path, settings).stamping():
        save_policy(model, path.with_suffix(".zip"), config, env_id)
    unseen = {"scenarios": settings["logs"][1]} if "scenarios" in config else {}
    result = evaluate(
        path.with_suffix(".zip"), None, unseen, episodes=settings["episodes"], maps=HELD_OUT_MAPS
    )
    return {"cpu_seconds": seconds, "curve": curve.points, "result": result.as_dict()}


def unfinished(folder, grid):
    paths = {folder / f"{routes}_{name}_{seed}.json": (seed, routes, name) for seed, routes, name in grid}
    return {path: cell for path, cell in paths.items() if not path.exists()}


def run_grid(cells, settings):
    held = {}  # Environments share the maps that any of them holds, so these are built once.
    for path, (seed, routes, observation) in cells.items():
        env_id, config = ROUTES[routes][1], config_of(routes, observation, settings)
        env = make_vec_env(env_id, WORLDS, config)
        if routes not in held and routes != "logs":
            maps = {"map_seed": HELD_OUT_MAP_SEED, "num_maps": min(HELD_OUT_MAPS, settings["episodes"])}
            held[routes] = env, make_vec_env(env_id, WORLDS, config | maps, seed=0)
            held[routes][1].reset()
        record = {"version": VERSION, "routes": routes, "observation": observation, "seed": seed}
        record |= {"settings": settings, **run(path, env, env_id, config, seed, settings)}
        with storage.replacing(path) as draft:
            draft.write_text(json.dumps(record))
        print(f"{path.stem}: {record['result']['success_rate']:.1%} success", flush=True)


def read_runs(folder):
    runs = [json.loads(path.read_text()) for path in sorted(folder.glob("*_*_*.json"))]
    for run in runs:
        if run["version"] == 1:  # It counted every arrival as a success.
            run["result"]["arrival_rate"] = run["result"].pop("success_rate")
    return sorted(runs, key=lambda run: list(OBSERVATIONS).index(run["observation"]))


def over_seeds(runs, key):
    values = 100 * np.array([run["result"].get(key, np.nan) for run in runs])
    return (
        "unknown"
        if np.isnan(values).any()
        else f"{values.mean():.1f} ({values.min():.0f}-{values.max():.0f})"
    )


def report(runs, picture, origin):
    """A Markdown table in per cent, as the mean and range over seeds, and the training curves."""
    cells = defaultdict(lambda: defaultdict(list))
    for run in runs:
        cells[run["routes"]][run["observation"]].append(run)
    print("| Routes | Observation | Seeds |", " | ".join(COLUMNS.values()), "|")
    print("|---" * (3 + len(COLUMNS)) + "|")
    size = 2 + 4 * len(cells), 4
    figure, (panels,) = plt.subplots(
        1, len(cells), figsize=size, sharey=True, squeeze=False, layout="constrained"
    )
    for routes, panel in zip([name for name in ROUTES if name in cells], panels, strict=True):
        for observation, seeds in cells[routes].items():
            texts = [over_seeds(seeds, key) for key in COLUMNS]
            print(f"| {routes} | {observation} | {len(seeds)} |", " | ".join(texts), "|")
            plot_seeds(panel, observation, np.array([arrival_curve(run["curve"]) for run in seeds]))
        panel.set(title=ROUTES[routes][0], xlabel="million steps", ylim=(0, 100))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("arrival in training [%]")
    lines = {line.get_label(): line for panel in panels for line in panel.lines}
    figure.legend(lines.values(), lines.keys(), loc="outside right center", frameon=False)
    save_figure(figure, picture, origin, dpi=100)
    plt.close(figure)


def plot_seeds(panel, observation, curves):
    options = OBSERVATIONS[observation]
    color = f"C{COUNTS.index(options['waypoints'])}" if "waypoints" in options else "black"
    steps, arrival = curves[0, 0] / 1e6, 100 * curves[:, 1]
    style = "--" if options.get("feasibility") or observation == "goal-any-route" else "-"
    panel.plot(steps, arrival.mean(axis=0), style, color=color, label=observation)
    panel.fill_between(steps, arrival.min(axis=0), arrival.max(axis=0), color=color, alpha=0.1, linewidth=0)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=600_000, help="for each run (default: %(default)s)")
    parser.add_argument("--traffic", type=int, default=0, help="cars in towns (default: %(default)s)")
    parser.add_argument("--maps", type=int, default=64, help="to train on (default: %(default)s)")
    parser.add_argument("--episodes", type=int, default=200, help="to score (default: %(default)s)")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument(
        "--routes", nargs="+", choices=ROUTES, help="default: long short, or logs with --logs"
    )
    parser.add_argument("--logs", nargs=2, type=Path, metavar=("TRAIN", "TEST"), help="two folders of scenes")
    parser.add_argument("--observations", nargs="+", choices=OBSERVATIONS, default=list(OBSERVATIONS))
    parser.add_argument("--report", action="store_true", help="train nothing")
    add_overwrite_argument(parser)
    arguments = parser.parse_args(argv)
    folder, cells = arguments.folder, {}
    settings = {key: getattr(arguments, key) for key in ("steps", "traffic", "maps", "episodes")}
    routes = arguments.routes or (["logs"] if arguments.logs else ["long", "short"])
    if arguments.logs:
        settings["logs"] = [str(path.resolve()) for path in arguments.logs]
    if not arguments.report:
        if "logs" in routes and not (arguments.logs and all(map(Path.exists, arguments.logs))):
            parser.error("--logs must name two folders or files that exist")
        if settings["steps"] < 10_000 or settings["episodes"] < 1:
            parser.error("--steps must be at least 10000, and --episodes at least 1")
        for run in read_runs(folder):
            if run["settings"] != settings:
                parser.error(f"{folder} holds runs with {run['settings']}: use those, or another folder")
        cells = unfinished(folder, itertools.product(arguments.seeds, routes, arguments.observations))
        folder.mkdir(parents=True, exist_ok=True)
    picture, origin = folder / "curves.png", Origin(SCRIPT, {"of": "the runs beside it"})
    policies = {path.with_suffix(".zip"): origin_of(path, settings) for path in cells}
    try:
        check_outputs(policies | {picture: origin}, arguments.overwrite)
    except OSError as error:
        parser.error(str(error))
    run_grid(cells, settings)
    if not (runs := read_runs(folder)):
        parser.error(f"{folder} holds no runs")
    report(runs, picture, origin)


if __name__ == "__main__":
    main()
