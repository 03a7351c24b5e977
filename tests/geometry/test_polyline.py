import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from highway_nav.geometry.polyline import coordinates, pose, shifted, to_path, to_segments, without_repeats
from highway_nav.geometry.polyline_search import closest_path, index_paths

seeds = st.integers(0, 2**32)
CORNER = np.array([[0, 0], [10, 0], [10, 10]], float)


def winding(rng, count=12):
    steps = rng.uniform(3, 10, count) * np.exp(1j * (rng.uniform(0, 7) + rng.normal(0, 0.4, count).cumsum()))
    return np.column_stack([steps.real, steps.imag]).cumsum(axis=0) + rng.uniform(-50, 50, 2)


@given(seeds)
def test_stations_and_poses_are_shapelys(seed):
    rng = np.random.default_rng(seed)
    points = winding(rng)
    path, line = to_path(points), shapely.LineString(points)
    assert path[-1, 2] == pytest.approx(line.length)
    for station in rng.uniform(0, line.length, 5):
        assert pose(path, station, 0.0)[:2] == pytest.approx(line.interpolate(station).coords[0])
        point = shapely.Point(pose(path, station, rng.uniform(-8, 8))[:2])
        if 0 < line.project(point) < line.length - 1e-9:
            found, offset = coordinates(path, point.x, point.y)
            assert (found, abs(offset)) == pytest.approx((line.project(point), line.distance(point)))


def test_offsets_are_positive_to_the_right_and_stations_run_on_past_the_ends():
    path = to_path(CORNER[[0, 0, 1, 1, 2, 2]])
    for x, y, station, offset in [(4.0, 1.0, 4.0, 1.0), (-3.0, -2.0, -3.0, -2.0), (9.0, 15.0, 25.0, 1.0)]:
        assert coordinates(path, x, y) == pytest.approx((station, offset))
        assert pose(path, station, offset)[:2] == pytest.approx((x, y))
    assert coordinates(path, 13.0, -4.0) == pytest.approx((10, -5))


@given(seeds, st.floats(-1.5, 1.5))
def test_a_shifted_polyline_is_parallel_piece_by_piece(seed, offset):
    points = winding(np.random.default_rng(seed))
    moves, steps = (shifted(points, offset) - points) @ (1, 1j), np.diff(points @ (1, 1j))
    for ends in (moves[:-1], moves[1:]):
        assert (ends * steps.conj() / abs(steps)).imag == pytest.approx(offset)


def test_segments_never_bridge_two_polylines():
    segments = to_segments([CORNER, without_repeats(CORNER[[0, 0, 1]] + 50)])
    assert segments.tolist() == [CORNER[:2].tolist(), CORNER[1:].tolist(), (CORNER[:2] + 50).tolist()]
    assert to_segments([]).shape == (0, 2, 2)


def lane_distance(path, x, y, heading):
    station, offset = coordinates(path, x, y)
    error = np.angle(np.exp(1j * (heading - pose(path, station, 0.0)[2])))
    return abs(offset) + max(station - path[-1, 2], 0) + max(-station, 0) + abs(error)


@given(seeds, st.sampled_from([1.0, 30.0, 1000.0]))
def test_the_closest_path_is_the_exhaustive_answer(seed, cell):
    rng = np.random.default_rng(seed)
    paths = [to_path(winding(rng)) for _ in range(10)]
    index = index_paths(paths, cell)
    for x, y, heading in rng.normal(0, 60, (5, 3)):
        distances = [lane_distance(path, x, y, heading) for path in paths]
        assert closest_path(index, x, y, heading, 1.0) == pytest.approx(
            (np.argmin(distances), min(distances))
        )
