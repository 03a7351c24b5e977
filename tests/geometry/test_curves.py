"""Curves against circles, whose answers are known, and against loops over single curves."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from highway_nav.geometry.curves import Curves, as_xy

seeds = st.integers(0, 2**32)
RADII = np.array([20.0, 50.0])
BOTH = np.arange(2)


@pytest.fixture
def arcs():
    """Half circles that bend to the right, in uneven pieces."""
    return Curves.from_rows(RADII[:, None] * np.exp(1j * np.pi * np.linspace(0, 1, 25) ** 1.2))


def wandering(seed):
    rng = np.random.default_rng(seed)
    headings = [rng.normal(0, 0.03, count).cumsum() for count in rng.integers(2, 17, 6)]
    return [as_xy((3 * np.exp(1j * heading)).cumsum()) for heading in headings]


def test_tangents_and_curvatures_are_the_circles(arcs):
    assert arcs.tangents == pytest.approx(1j * arcs.points / abs(arcs.points))
    curvatures = arcs.curvatures.reshape(2, -1)
    assert curvatures[:, 1:-1] * RADII[:, None] == pytest.approx(1)
    assert not curvatures[:, [0, -1]].any()


@pytest.mark.parametrize("share", [0, 0.31, 0.77, 1])
def test_the_curve_between_the_points_is_round(arcs, share):
    positions, directions = arcs.at(BOTH, share * arcs.lengths)
    assert abs(positions) == pytest.approx(RADII, abs=0.005)
    assert positions / RADII == pytest.approx(np.exp(1j * np.pi * share), abs=0.003)
    assert directions == pytest.approx(1j * positions / RADII, abs=0.003)


def test_traces_keep_their_offset_in_even_pieces_either_way(arcs):
    traces = arcs.traced(BOTH, np.array([5.0, 120.0]), np.array([45.0, 20.0]), np.array([2.0, -3.0]), 4.0)
    assert traces.counts.tolist() == [11, 26]
    assert abs(traces.points) == pytest.approx(np.array([18, 53])[traces.owners], abs=0.005)
    assert np.angle(traces.first) == pytest.approx([5 / 20, 120 / 50], abs=0.005)
    assert np.diff(np.angle(traces.points[11:])) == pytest.approx(-4 / 50, rel=0.01)


@given(seeds)
def test_measures_equal_those_of_each_curve_alone(seed):
    lines = wandering(seed)
    curves = Curves.from_list(lines)
    distances = [np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum()) for line in lines]
    assert curves.distances == pytest.approx(np.concatenate(distances))
    assert curves.lengths == pytest.approx([along[-1] for along in distances])
    segments, owners = curves.segments()
    for index, line in enumerate(lines):
        assert np.array_equal(segments[owners == index], np.stack([line[:-1], line[1:]], axis=1))


@given(seeds)
def test_take_picks_and_reverses(seed):
    lines = wandering(seed)
    taken = Curves.from_list(lines).take(np.array([4, 0, 4]), backwards=np.array([True, False, False]))
    assert all(map(np.array_equal, taken.to_list(), [lines[4][::-1], lines[0], lines[4]]))


@given(seeds, st.floats(0.01, 1))
def test_thinning_and_resampling_keep_the_shape_and_the_ends(seed, tolerance):
    curves = Curves.from_list(wandering(seed))
    for changed, error in ((curves.thinned(tolerance), tolerance), (curves.resampled(1.0), 0.1)):
        assert np.array_equal([changed.first, changed.last], [curves.first, curves.last])
        for before, after in zip(curves.to_list(), changed.to_list(), strict=True):
            assert shapely.distance(shapely.points(before), shapely.LineString(after)).max() <= error


def test_a_straight_thins_to_its_ends():
    assert Curves.from_rows(np.arange(500.0)[None] * (1 + 2j)).thinned(0.01).counts.tolist() == [2]
