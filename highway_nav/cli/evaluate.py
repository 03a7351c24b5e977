"""`highway-nav evaluate`: scores a policy, beside the baselines."""

import argparse
import json
from pathlib import Path
from typing import Any

from highway_nav.envs.config import updated
from highway_nav.envs.policies import DEFAULT_ENV, PRETRAINED, load_policy
from highway_nav.evaluation.actors import names_a_file
from highway_nav.evaluation.baselines import BASELINES
from highway_nav.evaluation.results import check_results_path, save_results, table
from highway_nav.evaluation.scores import DEFAULT_MAPS, Benchmark
from highway_nav.evaluation.suites import SUITES
from highway_nav.evaluation.trials import DEFAULT_EPISODES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenes", nargs="*", type=Path, help="maps, logs or folders of them (default: generated maps)")
    add("--policy", metavar="FILE", help=f"a saved model, or one of {', '.join(BASELINES)}")
    add("--suite", choices=SUITES, help="a fixed set of episodes, whose figures compare between papers")
    add("--env", metavar="ID", help=f"default: the policy's own, or {DEFAULT_ENV}")
    add("--config", metavar="JSON", default="{}", help="merged over the policy's own config")
    add("--traffic", type=int, metavar="N", help="generated cars, beside any in a log")
    add("--episodes", type=int, help=f"default: {DEFAULT_EPISODES}, a suite's, or each logged car once")
    add("--maps", type=int, help=f"held-out maps (default: {DEFAULT_MAPS})")
    add("--seed", type=int, default=0, help="of the first episode (default: %(default)s)")
    add("--no-baselines", action="store_true", help="score only the policy")
    add("--json", action="store_true", help="print JSON instead of a table")
    add(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="save each episode's record as .csv, or as .json for `highway-nav replay`; may be repeated",
    )


def run(arguments: argparse.Namespace) -> None:
    try:
        config = updated({}, json.loads(arguments.config))
    except json.JSONDecodeError as error:
        raise ValueError(f"--config is not JSON: {error}") from None
    if arguments.traffic is not None:
        config["vehicles_count"] = arguments.traffic
    env_id, given = arguments.env, arguments.policy
    if arguments.scenes:
        env_id, config["scenarios"] = env_id or "nav-scenario-v0", arguments.scenes
    for path in arguments.output:
        check_results_path(path)
        if path.exists() and any(scene.exists() and path.samefile(scene) for scene in arguments.scenes):
            raise ValueError(f"{path} is a source, and is never replaced: give another output")
    saved = load_policy(given) if names_a_file(given) else None
    # By each column's title: the policy, and its name.
    policies: dict[str, tuple[Any, str]] = (
        {"policy" if saved else given: (saved or given, given)} if given else {}
    )
    if arguments.no_baselines and not policies:
        raise ValueError("--no-baselines leaves nothing to score without --policy")
    options = {name: getattr(arguments, name) for name in ("suite", "episodes", "maps", "seed")}
    benchmark = Benchmark(env_id, config, load_policy(given) if given == PRETRAINED else saved, **options)
    if not arguments.no_baselines:
        policies |= {name: (name, name) for name in benchmark.baselines}
    results = {title: benchmark.score(*policy, progress=True) for title, policy in policies.items()}
    if arguments.json:
        print(json.dumps({name: result.as_dict() for name, result in results.items()}))
    else:
        print(table(results))
    for path in arguments.output:
        save_results(results, path)
