"""`highway-nav replay`: shows recordings, or the episodes of an evaluation."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from highway_nav import checks
from highway_nav.cli.game.replay import Replay
from highway_nav.cli.game.screens import add_screen_arguments, present, set_overlays
from highway_nav.envs.policies import ENV_IDS, load_policy
from highway_nav.evaluation.actors import names_a_file
from highway_nav.evaluation.recordings import Recording
from highway_nav.evaluation.results import load_results
from highway_nav.evaluation.scores import driven_again

Episodes = list[Callable[[], Recording]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, help="a recording, a folder of them, or the .json of `highway-nav evaluate -o`")
    add("--episode", type=int, metavar="N", help="of the results (default: those that failed, in turn)")
    add("--policy", metavar="NAME", help="a baseline of the results, or where their policy's file is now")
    add("--start", type=float, default=0.0, metavar="S", help="seconds to skip; -10 shows the last ten")
    add_screen_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    present(partial(new_replay, arguments), arguments)


def new_replay(arguments: argparse.Namespace) -> Replay:
    path, start = arguments.source, checks.real("--start", arguments.start)
    if path.suffix.lower() == ".csv":
        raise ValueError(f"{path} holds only the records: save the results as .json to replay them")
    if path.suffix.lower() == ".json":
        try:
            episodes = _evaluated(path, arguments.policy, arguments.episode)
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{path}: its results are damaged ({error!r})") from None
    elif arguments.episode is not None or arguments.policy is not None:
        raise ValueError("--episode and --policy choose among the results in a .json, not among recordings")
    else:
        files = sorted(path.glob("*.npz")) if path.is_dir() else [path]
        if not files:
            raise ValueError(f"{path} holds no recordings, which end in .npz")
        episodes = [partial(_loaded, file) for file in files]
    replay = Replay(episodes, arguments.size, start)
    set_overlays(replay, arguments)
    return replay


def _loaded(path: Path) -> Recording:
    recording = Recording.load(path)
    recording.title = recording.title or path.stem
    return recording


def _evaluated(path: Path, given: str | None, episode: int | None) -> Episodes:
    results = load_results(path)
    if given is not None and given not in results and (not names_a_file(given) or "policy" not in results):
        raise ValueError(f"{path} has results for {', '.join(results)}, and not for {given}")
    title = next(iter(results)) if given is None else given if given in results else "policy"
    result = results[title]
    name = result["policy"] if given in (None, title) else given
    checks.one_of("environment", result["env_id"], ENV_IDS)  # Gymnasium imports the module that an id names.
    if lacking := ["policy"] * (name is None) + result["unsaved"]:
        raise ValueError(
            f"{path} lacks its {', '.join(lacking)}, which only Python had. "
            "There, save an episode with result.recording(episode).save(path)"
        )
    if episode is not None:
        checks.integer("--episode", episode, 0, result["episodes"] - 1)
    records = [each for each in result["records"] if episode in (None, each["episode"])]
    failed = [each for each in records if not each["success"]]
    if episode is None:
        print(
            f"{len(failed)} of {len(records)} trips of {name} failed. Showing {'those' if failed else 'all'}."
        )
        records = failed or records
    policy = load_policy(name) if names_a_file(name) else name
    return [partial(_driven, path, result, policy, Path(name).name, record) for record in records]


def _driven(path: Path, result: dict[str, Any], policy: Any, name: str, record: dict[str, Any]) -> Recording:
    try:
        recording = driven_again(result, policy, record)
        as_scored = (recording.ending, len(recording.frames) - 1) == (record["ending"], record["steps"])
        version, car = result["version"], f", car {record['agent']}" * (result["trips"] > result["episodes"])
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path}: its results are damaged ({error!r})") from None
    recording.title = f"{name}, episode {record['episode']}{car}"
    if not as_scored:
        recording.title += " (not as scored)"
        print(
            f"Episode {record['episode']} ran differently when highway-nav {version} scored it: "
            f"its ending was {record['ending']}, after {record['steps']} steps."
        )
    return recording
