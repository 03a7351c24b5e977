from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from highway_env.road.generation import generator as stock
from highway_env.road.generation.engine.gen_utils import Lane as StockLane

from highway_nav import RoadMap, storage
from highway_nav.generation import Lane, generate_random_lanes, load_lanes_from_disk, save_lanes_to_disk
from highway_nav.generation.lanes import FORMAT_VERSION

SAVED = Path(__file__).parents[1] / "fixtures" / "saved"
EAST = np.array([[0.0, 0.0], [20.0, 0.0], [40.0, 0.0]])
SAMPLE = [
    Lane("west", "middle", EAST, EAST[::2] - (0, 5), EAST + np.array([0, 5])),
    Lane("middle", "ö", EAST + np.array([40, 0]), EAST + np.array([40, -5]), EAST[::2] + np.array([40, 5])),
]


@pytest.fixture(scope="module")
def lanes():
    return generate_random_lanes(np.random.default_rng(0))


def as_stock(lane):
    curves = {name: list(getattr(lane, name)) for name in ("points", "left_points", "right_points")}
    return StockLane(start=lane.start, end=lane.end, **curves)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_version_of_the_format_still_opens(version):
    assert load_lanes_from_disk(SAVED / f"lanes-v{version}.npz") == SAMPLE


@pytest.mark.parametrize("form", [replace, as_stock], ids=["ours", "highway-env's"])
def test_lanes_round_trip_exactly(tmp_path, lanes, form):
    save_lanes_to_disk(str(tmp_path / "roads"), list(map(form, lanes)))
    assert load_lanes_from_disk(tmp_path / "roads") == lanes


def test_highway_envs_files_open(tmp_path, lanes):
    stock.save_lanes_to_disk(str(tmp_path / "stock.npz"), list(map(as_stock, lanes)))
    assert load_lanes_from_disk(tmp_path / "stock.npz") == lanes


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([], "at least one Lane"),
        ([SAMPLE[0], "road"], "lane 1 must be a Lane"),
        ([replace(SAMPLE[0], points=EAST * np.nan)], "lane 0's points must be finite"),
        ([replace(SAMPLE[0], left_points=np.zeros((3, 3)))], "lane 0's left_points must have shape"),
        ([replace(SAMPLE[0], points=EAST * 0)], "two distinct points"),
    ],
)
def test_bad_lanes_are_refused_and_the_old_file_stays(tmp_path, bad, cause):
    save_lanes_to_disk(tmp_path / "roads.npz", SAMPLE)
    with pytest.raises(ValueError, match=cause):
        save_lanes_to_disk(tmp_path / "roads.npz", bad)
    assert load_lanes_from_disk(tmp_path / "roads.npz") == SAMPLE


def miscounted(path):
    arrays = dict(np.load(SAVED / "lanes-v1.npz"))
    del arrays["header"]
    storage.save(path, "lanes", 1, arrays | {"points_counts": np.array([2, 2])})


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes((SAVED / "lanes-v1.npz").read_bytes()[:-40]), "truncated"),
        (lambda path: np.savez(path, weights=np.zeros(3)), "not a highway-nav file"),
        (lambda path: np.savez(path, lane_0_nodes=np.array([{}, {}])), "pickle"),
        (lambda path: np.savez(path, lane_0_nodes=["a", "b"]), "lane_0_points"),
        (lambda path: RoadMap.load(SAVED / "map-v1.npz").save(path), "a map file, not a lanes file"),
        (miscounted, "do not match their counts"),
    ],
)
def test_truncated_and_foreign_files_are_refused_by_name(tmp_path, write, cause):
    write(tmp_path / "other.npz")
    with pytest.raises(ValueError, match=f"other.npz.*{cause}"):
        load_lanes_from_disk(tmp_path / "other.npz")
