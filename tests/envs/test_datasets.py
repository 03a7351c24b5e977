import copy
import pickle
import shutil
import warnings
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from highway_nav import Navigator, generate_map, load_scenario, storage
from highway_nav.compiler.bundle import Bundle
from highway_nav.maps.scenario import Scenario
from highway_nav.sim.converted import is_current, save_converted
from highway_nav.sim.scenes import scene
from highway_nav.sim.scenes.saved import maps as saved
from highway_nav.sim.scenes.saved.soundness import is_sound
from tests import driving
from tests.driving import same, scenes_held, track
from tests.scenes import bend_map

ID, COUNT = "nav-scenario-v0", 120


def convert(path, scenario):
    save_converted(path, scenario, Navigator(scenario.road_map))
    return path


@pytest.fixture(scope="module")
def scenario():
    return driving.logged(track("a", 10, 0, 15), track("b", 60, 3.5, 12, first=20), track("c", 90, 9, 0))


@pytest.fixture(scope="module")
def converted(scenario, tmp_path_factory):
    return convert(tmp_path_factory.mktemp("converted") / "scene.npz", scenario)


@pytest.fixture(scope="module")
def dataset(converted, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    for number in range(COUNT):
        shutil.copy(converted, folder / f"{number:03}.npz")
    return folder


def trace(scenes, steps=30, **config):
    env = gym.make(ID, config={"scenarios": scenes, **config}).unwrapped
    return [env.reset(seed=1), *(env.step(env.expert_action()) for _ in range(steps))]


def is_built(*_, **__):
    raise AssertionError("the scene was built anew")


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"observation": {"type": "RoadGraph"}},
        {"replay": False},
        {"goal_distance": 80, "vehicles_count": 5},
    ],
)
def test_a_converted_file_drives_as_its_scenario_does_with_nothing_built(
    scenario, converted, config, monkeypatch
):
    expected = trace(scenario, **config)
    monkeypatch.setattr(scene, "lane_rules", is_built)
    monkeypatch.setattr(Scenario, "from_arrays", is_built)
    assert same(trace(converted, **config), expected)


def test_a_converted_map_with_curbs_and_no_log_does_too(tmp_path):
    bare = Scenario("bends", bend_map())
    assert same(trace(convert(tmp_path / "bends.npz", bare)), trace(bare))


def test_other_settings_build_the_scene_anew(scenario, converted):
    config = {"traffic_length": 6, "vehicles_count": 5}
    assert same(trace(converted, **config), trace(scenario, **config))
    with pytest.warns(UserWarning, match="building navigation anew"):
        assert same(trace(converted, navigation={"horizon": 5}), trace(scenario, navigation={"horizon": 5}))


def test_python_gets_the_whole_scene_after_the_file_has_gone(scenario, converted, tmp_path):
    env = driving.scene(shutil.copy(converted, tmp_path))
    (tmp_path / converted.name).unlink()
    assert same(env.scenario.states, scenario.states)
    assert env.road_map.fingerprint == scenario.road_map.fingerprint
    env.set_goal((300, 0))
    twin = pickle.loads(pickle.dumps(env))
    assert same(driving.drive(twin, 20), driving.drive(env, 20))


