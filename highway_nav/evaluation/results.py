"""`Evaluation`: a policy's figures and records, as a table and as files."""

import csv
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from highway_nav import checks, storage
from highway_nav.envs.config import copied
from highway_nav.evaluation.figures import MEANS, RATES, SHARES, Record
from highway_nav.evaluation.recordings import Recording
from highway_nav.maps.scenario import KINDS

FORMAT, FORMAT_VERSION = "highway-nav/evaluation", 1

_ROWS = list(dict.fromkeys(["success_rate", "driving_score", *RATES, *SHARES, "infractions_per_km", *MEANS]))
_BY_KIND = {f"{kind}_collision_rate": f"  with {kind}s" for kind in KINDS}
_TITLES = _BY_KIND | {
    "at_fault_rate": "  at fault",
    "travel_time": "travel time [s]",
    "min_time_to_collision": "least time to collision [s]",
}


@dataclass(frozen=True)
class Evaluation:
    """Rates are shares of records. A figure that the task does not judge is None."""

    success_rate: float  # arrival with no infraction; on a task with no goal, just no infraction
    driving_score: float | None
    arrival_rate: float | None
    collision_rate: float
    at_fault_rate: float  # a collision that was the policy's fault
    vehicle_collision_rate: float
    pedestrian_collision_rate: float
    cyclist_collision_rate: float
    obstacle_collision_rate: float
    off_road_rate: float
    red_light_rate: float | None
    stop_sign_rate: float | None
    navigation_failure_rate: float | None
    timeout_rate: float | None
    close_call_rate: float  # The time to collision fell to nuPlan's bound.
    route_completion: float | None
    comfort: float  # the share of time within nuPlan's bounds
    infractions_per_km: float | None
    per_km: dict[str, float]  # the same by kind
    kilometres: float
    mean_return: float
    travel_time: float | None  # of those who arrived [s]
    min_time_to_collision: float  # the mean of each trip's least [s]
    intervals: dict[str, tuple[float, float]]  # at 95%
    episodes: int
    distinct_episodes: int  # Those that start alike count as one, here and in the intervals.
    trips: int  # one for each controlled car of each episode
    maps: int  # that episodes ran on
    available_maps: int
    skipped: list[str]  # what could not be scored, and why
    seed: int
    suite: str | None
    version: str  # of highway-nav
    env_id: str
    policy: str | None  # a baseline's name, or a file's path
    config: dict[str, Any]  # as given to the environment, less what JSON cannot hold
    unsaved: list[str]  # the keys of that
    records: list[Record] = field(repr=False)  # one for each trip
    _replay: Callable[[int, int], Recording] = field(repr=False, compare=False)

    def recording(self, episode: int, agent: int = 0) -> Recording:
        """One of the episodes, driven again with the very same actions."""
        return self._replay(checks.integer("episode", episode, 0, self.episodes - 1), agent)

    def as_dict(self) -> dict[str, Any]:
        """All but the records, ready for `json.dumps`."""
        return copied({item.name: getattr(self, item.name) for item in fields(self) if item.repr})

    def save(self, path: storage.FilePath) -> None:
        """The records as a .csv, or everything as a .json."""
        save_results({"policy": self}, path)

    def __str__(self) -> str:
        return table({self.policy or "policy": self})


def table(evaluations: Mapping[str, Evaluation]) -> str:
    """A column for each, between what was run and what was skipped."""
    results = evaluations.values()
    names = [
        name
        for name in _ROWS
        if any(
            getattr(each, name) if name in _BY_KIND else getattr(each, name) is not None for each in results
        )
    ]
    columns = [["", *(_TITLES.get(name, name.removesuffix("_rate").replace("_", " ")) for name in names)]]
    columns += [[title, *(_cell(each, name) for name in names)] for title, each in evaluations.items()]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    rows = ["   ".join(row).rstrip() for row in zip(*padded, strict=True)]
    skipped = dict.fromkeys(f"skipped {fault}" for each in results for fault in each.skipped)
    return "\n".join([*dict.fromkeys(map(_heading, results)), *rows, *skipped])


def _cell(result: Evaluation, name: str) -> str:
    value, interval = getattr(result, name), result.intervals.get(name)
    if value is None:
        return "     -"
    if name in RATES or name in SHARES:
        return f"{value:6.1%} [{100 * interval[0]:.1f}, {100 * interval[1]:.1f}]"  # type: ignore[index]
    digits = 2 if abs(value) < 10 else 1
    return f"{value:6.{digits}f}" + (" [{1:.{0}f}, {2:.{0}f}]".format(digits, *interval) if interval else "")


def _heading(result: Evaluation) -> str:
    repeats = f" ({result.distinct_episodes} distinct)" if result.distinct_episodes < result.episodes else ""
    trips = f" with {result.trips} trips" if result.trips > result.episodes else ""
    of_all = f" of {result.available_maps}" if result.maps < result.available_maps else ""
    return (
        f"{f'suite {result.suite}' if result.suite else result.env_id}, highway-nav {result.version}: "
        f"{result.episodes} episodes{repeats}{trips} on {result.maps}{of_all} maps, "
        "with 95% confidence intervals"
    )


def check_results_path(path: storage.FilePath) -> str:
    """Its suffix, if results can be saved there."""
    suffix = checks.one_of("format of results", Path(path).suffix.lower(), (".csv", ".json"))
    storage.check_writable(path)
    return suffix


def save_results(evaluations: Mapping[str, Evaluation], path: storage.FilePath) -> None:
    is_json = check_results_path(path) == ".json"
    with storage.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        if is_json:
            results = {name: each.as_dict() | {"records": each.records} for name, each in evaluations.items()}
            json.dump({"format": FORMAT, "version": FORMAT_VERSION, "results": results}, file)
            return
        rows = [
            {"policy": each.policy or name, "suite": each.suite, "version": each.version} | record
            for name, each in evaluations.items()
            for record in each.records
        ]
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows({key: _as_text(value) for key, value in row.items()} for row in rows)


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a name that starts as a formula does."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def load_results(path: storage.FilePath) -> dict[str, dict[str, Any]]:
    """What `save_results` wrote as JSON: by each column's title, its `as_dict` and its `records`."""
    try:
        saved = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: truncated, or not JSON ({error})") from None
    is_ours = isinstance(saved, dict) and saved.get("format") == FORMAT
    if not (is_ours and isinstance(saved.get("results"), dict) and saved["results"]):
        raise ValueError(f"{path}: not a file of results, as `highway-nav evaluate --output` saves")
    if checks.integer(f"{path}: its version", saved.get("version")) > FORMAT_VERSION:
        raise ValueError(f"{path}: evaluation format version {saved['version']} needs a newer highway-nav")
    return saved["results"]
