"""`EpisodeSpec`: what a world's episodes are drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav.sim.keys import Key
from highway_nav.sim.scenes.capacity import local_slots
from highway_nav.sim.scenes.sources import Source
from highway_nav.sim.scenes.sweeps import CAR_SIZE

# How a number is drawn. A key's further numbers, such as the end of a range, move with its first.
REAL, WHOLE, CONTINUED = range(3)

_FEW_SCENES = 100
_MARGIN = 1.25  # on the size of a dataset, which is told from a sample
_TRIPS_PER_LOAD, _SHORTEST_STAY = 48, 4


@dataclass(frozen=True, eq=False)
class EpisodeSpec:
    source: Source
    maps: NDArray[np.int64]  # the numbers to draw from; empty for all of the source
    goal_distance: tuple[float, float]  # covers that of any episode
    most_traffic: float  # NaN for as many cars as suit the map
    local_slots: int  # for each agent
    is_furnished: bool  # Its scenes need their `Streets`.
    # The numbers of `WorldConfig`, then those of the task's parameters. Each is drawn between its two ends.
    ends: NDArray[np.float64]  # (2, n)
    kinds: NDArray[np.int8]  # (n,)
    config: dict[str, Any]  # what it was read from

    @cached_property
    def deck(self) -> NDArray[np.int64]:
        """The numbers to draw from, shuffled alike for every seed. Each world cuts it at another place."""
        return np.random.default_rng(0).permutation(self.maps if len(self.maps) else self.source.size or 0)

    @cached_property
    def next_in_deck(self) -> NDArray[np.int64]:
        """By number in the source."""
        following = np.zeros(self.source.size or 0, np.int64)
        following[self.deck] = np.roll(self.deck, -1)
        return following

    @cached_property
    def _distinct_maps(self) -> int:
        return len(np.unique(self.maps)) or self.source.size or 0

    def outgrows(self, max_bytes: int) -> bool:
        """Is it a dataset that will not stay in memory?"""
        count = self._distinct_maps
        return count > _FEW_SCENES and count * self.source.scene_bytes * _MARGIN > max_bytes

    def stay(self, max_bytes: int, agents: int) -> int:
        """The episodes that a world has on one scene. They must take longer than loading it does."""
        if self.source.stay is None and self.outgrows(max_bytes):
            return max(_TRIPS_PER_LOAD // agents, _SHORTEST_STAY)
        return self.source.stay or 1

    def has_scenes_of(self, other: "EpisodeSpec") -> bool:
        """Is each number the same scene for both, and too small for both or for neither?"""
        same_traffic = np.array_equal(self.most_traffic, other.most_traffic, equal_nan=True)
        same_scenes = (self.goal_distance, self.is_furnished) == (other.goal_distance, other.is_furnished)
        return same_traffic and same_scenes and self.source == other.source

    def __deepcopy__(self, memo: dict[int, Any]) -> "EpisodeSpec":
        return self


def episode_spec(
    source: Source,
    maps: list[int],
    keys: Mapping[str, Key],
    ends: Mapping[str, tuple[Any, Any]],
    config: dict[str, Any],
) -> EpisodeSpec:
    """`ends` has two checked values for each of `keys`, which are equal unless the key is randomised."""
    columns = {name: np.array(ends[name], np.float64).reshape(2, -1) for name in keys}
    kinds = [
        [WHOLE if key.whole else REAL] + [CONTINUED] * (columns[name].shape[1] - 1)
        for name, key in keys.items()
    ]
    length, width = columns["traffic_length"], columns["traffic_width"]
    highest = {name: column.max() for name, column in columns.items()}
    slots = local_slots(highest) if "density" in keys else 0
    return EpisodeSpec(
        local_slots=slots,
        is_furnished=bool(slots or highest.get("route_time_factor", 0.0) > 0),
        source=source.for_cars((float(max(length.max(), CAR_SIZE[0])), float(max(width.max(), CAR_SIZE[1])))),
        maps=np.array(maps, np.int64),
        goal_distance=(float(columns["goal_distance"].min()), float(columns["goal_distance"].max())),
        most_traffic=float(columns["vehicles_count"].max()),
        ends=np.hstack(list(columns.values())),
        kinds=np.concatenate(kinds).astype(np.int8),
        config=config,
    )
