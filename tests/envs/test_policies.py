import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

sb3 = pytest.importorskip("stable_baselines3")

import torch  # noqa: E402
from stable_baselines3.common.vec_env import VecNormalize  # noqa: E402

from highway_nav import evaluate  # noqa: E402
from highway_nav.cli.main import main  # noqa: E402
from highway_nav.envs.policies import load_policy, save_policy  # noqa: E402
from highway_nav.envs.sb3 import make_vec_env  # noqa: E402
from tests.scenes import ring_map  # noqa: E402

ENV_ID = "nav-random-road-v0"
CONFIG = {"num_maps": 1, "vehicles_count": 2, "duration": 5}
META = CONFIG | {"observation": {"type": "Kinematics"}, "action": {"type": "DiscreteMetaAction"}}


def model_of(algorithm, config, normalize=False, policy="MlpPolicy", **options):
    """With weights large enough that actions differ."""
    env = make_vec_env(ENV_ID, 8, config, seed=0)
    env = VecNormalize(env) if normalize else env
    model = getattr(sb3, algorithm)(policy, env, seed=0, **options)
    for weights in model.policy.parameters():
        weights.data.normal_(0, 0.2)
    env.reset()
    return model


def rewrite(path, member, content):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | {member: content}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


@pytest.fixture
def saved(tmp_path):
    save_policy(model_of("PPO", CONFIG), tmp_path / "ppo.zip", CONFIG)
    return tmp_path / "ppo.zip"


@pytest.mark.parametrize(
    ("algorithm", "config", "options"),
    [
        ("PPO", CONFIG, {"normalize": True}),
        ("PPO", CONFIG, {"policy_kwargs": {"activation_fn": torch.nn.ReLU, "net_arch": [16] * 6}}),
        ("A2C", META, {}),
        ("DQN", META, {"buffer_size": 100}),
    ],
)
def test_a_loaded_policy_acts_as_the_model_does(tmp_path, algorithm, config, options):
    model = model_of(algorithm, config, **options)
    save_policy(model, tmp_path / "model", config)
    policy = load_policy(tmp_path / "model")
    observations = np.random.default_rng(0).normal(0, 1, (50, *policy.shape)).astype(np.float32)
    seen = model.env.normalize_obs(observations) if "normalize" in options else observations
    expected = model.predict(seen, deterministic=True)[0]
    assert policy.config == config and len(np.unique(expected)) > 1
    np.testing.assert_allclose(policy(observations), expected, atol=1e-4)
    np.testing.assert_allclose(policy(observations[3]), expected[3], atol=1e-4)
    by_file = evaluate(tmp_path / "model", episodes=2, maps=1)
    by_model = evaluate(model, config=config, episodes=2, maps=1)
    assert by_file.route_completion == pytest.approx(by_model.route_completion, abs=1e-3)


def test_stable_baselines_and_we_read_each_others_files(saved, tmp_path):
    sb3.PPO.load(saved).save(tmp_path / "plain.zip")
    plain, ours = load_policy(tmp_path / "plain.zip"), load_policy(saved)
    assert plain.config == {}
    np.testing.assert_equal(plain(np.ones(plain.shape)), ours(np.ones(ours.shape)))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(saved, tmp_path):
    from stable_baselines3.common.save_util import data_to_json

    marker = tmp_path / "marker"
    data = json.loads(zipfile.ZipFile(saved).read("data"))
    rewrite(saved, "data", json.dumps(data | json.loads(data_to_json({"clip_range": Touch(marker)}))))
    load_policy(saved)
    torch.save({"action_net.bias": Touch(marker)}, weights := io.BytesIO())
    rewrite(saved, "policy.pth", weights.getvalue())
    with pytest.raises(ValueError, match="never loaded"):
        load_policy(saved)
    assert not marker.exists()


def test_bad_files_and_observations_are_named(saved, tmp_path):
    with pytest.raises(ValueError, match="config that it was trained with"):
        load_policy(saved)(np.zeros(3))
    (tmp_path / "cut.zip").write_bytes(saved.read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"cut\.zip: truncated"):
        load_policy(tmp_path / "cut.zip")
    rewrite(saved, "highway-nav.json", '{"version": 2}')
    with pytest.raises(ValueError, match="newer highway-nav"):
        load_policy(saved)
    parts = CONFIG | {"observation": {"type": "Driving", "flatten": False}}
    model_of("PPO", parts, policy="MultiInputPolicy").save(saved)
    with pytest.raises(ValueError, match="only the MlpPolicy"):
        load_policy(saved)


