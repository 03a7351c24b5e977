"""Named sets of episodes, so that figures from different papers compare."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from highway_nav.sim.city.config import HAZARDS

# Light traffic that keeps to the rules, so that a failure is most likely the hazard's doing.
_HAZARD_TRIPS = {
    "density": 0.3,
    "traffic_imperfection": 0.0,
    "queue_chance": 0.0,
    "goal_distance": [250, 350],
    "short_trip_chance": 0.0,
}


class Suite(NamedTuple):
    """A change to one changes its figures, so it belongs in the changelog."""

    env_id: str
    config: Mapping[str, Any]
    episodes: int = 500
    maps: int = 50


SUITES = {
    "empty-towns": Suite("nav-random-road-v0", {"vehicles_count": 0}),
    "towns": Suite("nav-random-road-v0", {"vehicles_count": 20}),
    "busy-towns": Suite("nav-random-road-v0", {"vehicles_count": 100}),
    "quiet-city": Suite("nav-city-v0", {"density": 0.3, "hazard_rate": 0.0}),
    "city": Suite("nav-city-v0", {}),
    "dense-city": Suite("nav-city-v0", {"density": 2.0}),
    "hazards": Suite("nav-city-v0", _HAZARD_TRIPS | {"hazard_rate": 15.0}),
    **{
        kind.replace("_", "-"): Suite("nav-city-v0", _HAZARD_TRIPS | {"hazards": [kind], "hazard_rate": 0.0})
        for kind in HAZARDS
    },
}
