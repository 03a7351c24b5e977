"""The scenes that a simulation has in memory: loaded when first drawn, and bounded in bytes."""

import copy
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.bundle import Bundle, array, bundles, number, python_only
from highway_nav.sim.scenes.capacity import NoRoomError, check_room, most_road_users, usual_road_users
from highway_nav.sim.scenes.scene import CompiledScene, PreparedMap
from highway_nav.sim.scenes.specs import EpisodeSpec

NOT_LOADED, _SKIPPED = -1, -2

_MOST_MISFITS = 8  # If the first so many scenes are all too small, the settings are at fault.
_MANY_SCENES = 16  # are worth starting threads for


class Draws(Bundle):
    """An `EpisodeSpec` for kernels."""

    ends = array(np.float64, ndim=2)
    kinds = array(np.int8)
    maps = array(np.int64)
    stay = number(int)  # episodes on one scene. With more than one, `maps` is a deck that is dealt in order.
    slots = array(np.int32)  # by number in the source, negative if not loaded; empty for endless scenes


class PoolTable(Bundle):
    """Resolves the numbers that state holds."""

    scenes = bundles(CompiledScene)  # by slot
    draws = bundles(Draws)
    draws_of_world = array(np.int32)
    derived: dict[str, Any] = python_only()  # what sensors keep for these scenes


