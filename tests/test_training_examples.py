import json
import runpy
from pathlib import Path

import pytest

pytest.importorskip("stable_baselines3")

from highway_nav import RandomRoadEnv
from highway_nav.envs.policies import load_policy

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def main_of(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]


def test_ppo_saves_its_model_and_ends_with_json(main_of, capsys):
    main_of("train_ppo")(["--minutes", "0.01", "--traffic", "1", "--maps", "1", "--episodes", "2"])
    result = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert result["steps"] > 0 and result["success_rate"] in (0, 0.5, 1)
    assert load_policy("ppo.zip").config["vehicles_count"] == 1


def test_the_experiment_resumes_and_keeps_budgets_equal(main_of, capsys):
    main = main_of("navigation_experiment")
    command = ["runs", "--maps", "1", "--episodes", "2", "--routes", "short", "--observations", "goal"]
    main([*command, "--steps", "10000", "--seeds", "0"])
    capsys.readouterr()
    main([*command, "--steps", "10000", "--seeds", "0", "1"])
    printed = capsys.readouterr().out
    assert "short_goal_1" in printed and "short_goal_0" not in printed
    assert "| short | goal | 2 |" in printed and Path("runs/curves.png").exists()
    with pytest.raises(SystemExit):
        main([*command, "--steps", "20000"])
    assert "another folder" in capsys.readouterr().err


def test_a_dqn_script_for_highway_env_trains(main_of, monkeypatch):
    defaults = RandomRoadEnv.default_config() | {"num_maps": 1}  # Maps are most of so short a run.
    monkeypatch.setattr(RandomRoadEnv, "default_config", classmethod(lambda _: dict(defaults)))
    main_of("train_dqn")(steps=250, episodes=1)
    policy = load_policy("dqn.zip")
    assert policy.discrete and policy.shape == (5, 5)
