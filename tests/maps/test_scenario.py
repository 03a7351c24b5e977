import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest

from highway_nav import RoadMap, load_scenario
from highway_nav.maps.road_map import MapLane
from highway_nav.maps.scenario import Scenario, Track

MAP = RoadMap.from_lanes([MapLane("a", np.array([(0.0, 0.0), (50.0, 0.0)]))])
TRACK = Track(
    "t", "vehicle", 4, 2, np.ones((3, 2)), np.ones(3), np.ones(3), np.ones(3), np.array([1, 0, 1], bool)
)


def test_a_scenario_owns_its_tracks_and_zeroes_invalid_steps():
    positions = np.array([(1, 1), (np.nan, 0), (2, 2)])
    (track,) = Scenario("s", MAP, 0.1, [replace(TRACK, positions=positions)]).tracks
    positions[0] = 9
    assert track.positions.tolist() == [[1, 1], [0, 0], [2, 2]]
    with pytest.raises(ValueError, match="read-only"):
        track.positions[0] = 9


@pytest.mark.parametrize("tracks", [[], [TRACK, replace(TRACK, id="é", controllable=False)]])
def test_a_scenario_survives_pickling_and_saving(tmp_path, tracks):
    scenario = Scenario("s", MAP, 0.2, tracks)
    scenario.save(tmp_path / "s.npz")
    assert copy.deepcopy(scenario) is scenario
    for twin in (pickle.loads(pickle.dumps(scenario)), load_scenario(tmp_path / "s.npz")):
        np.testing.assert_equal(twin.to_arrays(), scenario.to_arrays())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kind": "vehicel"}, "did you mean 'vehicle'"),
        ({"length": np.nan}, "impossible size"),
        ({"speeds": np.ones(4)}, "must have 3 steps"),
        ({"headings": np.full(3, np.inf)}, "finite"),
    ],
)
def test_a_bad_track_is_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        Scenario("s", MAP, 0.1, [TRACK, replace(TRACK, **change)])
