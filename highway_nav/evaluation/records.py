"""From the samples of one agent's trip to its record."""

import math
from typing import Any, NamedTuple

import numpy as np

from highway_nav.evaluation.comfort import is_comfortable
from highway_nav.maps.scenario import KINDS
from highway_nav.sim.city.config import HAZARDS
from highway_nav.sim.engine.task import Task
from highway_nav.sim.tasks.stock.base import StockTask
from highway_nav.sim.tasks.stock.highway import HighwayTask
from highway_nav.sim.tasks.stock.roundabout import RoundaboutTask

INFRACTIONS = ("crashed", "off_road", "red_light", "stop_sign")
"""The flags of `info` that rule out a success.

A navigation failure is not one: a car that misses a turn and goes round breaks no rule of the road.
"""
PENALTIES = {
    "vehicle_collisions": 0.6,
    "pedestrian_collisions": 0.5,
    "cyclist_collisions": 0.6,
    "obstacle_collisions": 0.65,
    "off_roads": 0.65,
    "red_lights": 0.7,
    "stop_signs": 0.8,
}
"""The infractions that a record counts, each with its factor in the CARLA Leaderboard 2.0."""

# If several came at once, the first is named.
_ENDINGS = {
    "off_road": "off_road",
    "crashed": "collision",
    "is_success": "arrived",
    "navigation_failure": "navigation_failure",
    "red_light": "red_light",
    "stop_sign": "stop_sign",
}


class Scope(NamedTuple):
    """What a task judges. A record has None for the rest."""

    goal: bool
    route: bool  # its completion, and the rules along it
    lanes: bool

    @classmethod
    def of(cls, task: type[Task]) -> "Scope":
        return cls(
            goal=not issubclass(task, HighwayTask | RoundaboutTask),
            route=not issubclass(task, StockTask),
            lanes="wrong_lane_reward" in task.terms_type.keys,
        )


def ending_of(last: Any) -> str:
    """From the last sample or outcome of a trip."""
    if not last["terminated"]:
        return "time_limit"
    if last["crashed"] and last["hit_id"] >= 0:
        return "collision"
    return next((ending for flag, ending in _ENDINGS.items() if last[flag]), "terminated")


def measures_of(samples: np.ndarray, scope: Scope) -> dict[str, Any]:
    """The first sample is that of the reset."""
    steps, runs = samples[1:], np.abs(np.diff(samples["odometer"]))
    happened = {flag: bool(steps[flag].any()) for flag in (*INFRACTIONS, "is_success", "navigation_failure")}
    arrived, distance, seconds = happened["is_success"], float(runs.sum()), float(samples["time"][-1])
    counts = _collisions(steps) | {
        "off_roads": int((np.diff(samples["off_road"].astype(np.int8)) > 0).sum()),
        "red_lights": int(steps["red_light"].sum()),
        "stop_signs": int(steps["stop_sign"].sum()),
    }
    # With `chain_goals`, the last sample is on a later route.
    completion = 1.0 if arrived else float(steps["route_completion"][-1])
    in_lanes = 1.0 - float(runs[~steps["in_lane"]].sum()) / distance if scope.lanes and distance else 1.0
    penalty = in_lanes * math.prod(factor ** counts[name] for name, factor in PENALTIES.items())
    comfortable = is_comfortable(samples["speed"], samples["heading"], seconds / len(steps))
    hazards = steps["hazard"][steps["hazard"] >= 0]
    measures = {
        "ending": ending_of(steps[-1]),
        "success": (arrived or not scope.goal) and not any(happened[flag] for flag in INFRACTIONS),
        "arrived": arrived,
        "timed_out": not (arrived or steps["terminated"][-1]),
        "crashed": happened["crashed"],
        "navigation_failure": happened["navigation_failure"],
        "driving_score": completion * penalty,
        "route_completion": completion,
        "in_lanes": in_lanes,
        **counts,
        "hazards": len(hazards),
        "last_hazard": HAZARDS[hazards[-1]] if len(hazards) else None,
        "return": float(steps["reward"].sum()),
        "steps": len(steps),
        "seconds": seconds,
        "travel_time": float(steps["time"][steps["is_success"].argmax()]) if arrived else None,
        "distance": distance,
        "min_time_to_collision": float(steps["time_to_collision"].min()),
        "comfort": float(comfortable.mean()),
    }
    unjudged = (
        ["arrived", "timed_out"] * (not scope.goal)
        + ["navigation_failure", "driving_score", "route_completion", "red_lights", "stop_signs"]
        * (not scope.route)
        + ["in_lanes"] * (not scope.lanes)
    )
    return measures | dict.fromkeys(unjudged)


def _collisions(steps: np.ndarray) -> dict[str, int]:
    """As in nuPlan, each road user that the car touches counts once."""
    counts = dict.fromkeys([*(f"{kind}_collisions" for kind in KINDS), "at_fault_collisions"], 0)
    hits = steps[steps["hit_id"] >= 0]
    for other in set(hits["hit_id"].tolist()):
        contacts = hits[hits["hit_id"] == other]
        counts[f"{KINDS[contacts['hit_kind'][0]]}_collisions"] += 1
        counts["at_fault_collisions"] += bool(contacts["at_fault"].any())
    # highway-env's tasks push two cars apart as they meet, so they may no longer touch.
    if len(hits) == 0 and (steps["crashed"] & ~steps["off_road"]).any():
        counts["vehicle_collisions"] = 1
    return counts
