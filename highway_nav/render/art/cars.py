"""Road users, seen from above. Each one's id picks its model and colours, so they stay as it moves."""

import numpy as np
from numpy.typing import NDArray

from highway_nav.geometry.curves import Indices, Mask, spread
from highway_nav.maps.scenario import KINDS
from highway_nav.render.art import models, palette
from highway_nav.render.art.scenery import SUN
from highway_nav.render.art.shapes import Shapes, boxes

SORTS = ("car", "van", "truck", "bus", *KINDS[1:])
_CAR, _VAN, _TRUCK, _BUS, _PEDESTRIAN, _CYCLIST, _OBSTACLE = range(len(SORTS))
_LENGTHS = [5.4, 7.0, 10.5]  # [m] from which a vehicle is a van, a truck and a bus

_CARS = [models.SALOON] * 3 + [models.HATCHBACK] * 3 + [models.ESTATE] * 2 + [models.PICKUP]
_MODELS = [*_CARS, models.VAN, models.TRUCK, models.BUS, models.PEDESTRIAN, models.CYCLIST, models.BLOCK]
_COUNTS = np.array([len(model) for model in _MODELS])
_FIRSTS = _COUNTS.cumsum() - _COUNTS
_PARTS = np.array([part for model in _MODELS for part in model]).T

_CHOICES = 48
# By sort: the colours to choose from for the body, the trim, the head and the skin.
_PAINTS = np.array(
    [
        [
            np.take(colours, np.arange(_CHOICES) * np.size(colours) // _CHOICES)
            for colours in (*own, palette.SKIN)
        ]
        for own in (
            (palette.BODIES, 0, 0),
            (palette.VANS, 0, 0),
            (palette.CABS, palette.LOADS, 0),
            (palette.BUSES, 0, 0),
            (palette.CLOTHES, palette.TROUSERS, palette.HAIR),
            (palette.CLOTHES, palette.TROUSERS, palette.HELMETS),
            (palette.OBSTACLE, 0, 0),
        )
    ]
)
_SCRAMBLERS = np.array([0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0x27D4EB2F, 0x165667B1])

# By sort. People are drawn larger than life where they would be too few pixels wide to notice.
_LEAST_PIXELS = np.array([0, 0, 0, 0, 12, 8, 0])
_MOST_ENLARGED = np.array([1, 1, 1, 1, 2, 1.4, 1])
_SHADOWS = np.array([0.3, 0.45, 0.6, 0.6, 0.2, 0.2, 0.3])  # [m]
_STRIDES = 0.9  # [1/s]


def sorts_of(cars: NDArray[np.void]) -> Indices:
    """Positions in `SORTS`. Vehicles are told apart by their length alone, so logged ones need no label."""
    return np.where(
        cars["kind"] == 0, np.searchsorted(_LENGTHS, cars["length"], "right"), cars["kind"] + _BUS
    )


def car_shapes(cars: NDArray[np.void], ids: Indices, focus: Mask, time: float, scale: float) -> list[Shapes]:
    """The shadows, then the bodies. `scale` is in pixels per metre."""
    sorts, draws = sorts_of(cars), (ids[:, None] * _SCRAMBLERS & 0xFFFFFFFF) * _CHOICES >> 32
    paints = _PAINTS[sorts[:, None], np.arange(4), draws[:, :4]]
    paints[cars["controlled"], 0] = palette.CONTROLLED
    paints[focus, 0] = palette.FOCUS
    paints[cars["crashed"], 0] = palette.CRASHED
    chosen = np.where(
        sorts == _CAR, draws[:, 4] * len(_CARS) // _CHOICES * ~cars["controlled"], sorts + len(_CARS) - 1
    )
    enlarged = np.clip(_LEAST_PIXELS[sorts] / (scale * cars["width"] + 1e-9), 1.0, _MOST_ENLARGED[sorts])
    centres, axes = cars["x"] + 1j * cars["y"], np.exp(1j * cars["heading"])
    lengths, widths = enlarged * cars["length"], enlarged * cars["width"]
    strides = np.sin(2 * np.pi * _STRIDES * time + ids) * np.minimum(np.abs(cars["speed"]), 1.0)

    user, rank = spread(_COUNTS[chosen])
    x, y, length, width, colour, radius, opacity, blur, swing, if_braking = _PARTS[
        :, _FIRSTS[chosen][user] + rank
    ]
    long, wide, axis = lengths[user], widths[user], axes[user]
    places = centres[user] + axis * ((x + swing * strides[user]) * long + 1j * y * wide)
    paint = np.where(colour < 0, paints[user, np.maximum(-1 - colour, 0).astype(np.int64)], colour)
    bodies = boxes(places, axis, length * long, width * wide, paint, radius * wide, opacity, blur)
    spare = np.where(sorts >= _PEDESTRIAN, 0.7, 1.06)  # A person does not fill its box.
    shadows = boxes(
        centres + _SHADOWS[sorts] * SUN, axes, spare * lengths, spare * widths, palette.BLACK, 0.6, 0.3, 0.6
    )
    return [shadows, bodies[(if_braking == 0) | cars["braking"][user]]]
