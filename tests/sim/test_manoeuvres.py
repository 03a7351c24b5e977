"""Cars that are wedged in a junction back up, and squeeze by each other."""

import numpy as np
import pytest

from tests.sim.layouts import AHEAD, BOX, EAST, coming, crossroads
from tests.sim.staging import film, staged

NOSE_TO_FLANK = 2.1  # [m] before the middle


def pinwheel(queue, with_agent=False):
    """
       |
    <--v--      Each of four cars stands with its nose at the next one's flank,
     --^-->     and has so many cars close behind it.
       |
    """
    road_map = crossroads({(heading, AHEAD): {} for heading in range(4)}, arm=600)
    poses = [coming(way, NOSE_TO_FLANK + 5.6 * place, 0) for place in range(1 + queue) for way in range(4)]
    env, *_ = staged(road_map, *([] if with_agent else [(900, 900)]), *poses, goal_distance=[300, 900])
    env.step((0, 0))
    cars = env.simulation.state.cars
    # As if they had pressed on, and then stood.
    cars["speed"], cars["acceleration"], cars["driver"]["waiting_time"] = 0, 0, 11
    cars["claim"]["presses_on"] = True
    return env


@pytest.mark.parametrize("queue", [0, 3])
def test_wedged_traffic_backs_up_and_gets_through(queue):
    cars = film(pinwheel(queue), 150)
    assert not np.nansum(cars.crashed)
    assert all(np.nanmax(cars.along(car, (car - 1) % 4)) > BOX for car in range(1, cars.x.shape[1]))
    reversers = (cars.speed < -0.1).any(axis=0)
    assert reversers[1:5].any() and reversers[5:].any() == (queue > 0)
    moved = np.hypot(np.diff(cars.x, axis=0), np.diff(cars.y, axis=0))
    is_same = np.diff(cars.id, axis=0) == 0
    assert np.abs(moved - np.abs(cars.speed[1:]) / 10)[is_same].max() < 0.01


def test_the_reference_driver_backs_up_where_no_other_car_can():
    env = pinwheel(0, with_agent=True)
    cars = env.simulation.state.cars
    cars["driver"]["speed_factor"][0, 1:] = 0.02  # They can only crawl, and cannot be asked to back up.
    seen = film(env, 40, expert=True)
    assert not np.nansum(seen.crashed)
    assert seen.along(0, EAST).min() < -NOSE_TO_FLANK - 1


def test_traffic_does_not_wait_for_ever_for_an_agent_to_back_up():
    env = pinwheel(0, with_agent=True)
    cars = film(env, 150)
    assert not np.nansum(cars.crashed) and np.ptp(cars.x[:, 0]) < 0.01
    assert np.nanmax(cars.along(2, 2)) > BOX
