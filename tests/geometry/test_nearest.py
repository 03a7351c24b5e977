import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from highway_nav.geometry.nearest import build_points, choose, gather, nearby_order


@numba.njit
def nearest(points, x, y, limit, guess, wanted):
    packs, squares = np.empty(len(points.packs) // 32 + 16, np.int32), np.empty(len(points.packs), np.float32)
    chosen = np.full(wanted + 1, -1, np.int32)
    count, within = gather(points, x, y, limit, packs, squares)
    return chosen[: choose(packs, squares, count, within, limit, guess, wanted, chosen)[0] + 1]


@given(
    size=st.sampled_from([1, 15, 16, 17, 257, 9000]),
    spread=st.sampled_from([1, 4, 1000]),  # Small ones are all ties.
    wanted=st.integers(0, 300),
    limit=st.sampled_from([0.5, 50.5, 1e7]),
    guess=st.floats(0, 1e8),
)
def test_equals_a_sort_whatever_the_guess(size, spread, wanted, limit, guess):
    xy = np.random.default_rng(wanted).integers(spread, size=(size, 2)).astype(float)
    xy = xy[nearby_order(xy)]
    assert len(xy) == size
    points, squares = build_points(xy), ((xy - xy[0]) ** 2).sum(axis=1)
    *chosen, untouched = nearest(points, *xy[0], limit, guess, wanted)
    assert untouched == -1 and len(set(chosen)) == len(chosen)
    np.testing.assert_equal(np.sort(squares[chosen]), np.sort(squares[squares < limit])[:wanted])
    assert nearest(points, *xy[0], limit, 0.0, wanted)[:-1].tolist() == chosen