def test_the_command_scores_a_file_under_its_own_config(saved, capsys):
    assert main(["evaluate", "--policy", str(saved), "--episodes", "2", "--maps", "1", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert list(results) == ["policy", "pretrained", "expert", "one-ray", "blind", "random"]
    assert results["expert"]["timeout_rate"] == 1


def test_a_policy_saved_in_version_1_still_acts_the_same():
    policy = load_policy(Path(__file__).parents[1] / "fixtures" / "saved" / "policy-v1.zip")
    actions = [[-0.44114, -0.2394], [-0.35913, -0.83912], [-0.35095, -0.04595]]
    np.testing.assert_allclose(policy(np.linspace(-1, 1, 30).reshape(3, 2, 5)), actions, atol=1e-4)
    assert policy.config == CONFIG | {"observation": {"type": "Kinematics", "vehicles_count": 2}}


def test_a_config_may_hold_numpy_values_and_paths(saved):
    link = saved.with_name("link.zip")
    link.symlink_to(saved)
    saved.chmod(0o600)
    config = {"vehicles_count": np.int64(3), "goal_distance": np.array([50, 90]), "scenarios": [Path("maps")]}
    save_policy(model_of("PPO", CONFIG), link, config, "highway_nav:nav-scenario-v0")
    policy = load_policy(saved)
    assert policy.config == {"vehicles_count": 3, "goal_distance": [50, 90], "scenarios": ["maps"]}
    assert policy.env_id == "nav-scenario-v0" and saved.stat().st_mode & 0o777 == 0o600


def test_a_model_is_saved_whatever_its_config_holds(tmp_path):
    path, scenes = tmp_path / "new" / "ppo.zip", {"scenarios": ring_map()}
    with pytest.warns(UserWarning, match="without its env_id, scenarios"):
        save_policy(model_of("PPO", CONFIG), path, scenes | {"duration": 1}, "my-own-v0")
    with pytest.raises(ValueError, match="without its env_id, scenarios"):
        evaluate(path)
    assert evaluate(path, "nav-scenario-v0", scenes, episodes=1).timeout_rate == 1


def test_a_model_with_normalised_dict_observations_is_saved(tmp_path):
    parts = CONFIG | {"observation": {"type": "Driving", "flatten": False}}
    model = model_of("PPO", parts, normalize=True, policy="MultiInputPolicy")
    save_policy(model, tmp_path / "ppo.zip", parts)
    facts = json.loads(zipfile.ZipFile(tmp_path / "ppo.zip").read("highway-nav.json"))
    assert facts["normalization"]["ego"][0] == model.env.obs_rms["ego"].mean.tolist()


def trained(algorithm, normalization):
    config, options = (
        (CONFIG, {"n_steps": 16, "batch_size": 32}) if algorithm == "PPO" else (META, {"buffer_size": 99})
    )
    env = make_vec_env(ENV_ID, 2, config, seed=0)
    env = env if normalization is None else VecNormalize(env, **normalization)
    return getattr(sb3, algorithm)("MlpPolicy", env, seed=0, **options).learn(32), config


@pytest.mark.parametrize(("algorithm", "options"), [("PPO", {}), ("PPO", {"clip_obs": 1.0}), ("DQN", {})])
def test_a_model_without_its_statistics_is_refused_until_it_gets_them(tmp_path, algorithm, options):
    (model, config), path = trained(algorithm, options), tmp_path / "model.zip"
    model.save(path)
    model.env.save(tmp_path / "vecnormalize.pkl")
    with pytest.warns(UserWarning, match="lacks the statistics"):
        save_policy(type(model).load(path), tmp_path / "again.zip", config)
    for policy in path, type(model).load(path), tmp_path / "again.zip":
        with pytest.raises(ValueError, match=r"VecNormalize\.load"):
            evaluate(policy, config=config)

    env = VecNormalize.load(tmp_path / "vecnormalize.pkl", make_vec_env(ENV_ID, 1, config))
    save_policy(type(model).load(path, env), path, config)
    raw = model.env.get_original_obs()
    expected = model.predict(model.env.normalize_obs(raw), deterministic=True)[0]
    np.testing.assert_allclose(load_policy(path)(raw), expected, atol=1e-5)


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
@pytest.mark.parametrize("normalization", [None, {"norm_obs": False}])
def test_a_model_of_raw_observations_needs_no_statistics(tmp_path, algorithm, normalization):
    (model, config), path = trained(algorithm, normalization), tmp_path / "model.zip"
    model.save(path)
    by_file, by_model = (evaluate(p, config=config, episodes=1) for p in (path, type(model).load(path)))
    assert by_file.route_completion == pytest.approx(by_model.route_completion, abs=1e-3)
