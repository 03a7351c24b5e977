"""What every compiled observation offers, and the kernel pieces that they share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from highway_nav import checks
from highway_nav.compiler.jit import inline
from highway_nav.compiler.memory import fetch_item
from highway_nav.compiler.records import Records
from highway_nav.geometry.grid import Grid, cells_near
from highway_nav.sim.batch import Batch
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import Car

Rows = NDArray[np.int64]
Values = NDArray[np.float32]


class Context(NamedTuple):
    """What the environment tells a sensor whose constructor takes a `context`."""

    policy_frequency: float = 1.0
    has_target_speeds: bool = True
    perception_distance: float = 200.0  # [m]
    scaling: float = 5.5  # the viewer's [px/m]
    centering_position: Sequence[float] = (0.5, 0.5)


DEFAULT_CONTEXT = Context()


class Sensor(ABC):
    """Holds only its settings, so one serves any batch and any thread. Its options are its arguments."""

    space: spaces.Space  # of one agent
    memory = 0  # the bytes of `Batch.memory` that it needs for each agent
    memory_start = 0
    config: Mapping[str, Any]  # what an environment made it from
    context = DEFAULT_CONTEXT

    def empty(self, rows: int) -> Any:
        """Room for this many agents' observations."""
        return np.empty((rows, *self.space.shape), self.space.dtype)  # type: ignore[misc]

    @abstractmethod
    def read(self, batch: Batch, rows: Rows, places: Rows, out: Any) -> None:
        """Write the observation of agent `rows[i]` to `out[places[i]]`: zeros if its car is absent."""

    def present(self, out: Any, place: Any) -> Any:
        """The filled `out` as users get it: one observation for an integer `place`, a batch for a slice."""
        return out[place]

    def place_memory(self, start: int) -> None:
        """Its bytes of `Batch.memory` begin here."""
        self.memory_start = start

    def __deepcopy__(self, memo: dict[int, Any]) -> "Sensor":
        return self


class PartedSensor(Sensor):
    """`slices` names the parts of the flat vector; `flatten=False` gives them as a Dict."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], bound: float, flatten: bool) -> None:
        self.shapes = {name: shape for name, shape in shapes.items() if shape[0]}
        ends = np.cumsum([0, *map(math.prod, self.shapes.values())]).tolist()
        self.slices = dict(zip(self.shapes, map(slice, ends, ends[1:]), strict=False))
        self.size, self.flatten = ends[-1], checks.flag("flatten", flatten)
        parts: Any = {name: spaces.Box(-bound, bound, shape) for name, shape in self.shapes.items()}
        self.space = spaces.Box(-bound, bound, (self.size,)) if flatten else spaces.Dict(parts)

    def empty(self, rows: int) -> NDArray[np.float32]:
        return np.empty((rows, self.size), np.float32)

    def present(self, out: NDArray[np.float32], place: Any) -> Any:
        flat = out[place]
        if self.flatten:
            return flat
        return {
            name: flat[..., self.slices[name]].reshape(*flat.shape[:-1], *shape)
            for name, shape in self.shapes.items()
        }


class SensorGroup(Sensor):
    """A Dict of sensors if they have names, else a Tuple."""

    def __init__(self, parts: Mapping[str, Sensor] | Sequence[Sensor]) -> None:
        self.names = list(parts) if isinstance(parts, Mapping) else None
        self.parts = list(parts.values() if isinstance(parts, Mapping) else parts)
        grouped = self.grouped([part.space for part in self.parts])
        self.space = spaces.Tuple(grouped) if self.names is None else spaces.Dict(grouped)
        self.memory = sum(part.memory for part in self.parts)
        self.place_memory(0)

    def place_memory(self, start: int) -> None:
        self.memory_start = start
        for part in self.parts:
            part.place_memory(start)
            start += part.memory

    def grouped(self, values: list[Any]) -> Any:
        return tuple(values) if self.names is None else dict(zip(self.names, values, strict=True))

    def empty(self, rows: int) -> Any:
        return [part.empty(rows) for part in self.parts]

    def read(self, batch: Batch, rows: Rows, places: Rows, out: Any) -> None:
        for part, room in zip(self.parts, out, strict=True):
            part.read(batch, rows, places, room)

    def present(self, out: Any, place: Any) -> Any:
        return self.grouped([part.present(room, place) for part, room in zip(self.parts, out, strict=True)])


def by_slot(batch: Batch, table: Any, build: Callable[[CompiledScene], Any]) -> Any:
    """A `table`, whose field `by_slot` holds what `build` gives for each scene of the pool."""
    derived: dict[Any, Any] = batch.pool.derived
    if build not in derived:
        derived[build] = table(by_slot=[scene and build(scene) for scene in batch.pool.scenes])
    return derived[build]


@inline
def fetch_cells(grid: Grid, x: float, y: float, reach: float) -> None:
    """Ask memory where the pieces of the cells within `reach` start."""
    first_column, last_column, first_row, last_row = cells_near(grid, x, y, reach)
    for row in range(first_row, last_row + 1):
        fetch_item(grid.starts, row * grid.columns + first_column)
        fetch_item(grid.starts, row * grid.columns + last_column + 1)


@inline
def ranks_within(cars: Records[Car], order: NDArray[np.int32], car: Car, reach: float) -> tuple[int, int]:
    """The range of `order` that holds every car within `reach` of this one in x, itself included."""
    first = end = car.rank
    while first > 0 and car.x - cars[order[first - 1]].x <= reach:
        first -= 1
    while end < len(cars) and cars[order[end]].x - car.x <= reach:
        end += 1
    return first, end


@inline
def clear(values: NDArray[np.float32]) -> None:
    for index in range(len(values)):
        values[index] = 0.0
