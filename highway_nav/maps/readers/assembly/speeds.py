"""Guesses the speed limits that a source lacks from its logged traffic."""

from collections.abc import Sequence

import numpy as np
import shapely

from highway_nav.maps.readers.shapes.strips import Floats, Strips
from highway_nav.maps.scenario import Track

_PERCENTILE = 85  # as traffic engineers set limits
_FEWEST_CARS = 3


def raised_to_traffic(guesses: Floats, lanes: Strips, tracks: Sequence[Track]) -> Floats:
    """Each lane's guess, or NaN where it needs none. Lanes with the same guess are raised together.

    A driver that kept to 50 km/h on an avenue where everyone does 70 would be run into by the log's cars.
    """
    cars = [track for track in tracks if track.kind == "vehicle" and track.valid.any()]
    steps = [np.where(car.valid, car.speeds, -np.inf).argmax() for car in cars]
    tops = np.array([car.speeds[step] for car, step in zip(cars, steps, strict=True)])
    if not (tops.max(initial=0.0) > guesses).any():
        return guesses
    places = shapely.points([car.positions[step] for car, step in zip(cars, steps, strict=True)])
    nearest = shapely.STRtree(np.asarray(shapely.linestrings(lanes.pieces()[..., :2]))).nearest(places)
    own, raised = guesses[lanes.owner[lanes.piece_starts[nearest]]], guesses.copy()
    for guess in np.unique(own[~np.isnan(own)]):
        free = tops[(own == guess) & (tops > guess / 2)]  # Slower cars are held up, and say nothing.
        if len(free) >= _FEWEST_CARS:
            raised[guesses == guess] = max(guess, np.percentile(free, _PERCENTILE).round(1))
    return raised
