"""Frames between two steps, which make motion smooth at any policy frequency."""

from dataclasses import replace

import numpy as np

from highway_nav.render.frame import Frame


def between(before: Frame, after: Frame, share: float) -> Frame:
    """`share` of the way from `before` to `after`. A car that has just appeared is shown where it ends up."""
    seconds = after.time - before.time
    if share >= 1 or seconds <= 0 or before.road_map is not after.road_map:
        return after
    if len(before.cars) == 0 or len(after.cars) == 0:
        return after
    old_ids, new_ids = (np.arange(len(f.cars)) if f.ids is None else f.ids for f in (before, after))
    order = old_ids.argsort()
    match = order[old_ids.searchsorted(new_ids, sorter=order).clip(max=len(order) - 1)]
    old, cars = before.cars[match], after.cars.copy()
    start, end = old["x"] + 1j * old["y"], cars["x"] + 1j * cars["y"]
    chord, speeds = end - start, np.abs(old["speed"]) + np.abs(cars["speed"])
    same = (old_ids[match] == new_ids) & (np.abs(chord) < (speeds + 5) * seconds)

    # An arc that turns as the car does, driven at a steadily changing speed.
    turn = np.angle(np.exp(1j * (cars["heading"] - old["heading"])))
    slowing = (np.abs(old["speed"]) - np.abs(cars["speed"])) / (speeds + 1e-9)
    done = np.where(same, share + slowing * share * (1 - share), 1.0)
    reach = done * np.sinc(done * turn / (2 * np.pi)) / np.sinc(turn / (2 * np.pi))
    places = start + chord * reach * np.exp(0.5j * turn * (done - 1))
    cars["x"], cars["y"] = places.real, places.imag
    cars["heading"] -= (1 - done) * turn
    cars["speed"] -= same * (1 - share) * (cars["speed"] - old["speed"])
    cars["crashed"] = np.where(same, old["crashed"], cars["crashed"])

    lag = places[after.focus] - end[after.focus]
    return replace(
        after,
        time=before.time + share * seconds,
        cars=cars,
        waypoints=_slid(before.waypoints, after.waypoints, share, 2 + 2 * abs(chord[after.focus])),
        rays=after.rays + np.array([lag.real, lag.imag]),
    )


def _slid(before: np.ndarray, after: np.ndarray, share: float, furthest: float) -> np.ndarray:
    """Points on their way, unless they jumped `furthest` metres or more, as at a change of route."""
    if before.shape != after.shape or np.abs(after - before).max(initial=0.0) >= furthest:
        return after
    return before + share * (after - before)
