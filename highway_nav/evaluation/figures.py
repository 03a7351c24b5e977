"""The figures that `evaluate` reports, from the records of its episodes."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from highway_nav.evaluation.intervals import count_interval, mean_interval, rate_interval, share_interval
from highway_nav.evaluation.records import PENALTIES
from highway_nav.maps.scenario import KINDS

LEAST_TIME_TO_COLLISION = 0.95
"""[s] nuPlan's bound."""

Record = dict[str, Any]

# Each is the share of records in which its entry is true, or above zero.
RATES: dict[str, Callable[[Record], Any]] = {
    "success_rate": itemgetter("success"),
    "arrival_rate": itemgetter("arrived"),
    "collision_rate": itemgetter("crashed"),
    "at_fault_rate": itemgetter("at_fault_collisions"),
    **{f"{kind}_collision_rate": itemgetter(f"{kind}_collisions") for kind in KINDS},
    "off_road_rate": itemgetter("off_roads"),
    "red_light_rate": itemgetter("red_lights"),
    "stop_sign_rate": itemgetter("stop_signs"),
    "navigation_failure_rate": itemgetter("navigation_failure"),
    "timeout_rate": itemgetter("timed_out"),
    "close_call_rate": lambda record: record["min_time_to_collision"] <= LEAST_TIME_TO_COLLISION,
}
# These are means of an entry: first those between 0 and 1, then the others.
SHARES = {name: itemgetter(name) for name in ("driving_score", "route_completion", "comfort")}
MEANS = {
    "mean_return": itemgetter("return"),
    "travel_time": itemgetter("travel_time"),
    "min_time_to_collision": itemgetter("min_time_to_collision"),
}


def figures_of(records: Sequence[Record], starts: np.ndarray) -> dict[str, Any]:
    """Fields of `Evaluation`. Records with the same number in `starts` are one sample, repeated."""
    figures: dict[str, Any] = {}
    intervals: dict[str, tuple[float, float] | None] = {}
    for entries, kind, interval_of in (
        (RATES, bool, rate_interval),
        (SHARES, float, share_interval),
        (MEANS, float, mean_interval),
    ):
        for name, entry in entries.items():
            values = [entry(record) for record in records]
            known = np.array([value is not None for value in values])
            column = np.array([kind(value) for value in values if value is not None], float)
            figures[name] = float(column.mean()) if len(column) else None
            intervals[name] = interval_of(column, starts[known]) if len(column) else None
    for name in "travel_time", "min_time_to_collision":
        if interval := intervals[name]:
            intervals[name] = max(interval[0], 0.0), interval[1]
    kilometres = sum(record["distance"] for record in records) / 1000
    counts = {
        name: sum(record[name] for record in records)
        for name in (*PENALTIES, "at_fault_collisions")
        if records[0][name] is not None and kilometres > 0
    }
    total = sum(counts.get(name, 0) for name in PENALTIES)
    intervals["infractions_per_km"] = count_interval(total, kilometres) if counts else None
    return figures | {
        "kilometres": kilometres,
        "infractions_per_km": total / kilometres if counts else None,
        "per_km": {name: count / kilometres for name, count in counts.items()},
        "intervals": {name: interval for name, interval in intervals.items() if interval is not None},
    }