class Pool:
    """Once a simulation runs on a pool, only copies of it are changed. So simulations can share one."""

    def __init__(self, spec: EpisodeSpec, worlds: int, agents: int, max_bytes: int) -> None:
        self.agents, self.max_bytes = agents, max_bytes
        self.specs, self.spec_of_world = [spec], np.zeros(worlds, np.int32)
        self.scenes: list[Any] = []  # by slot; None where it is free
        self.road_users = usual_road_users(
            spec.most_traffic
        )  # the most in any episode, but for those that follow
        self.local_slots, self.is_furnished = spec.local_slots, spec.is_furnished  # of any spec so far
        self._slots: dict[CompiledScene, int] = {}  # the oldest first
        self._listings = [_new_listing(spec)]  # by spec: `Draws.slots`, shared where the scenes are the same
        self._listed: dict[int, tuple[int, ...]] = {}  # by slot: the numbers under which it may be listed

    def copy(self) -> "Pool":
        other = copy.copy(self)
        for name in ("specs", "spec_of_world", "scenes", "_slots", "_listed"):
            setattr(other, name, getattr(self, name).copy())
        distinct = {id(listing): listing for listing in self._listings}
        copies = {key: listing.copy() for key, listing in distinct.items()}
        other._listings = [copies[id(listing)] for listing in self._listings]
        return other

    def table(self) -> PoolTable:
        draws = []
        for spec, listing in zip(self.specs, self._listings, strict=True):
            stay = self.stay(spec)
            maps = spec.deck if stay > 1 else spec.maps
            draws.append(Draws(ends=spec.ends, kinds=spec.kinds, maps=maps, stay=stay, slots=listing))
        return PoolTable(scenes=self.scenes, draws=draws, draws_of_world=self.spec_of_world, derived={})

    def stay(self, spec: EpisodeSpec) -> int:
        return spec.stay(self.max_bytes, self.agents)

    def spec(self, world: int) -> EpisodeSpec:
        return self.specs[self.spec_of_world[world]]

    def has_specs(self, worlds: NDArray[np.int64], specs: Sequence[EpisodeSpec]) -> bool:
        """`specs` has one for each world, or one for all."""
        held = [self.specs[number] for number in self.spec_of_world[worlds].tolist()]
        return held == [*specs] * (len(worlds) // len(specs))

    def assign(self, worlds: Sequence[int] | NDArray[np.int64], specs: Sequence[EpisodeSpec]) -> None:
        """Give each of these worlds its spec."""
        numbers = {spec: number for number, spec in enumerate(self.specs)}
        for spec in dict.fromkeys(specs):
            if spec not in numbers:
                twin = next((number for other, number in numbers.items() if spec.has_scenes_of(other)), None)
                numbers[spec] = len(self.specs)
                self.specs.append(spec)
                self.local_slots = max(self.local_slots, spec.local_slots)
                self.is_furnished |= spec.is_furnished
                self._listings.append(_new_listing(spec) if twin is None else self._listings[twin])
        self.spec_of_world[worlds] = [numbers[spec] for spec in specs]
        used, renumbered = np.unique(self.spec_of_world, return_inverse=True)
        self.specs, self._listings = [self.specs[n] for n in used], [self._listings[n] for n in used]
        self.spec_of_world = renumbered.astype(np.int32)
        distinct = {id(listing): listing for listing in self._listings}
        listed = {slot for listing in distinct.values() for slot in listing[listing >= 0].tolist()}
        self._listed = {slot: self._listed[slot] for slot in listed}

    def hold(self, scene: CompiledScene) -> int:
        """The scene's slot."""
        if scene not in self._slots:
            if len(self._slots) == len(self.scenes):
                self.scenes.append(None)
            slot = self._slots[scene] = self.scenes.index(None)
            self.scenes[slot] = scene
        return self._slots[scene]

    def slot_of(self, scene: CompiledScene) -> int:
        return self._slots.get(scene, NOT_LOADED)

    def listed_slot(self, world: int, number: int) -> int:
        """The slot of the world's scene of this number, if it is loaded, or else a negative number."""
        listing = self._listings[self.spec_of_world[world]]
        return int(listing[number]) if len(listing) else NOT_LOADED

    def open_together(self, scenes: Mapping[int, int]) -> list[PreparedMap]:
        """Before these worlds' scenes are loaded one by one. Keep what it returns until then."""
        wanted: dict[EpisodeSpec, list[int]] = {}
        for world, each in scenes.items() if len(scenes) >= _MANY_SCENES else ():
            if self.listed_slot(world, each) == NOT_LOADED:
                wanted.setdefault(self.spec(world), []).append(each)
        return [
            prepared for spec, numbers in wanted.items() for prepared in spec.source.open_together(numbers)
        ]

    def load(self, world: int, number: int, may_skip: bool) -> int:
        """The slot of the world's scene of this number.

        If it `may_skip`, a bad scene gets a warning and a negative slot, for as long as another may be good.
        """
        spec, listing = self.spec(world), self._listings[self.spec_of_world[world]]
        slot = self.listed_slot(world, number)
        if slot >= 0:
            return slot
        if may_skip and slot == _SKIPPED and _may_have_good_scene(spec, listing, None):
            return NOT_LOADED
        try:
            scene = spec.source.prepared(number).scene(spec.goal_distance, spec.is_furnished)
            self.check_scene(scene, spec)
        except (ValueError, OSError) as error:
            if not may_skip or len(listing) == 0:
                raise
            listing[number] = _SKIPPED
            if not _may_have_good_scene(spec, listing, error):
                raise
            name = f"scene {number}: " if isinstance(error, NoRoomError) else ""
            warnings.warn(f"skipping {name}{error}", stacklevel=2)
            return NOT_LOADED
        if may_skip and self.stay(spec) > 1:
            spec.source.expect(int(spec.next_in_deck[number]))
        slot = self.hold(scene)
        self.road_users = max(self.road_users, most_road_users(scene, spec.most_traffic))
        if len(listing):
            listing[number] = slot
            self._listed[slot] = (*self._listed.get(slot, ()), number)
        return slot

    def check_scene(self, scene: CompiledScene, spec: EpisodeSpec) -> None:
        check_room(scene, self.agents, spec.most_traffic)

    def check(self, world: int) -> None:
        """Raise now, rather than at a later episode, if none of the world's scenes will do."""
        spec, listing = self.spec(world), self._listings[self.spec_of_world[world]]
        numbers = spec.maps if len(spec.maps) else np.arange(max(len(listing), 1))
        if len(listing) == 0 or not (listing[numbers] >= 0).any():
            next(each for each in numbers.tolist() if self.load(world, each, may_skip=True) >= 0)

    @property
    def nbytes(self) -> int:
        maps = {scene.prepared for scene in self._slots}
        return sum(prepared.nbytes for prepared in maps) + sum(map(_own_bytes, self._slots))

    def trim(self, in_use: Collection[int]) -> None:
        """Drop the scenes that will not come again, and then the oldest, until the rest fit."""
        idle = [(scene, slot) for scene, slot in self._slots.items() if slot not in in_use]
        # A deck that outgrows memory brings no scene back in time. Its memory is best used again at once.
        if all(self.stay(spec) > 1 and spec.outgrows(self.max_bytes) for spec in self.specs):
            for scene, _ in idle:
                self._drop(scene)
            return
        holders, excess = Counter(scene.prepared for scene in self._slots), self.nbytes - self.max_bytes
        endless = any(len(listing) == 0 for listing in self._listings)
        for scene, slot in sorted(idle, key=lambda entry: entry[1] in self._listed):
            # One scene of each map stays, for when a curriculum comes back to it.
            spare = slot not in self._listed and (endless or holders[scene.prepared] > 1 or scene.own_goals)
            if spare or excess > 0:
                holders[scene.prepared] -= 1
                excess -= _own_bytes(scene) + (scene.prepared.nbytes if holders[scene.prepared] == 0 else 0)
                self._drop(scene)

    def _drop(self, scene: CompiledScene) -> None:
        slot = self._slots.pop(scene)
        self.scenes[slot] = None
        for place in self._listed.pop(slot, ()):
            for listing in self._listings:
                if place < len(listing) and listing[place] == slot:
                    listing[place] = NOT_LOADED


def _new_listing(spec: EpisodeSpec) -> NDArray[np.int32]:
    return np.full(spec.source.size or 0, NOT_LOADED, np.int32)


def _may_have_good_scene(spec: EpisodeSpec, listing: NDArray[np.int32], error: Exception | None) -> bool:
    slots = listing[spec.maps] if len(spec.maps) else listing
    skipped = np.count_nonzero(slots == _SKIPPED)
    misfits = isinstance(error, NoRoomError) and skipped >= _MOST_MISFITS and not (slots >= 0).any()
    return bool(skipped < len(slots) and not misfits)


def _own_bytes(scene: CompiledScene) -> int:
    return scene.starts.nbytes + sum(table.entries.nbytes for table in scene.own_goals)
