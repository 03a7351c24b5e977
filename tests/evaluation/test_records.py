"""Each figure of a record, on a scene whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from shapely import LineString, MultiPoint, Point

from highway_nav import evaluate
from highway_nav.evaluation.comfort import _filtered, is_comfortable
from highway_nav.evaluation.records import PENALTIES, Scope, measures_of
from highway_nav.evaluation.samples import TTC_HORIZON, Sample, Trace
from tests.driving import logged, put, scene, track


def coasting(*others, **config):
    """The record of a car that holds 10 m/s for 80 m."""
    scenario = logged(track("ego", 100, 0, 10), *(replace(other, controllable=False) for other in others))
    result = evaluate(lambda _: (0.0, 0.0), "nav-scenario-v0", {"scenarios": scenario} | config)
    return result.records[0], result


def test_a_clean_trip():
    record, result = coasting()
    assert (record["ending"], record["driving_score"], record["comfort"]) == ("arrived", 1, 1)
    assert record["distance"] == pytest.approx(10 * record["travel_time"]) == pytest.approx(80, abs=5)
    assert (record["min_time_to_collision"], result.infractions_per_km) == (TTC_HORIZON, 0)


@pytest.mark.parametrize(
    ("kind", "factor"), [("vehicle", 0.6), ("pedestrian", 0.5), ("cyclist", 0.6), ("obstacle", 0.65)]
)
def test_a_collision_is_told_by_kind_and_costs_carlas_factor(kind, factor):
    record, result = coasting(track("other", 140, 0, 0, kind))
    assert (record["ending"], record[f"{kind}_collisions"], record["at_fault_collisions"]) == (
        "collision",
        1,
        1,
    )
    assert record["driving_score"] == pytest.approx(factor * record["route_completion"])
    assert 0.4 < record["route_completion"] < 0.5 and record["min_time_to_collision"] == 0
    assert getattr(result, f"{kind}_collision_rate") == result.close_call_rate == 1
    assert result.infractions_per_km == result.per_km[f"{kind}_collisions"] == 1 / result.kilometres


def test_a_long_contact_from_behind_is_one_collision_and_no_fault():
    record, _ = coasting(track("behind", 90, 0, 13), collision_terminal=False)
    assert (record["vehicle_collisions"], record["at_fault_collisions"]) == (1, 0)
    assert (record["arrived"], record["success"]) == (True, False)


def test_the_score_multiplies_completion_infractions_and_the_share_in_lanes():
    samples = np.zeros(11, Sample.dtype)
    samples["time"], samples["odometer"], samples["hit_id"] = np.arange(11), np.arange(11), -1
    samples["hazard"] = -1
    samples["route_completion"], samples["in_lane"][:9] = 0.5, True
    samples["red_light"][[2, 5]] = samples["stop_sign"][7] = samples["off_road"][3:6] = True
    record = measures_of(samples, Scope(True, True, True))
    assert [record[name] for name in PENALTIES] == [0, 0, 0, 0, 1, 2, 1]
    assert record["driving_score"] == pytest.approx(0.5 * 0.8 * 0.65 * 0.7**2 * 0.8)


@pytest.fixture(scope="module")
def pair():
    return scene(logged(track("ego", 100, 0, 10), track("other", 300, 0, 0)))


@given(st.floats(12, 50), st.floats(-5, 5), st.floats(-3.1, 3.1), st.floats(0, 15))
def test_time_to_collision_is_when_the_boxes_first_overlap(pair, ahead, right, heading, speed):
    put(pair.road.vehicles[0], 100, 0, 0, 10)
    put(pair.road.vehicles[1], 100 + ahead, right, heading, speed)
    pair.synchronise()
    # The boxes overlap while the other's centre, relative to the car's, is in their Minkowski sum.
    corners, direction = (
        np.array([2.25 + 0.95j, 2.25 - 0.95j, -2.25 - 0.95j, -2.25 + 0.95j]),
        np.exp(1j * heading),
    )
    sums, start, velocity = (
        np.add.outer(corners, corners * direction).ravel(),
        ahead + 1j * right,
        speed * direction - 10,
    )
    end = start + velocity * TTC_HORIZON
    inside = (
        LineString([(ahead, right), (end.real, end.imag)])
        & MultiPoint(np.c_[sums.real, sums.imag]).convex_hull
    )
    expected = TTC_HORIZON if inside.is_empty else Point(ahead, right).distance(inside) / abs(velocity)
    sample = Trace().add(pair.simulation.batch, np.arange(1), np.arange(1))[0]
    assert sample["time_to_collision"] == pytest.approx(expected)


def test_a_car_that_closes_from_behind_has_no_time_to_collision():
    assert coasting(track("behind", 80, 0, 11.5))[0]["min_time_to_collision"] == TTC_HORIZON


@pytest.mark.parametrize(("seconds", "window"), [(0.7, 7), (1.5, 15)])
@pytest.mark.parametrize("derivative", [0, 1])
def test_the_filter_is_savitzky_and_golays(seconds, window, derivative):
    values = np.random.default_rng(0).normal(size=40)
    expected = savgol_filter(values, window, 2, derivative, 0.1, mode="nearest")
    np.testing.assert_allclose(_filtered(values, 0.1, seconds, derivative), expected, atol=1e-9)


@pytest.mark.parametrize("dt", [1 / 60, 0.1, 1.0])
@pytest.mark.parametrize(
    ("speed", "acceleration", "yaw_rate", "is_within"),
    [
        (30, 2.3, 0, True),
        (30, 2.5, 0, False),
        (30, -4.0, 0, True),
        (30, -4.1, 0, False),
        (10, 0, 0.48, True),
        (10, 0, -0.5, False),
        (2, 0, 0.9, True),
        (2, 0, 1.0, False),
    ],
)
def test_the_bounds_of_comfort(dt, speed, acceleration, yaw_rate, is_within):
    times = np.arange(0, 6, dt)
    headings = np.angle(np.exp(1j * (3 + yaw_rate * times)))
    assert set(is_comfortable(speed + acceleration * times, headings, dt)) == {is_within}


def test_a_sudden_change_of_pedal_is_a_jerk():
    speeds = 20 + 0.1 * np.cumsum([2.0] * 30 + [-3.4] * 30)
    comfortable = is_comfortable(speeds, np.zeros(60), 0.1)
    assert comfortable[:20].all() and not comfortable[29] and comfortable[40:].all()
