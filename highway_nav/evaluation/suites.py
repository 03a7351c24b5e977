"""Named sets of episodes, so that figures from different papers compare."""

from collections.abc import Mapping
from typing import Any, NamedTuple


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
}
