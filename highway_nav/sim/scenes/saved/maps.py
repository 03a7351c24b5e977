"""A prepared map in a scenario's file, from which it runs with nothing to build."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from highway_nav import storage
from highway_nav.compiler.bundle import Bundle
from highway_nav.compiler.jit import source_hash
from highway_nav.maps.scenario import FORMAT_VERSION, Scenario
from highway_nav.navigation.navigator import Navigator
from highway_nav.sim.scenes.logs import NO_LOG
from highway_nav.sim.scenes.saved.packing import Packed, bundle_classes, pack, unpack
from highway_nav.sim.scenes.saved.soundness import is_sound
from highway_nav.sim.scenes.scene import OBJECT_BYTES, CompiledScene, Extra, PreparedMap, TripLists, bytes_in
from highway_nav.sim.scenes.streets.records import BARE_STREETS
from highway_nav.sim.scenes.sweeps import CAR_SIZE

PREPARED = "prepared"
"""The name of a fact, and of the largest array, in a file that has a prepared map."""

_SHARED = ("points", "graph_vertices", "track_states", "track_valid")  # The file has these already.
_BUNDLES_BESIDE_GOALS = 20
_DAMAGE = ValueError, LookupError, TypeError, OverflowError, StopIteration


def code_stamp(kind: type) -> str:
    """Changes with any edit of the code that builds this class, so stale data is never taken for current."""
    return f"{kind.__name__} {source_hash(Path(inspect.getfile(kind)))}"


def prepared_arrays(
    scene: CompiledScene, extras: Mapping[str, Bundle], others: Mapping[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and facts to add to the `others` of the scene's file. Each extra has a method `fits`."""
    is_sound(scene)  # so that it is compiled by the time that a batch starts
    arrays: dict[str, np.ndarray] = {f"{PREPARED}_room": scene.prepared.room}
    for name, bundle in {
        PREPARED: scene,
        **{f"{PREPARED}_{key}": part for key, part in extras.items()},
    }.items():
        arrays[f"{name}_layout"], arrays[name] = pack(bundle, [others[key] for key in _SHARED])
    facts = {
        "code": code_stamp(SavedMap),
        "open_goals": len(scene.prepared.open_goals),
        "extras": {name: code_stamp(type(bundle)) for name, bundle in extras.items()},
    }
    return arrays, {PREPARED: facts}


def open_prepared(
    path: Path, settings: Mapping[str, float], car_size: tuple[float, float], use_log: bool
) -> PreparedMap | None:
    """None if the file has no prepared map, or one that does not serve. It must then be built anew."""
    arrays = storage.sealed(path) if car_size == CAR_SIZE else None
    if arrays is None:
        return None
    try:
        facts = storage.header(arrays, {"scenario": FORMAT_VERSION})
        if facts[PREPARED]["code"] == code_stamp(SavedMap):
            return SavedMap(arrays, facts, use_log) if facts["navigation"] == settings else None
    except _DAMAGE:
        return None
    warnings.warn(  # It names no file, so that a dataset's thousands give one warning.
        "these scenes were converted by another highway-nav, so they load many times more slowly: "
        "run `highway-nav convert` again, on their sources or on the scenes themselves",
        stacklevel=2,
    )
    return None


class SavedMap(PreparedMap):
    """Kernels read the file's own bytes. Only Python needs the scenario and the navigator, on demand."""

    def __init__(self, arrays: storage.Sealed, facts: dict[str, Any], use_log: bool) -> None:
        self._arrays, self._facts, self._use_log, self.original = arrays, facts, use_log, None
        self._shared = [arrays[name] for name in _SHARED]
        fields = {**self._unpacked(CompiledScene, PREPARED), "streets": BARE_STREETS}
        if not is_sound(CompiledScene(**fields, prepared=None)):
            raise ValueError("its prepared map names items that it lacks")
        goal_distance = fields.pop("shortest_trip"), fields.pop("longest_trip")
        trips = TripLists._make(map(fields.pop, TripLists._fields))
        open_goals = fields["goals"][: facts[PREPARED]["open_goals"]]
        if not use_log:
            fields |= {"goals": open_goals, "log": NO_LOG}
        room = arrays[f"{PREPARED}_room"]
        if not (open_goals and room.dtype == np.bool_ and room.shape == fields["speeds"].shape):
            raise ValueError("its prepared map has no place to start")
        nbytes = arrays.nbytes + OBJECT_BYTES * (len(fields["goals"]) + _BUNDLES_BESIDE_GOALS)
        self._adopt(fields, room, open_goals, nbytes)
        self._listed_trips[goal_distance] = trips

    def _unpacked(self, kind: type[Bundle], name: str) -> Mapping[str, Any]:
        return unpack(kind, Packed(self._arrays[f"{name}_layout"], self._arrays[name]), self._shared)

    @property
    def _whole(self) -> Scenario:
        def size(scenario: Scenario) -> int:
            return bytes_in(scenario.to_arrays()[0]) + OBJECT_BYTES * len(scenario.tracks)

        return self.extra("scenario", lambda: Scenario.from_arrays(self._arrays, self._facts), size)

    @property
    def scenario(self) -> Scenario | None:  # type: ignore[override]
        return self._whole if self._use_log else None

    @cached_property
    def navigator(self) -> Navigator:  # type: ignore[override]
        def build() -> Navigator:
            navigator = Navigator(self._whole.road_map, **self._facts["navigation"], _saved=self._arrays)
            self._limit_routes(navigator)
            return navigator

        return self.extra("navigator", build, lambda built: bytes_in(built.graph) + built.max_bytes)

    @property
    def _arguments(self) -> tuple[Any, ...]:  # type: ignore[override]
        return self.navigator, self.scenario

    def extra(
        self, name: str, build: Callable[[], Extra], size: Callable[[Extra], int] | None = None
    ) -> Extra:
        if name not in self._extras and (kind := _class_of(self._facts[PREPARED]["extras"].get(name, ""))):
            with suppress(*_DAMAGE):
                saved: Any = kind(**self._unpacked(kind, f"{PREPARED}_{name}"))
                if saved.fits(len(self.room)):
                    self._extras.setdefault(name, saved)
        return super().extra(name, build, size)


_CLASSES: dict[str, type[Bundle]] = {}


def _class_of(stamp: str) -> type[Bundle] | None:
    """Of the classes of bundle that are imported, the one that this very code would stamp so."""
    if stamp and stamp not in _CLASSES:
        named = [kind for kind in bundle_classes() if stamp.startswith(f"{kind.__name__} ")]
        _CLASSES.update({code_stamp(kind): kind for kind in named})
    return _CLASSES.get(stamp)