def test_a_file_from_other_code_is_built_anew_with_a_warning(scenario, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(saved, "code_stamp", lambda kind: "older")
        patch.setattr(scene, "advised_speeds", lambda graph: np.ones(len(graph.segments)))
        stale = convert(tmp_path / "stale.npz", scenario)
    assert not is_current(stale) and is_current(convert(tmp_path / "new.npz", scenario))
    with pytest.warns(UserWarning, match="convert` again"):
        assert same(trace(stale), trace(scenario))


@pytest.mark.parametrize("name", ["track_states", "prepared", "prepared_layout"])
def test_a_file_that_was_edited_with_numpy_is_built_anew_from_its_scenario(converted, tmp_path, name):
    with np.load(converted) as file:
        np.savez(tmp_path / "edited.npz", **{**file, name: file[name] + 1})
    assert same(trace(tmp_path / "edited.npz"), trace(load_scenario(tmp_path / "edited.npz")))


@given(place=st.floats(0, 1, exclude_max=True) | st.floats(0.98, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_file_drives_as_a_whole_one_or_is_refused_by_name(converted, tmp_path_factory, place, cut):
    data, path = bytearray(converted.read_bytes()), tmp_path_factory.mktemp("damaged") / "damaged.npz"
    place = int(place * len(data))
    data[place] ^= 0x55
    path.write_bytes(data[:place] if cut else data)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            assert same(trace(path, 3), trace(converted, 3))
    except ValueError as error:
        assert "damaged.npz" in str(error)


def whole_numbers(bundle, path=""):
    """Each column of whole numbers in a bundle and its parts, by its path."""
    for name, value in bundle.__getstate__().items():
        value = value[0] if isinstance(value, tuple) else value
        if isinstance(value, Bundle):
            yield from whole_numbers(value, f"{path}{name}.")
        elif isinstance(value, np.ndarray) and value.size:
            for field in value.dtype.names or [None]:
                column = value if field is None else value[field]
                if column.dtype.kind in "iu" and column.dtype.itemsize > 1 and column.flags.writeable:
                    yield f"{path}{name}" + f".{field}" * (field is not None), column


def test_every_index_of_a_scene_is_checked(scenario):
    town = Scenario("town", generate_map(3, target_num_endpoints=8), 0.1, scenario.tracks)
    compiled, unchecked = scene.PreparedMap(Navigator(town.road_map), town).scene((250, 500)), set()
    for name, column in whole_numbers(compiled):
        before, column[...] = column.copy(), 30_000
        unchecked |= {name} if is_sound(compiled) else set()
        column[...] = before
    never_indices = ("side", "sides", "change", "road_lanes", "company", "curbs.pieces.index")
    unchecked = {name for name in unchecked if not name.startswith("streets.")}  # never taken from a file
    assert is_sound(compiled) and not {name for name in unchecked if not name.endswith(never_indices)}


@given(seed=st.integers(0, 999), name=st.sampled_from(["prepared_layout", "prepared_elements_layout"]))
def test_a_file_with_a_forged_seal_is_not_read_out_of_bounds(converted, tmp_path_factory, seed, name):
    with storage.opened(converted) as file:
        arrays, facts = dict(file), storage.header(file, {"scenario": 2})
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("forged") / "forged.npz"
    arrays[name][rng.integers(len(arrays[name]))] += rng.choice([-1, 1, 1e6])
    del arrays["header"], arrays["seal"], facts["kind"], facts["version"]
    storage.save(path, "scenario", 2, arrays, seal=True, **facts)
    assert len(trace(path, 3, observation={"type": "RoadGraph"})) == 4


def batch(dataset, worlds, threads=1, **config):
    config = {"scenarios": dataset, "max_map_bytes": 1 << 20, "duration": 0.1} | config
    return gym.make_vec(ID, worlds, config=config, num_threads=threads, autoreset_mode="SameStep")


def maps_of(envs, episodes):
    """(episodes, worlds), with one step to an episode."""
    actions, maps = np.zeros((envs.num_envs, 2)), []
    for _ in range(episodes):
        maps.append(envs.episode_config["map"])
        envs.step(actions)
    return np.array(maps)


def test_a_dataset_that_outgrows_memory_is_dealt_evenly_with_only_the_running_scenes_held(dataset):
    envs = batch(dataset, 12)
    envs.reset(seed=5)
    maps = maps_of(envs, 48 * 20)
    counts = Counter(maps.ravel().tolist())
    assert len(counts) == COUNT and set(counts.values()) <= {48, 96, 144}
    assert (maps[:48] == maps[0]).all() and (maps[48] != maps[0]).all() and scenes_held(envs) <= 12


def test_many_worlds_start_together_beside_a_file_that_has_gone(dataset, tmp_path):
    folder = shutil.copytree(dataset, tmp_path / "copy")
    envs = batch(folder, 40)
    envs.reset(seed=0)
    (folder / f"{(gone := envs.episode_config['map'][5]):03}.npz").unlink()
    envs.reset(seed=1000)
    with pytest.warns(UserWarning, match=f"{gone:03}.npz"):
        envs.configure_worlds({"goal_distance": 99})
        observations, _ = envs.reset(seed=0)
    assert gone not in envs.episode_config["map"] and observations.any(axis=1).all()


def test_a_dataset_that_fits_draws_each_episode_anew(dataset):
    envs = batch(dataset, 2, max_map_bytes=1 << 30)
    envs.reset(seed=0)
    assert len(np.unique(maps_of(envs, 20))) > 25


def test_a_world_goes_through_all_of_its_maps_in_turn_and_passes_over_a_bad_one(dataset, tmp_path):
    (tmp_path / "bad.npz").write_text("no")
    with pytest.warns(UserWarning, match="bad.npz"):
        envs = batch([tmp_path, dataset], 1, episodes_per_scene=3, maps=list(range(6)))
        envs.reset(seed=0)
        assert Counter(maps_of(envs, 30).ravel().tolist()) == dict.fromkeys(range(1, 6), 6)


def test_the_seed_decides_all_whatever_the_batch_threads_and_copies(dataset):
    config = {"episodes_per_scene": 2, "duration": 0.3}
    envs, other, actions = batch(dataset, 4, 2, **config), batch(dataset, 1, **config), np.zeros((4, 2))
    envs.reset(seed=0)
    maps_of(envs, 7)
    envs.reset(seed=10), other.reset(seed=13)
    for step in range(40):
        envs = pickle.loads(pickle.dumps(envs)) if step == 10 else copy.deepcopy(envs) if step == 20 else envs
        assert same(envs.step(actions)[0][3], other.step(actions[:1])[0][0])
        assert envs.episode_config["map"][3] == other.episode_config["map"][0]


def test_rows_that_wait_for_a_scene_are_observed_in_that_step(dataset):
    config = {"scenarios": dataset, "episodes_per_scene": 1, "randomize": {"duration": [0.1, 0.5]}}
    cold, warm = (gym.make_vec(ID, 8, config=config | {"max_map_bytes": size}) for size in (0, 1 << 30))
    cold.reset(seed=0), warm.reset(seed=0)
    for _ in range(30):
        observations = cold.step(np.zeros((8, 2)))[0]
        assert same(observations, warm.step(np.zeros((8, 2)))[0])
        assert same(observations, cold.restore(cold.snapshot()))
