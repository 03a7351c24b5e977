import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from highway_nav import evaluate, storage
from highway_nav.cli.main import main
from highway_nav.envs.policies import load_policy
from highway_nav.envs.pretrained.network import WEIGHTS, Pursuit
from highway_nav.evaluation.baselines import baseline
from tests.driving import META, logged, town, track


def test_it_is_small_and_needs_no_torch():
    assert WEIGHTS.stat().st_size < 2e6
    code = "import sys; sys.modules['torch'] = None; from highway_nav.envs.policies import load_policy; "
    code += "policy = load_policy('pretrained'); print(policy([0.5] * policy.shape[0]).shape)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("(2,)\n")


def test_it_drives_unseen_cities_comfortably():
    result = evaluate("pretrained", episodes=40, maps=2)
    assert result.env_id == "nav-city-v0" and result.success_rate >= 0.85 and result.comfort > 0.9


def test_it_takes_over_logged_cars_of_any_size_and_speed():
    log = logged(track("small", 20, 0, 10, size=(3.8, 1.7)), track("van", 60, 0, 10, size=(6.2, 2.3)))
    result = evaluate("pretrained", "nav-scenario-v0", {"scenarios": log})
    assert (result.episodes, result.success_rate) == (2, 1)


def test_the_baseline_acts_as_the_policy_does_whatever_the_environment_observes():
    policy = load_policy("pretrained")
    own, other = town(**policy.config), town(observation={"type": "Kinematics"})
    observation, act = own.reset(seed=0)[0], baseline("pretrained", other)
    for _ in range(30):
        action = policy(observation)
        assert action in own.action_space and action == pytest.approx(act(), abs=1e-4)
        observation, _ = own.step(action)[0], other.step(action)


def test_it_says_where_it_cannot_drive(capsys):
    with pytest.raises(ValueError, match="default ContinuousAction"):
        baseline("pretrained", town(action=META))()
    line = ["evaluate", "--episodes", "1", "--maps", "1", "--json", "--config"]
    for config, is_listed in ({"duration": 1}, True), ({"duration": 1, "action": META}, False):
        assert main([*line, json.dumps(config)]) == 0
        assert ("pretrained" in json.loads(capsys.readouterr().out)) == is_listed


def test_its_outputs_can_express_the_reference_drivers_steering():
    policy = load_policy("pretrained")
    envs = gym.make_vec("nav-city-v0", 16, config=policy.config | {"num_maps": 1})
    observations = envs.reset(seed=0)[0]
    for _ in range(50):
        wanted, pursuit = envs.expert_actions(), Pursuit(policy.network.sensor, observations)
        assert pursuit.actions(pursuit.outputs(wanted))[:, 1] == pytest.approx(wanted[:, 1], abs=1e-4)
        observations = envs.step(wanted)[0]


@pytest.mark.parametrize(
    ("arrays", "facts", "complaint"),
    [
        ({}, {}, None),
        ({}, {"version": 2}, "needs a newer highway-nav"),
        ({}, {"observation": {"type": "Driving"}}, "flat CityDriving"),
        ({}, {"observation": {"type": "CityDriving", "waypoints": 3}}, "does not fit"),
        ({"trunk.3.biases": [np.nan, 0]}, {}, "NaN"),
        ({"trunk.3.biases": np.array([print, 0])}, {}, "pickled objects"),
    ],
)
def test_a_file_is_checked_and_never_unpickled(tmp_path, arrays, facts, complaint):
    with storage.opened(WEIGHTS) as saved:
        header = json.dumps(json.loads(saved["header"].tobytes()) | facts).encode()
        np.savez(tmp_path / "a.npz", **{**saved, **arrays, "header": np.frombuffer(header, np.uint8)})
    if complaint is None:
        assert load_policy(tmp_path / "a.npz").config == load_policy("pretrained").config
    else:
        with pytest.raises(ValueError, match=complaint):
            load_policy(tmp_path / "a.npz")
