"""Runs each script of examples/ as a user would."""

import json
import re
import runpy
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from highway_nav.envs.policies import load_policy
from tests.driving import logged, track

EXAMPLES = Path(__file__).parents[1] / "examples"
CHECKS = {}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda script: script.stem)
def test_the_example_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    printed = []

    def run(line=""):
        """What the script prints, with the reason if it refuses to run."""
        monkeypatch.setattr(sys, "argv", [script.name, *line.split()])
        try:
            runpy.run_path(str(script), run_name="__main__")
            printed.append(capsys.readouterr().out)
        except SystemExit:
            printed.append(capsys.readouterr().err.splitlines()[-1])
        return printed[-1]

    CHECKS[script.stem](run, monkeypatch)
    assert printed


def check(function):
    CHECKS[function.__name__] = function
    return function


@check
def tree_search(run, _):
    assert "Arrived in 1 of 1" in run("1")


@check
def self_play(run, _):
    endings = {name: int(count) for name, count in re.findall(r"'(\w+)': (\d+)", run("600"))}
    assert endings["is_success"] > sum(endings.values()) / 2


@check
def comfort_reward(run, _):
    (calm_jerk, calm_cost), (jerk, cost) = np.reshape(re.findall(r"\d+\.\d+", run()), (2, 2)).astype(float)
    assert 0 < calm_jerk < jerk and 2 * calm_cost < cost


@check
def curriculum(run, _):
    first, *_, last = (np.array(line.split(), int) for line in re.findall(r"\[(.*)\]", run("400")))
    assert first[2] == 0 and last[2] > 30


@check
def mppi(run, _):
    assert "Arrived in 2 of 2" in run("2")


@check
def own_environment(run, _):
    assert int(re.match(r"Drove (\d+) m", run("road.png"))[1]) > 50
    assert Path("road.png").read_bytes().startswith(b"\x89PNG")


@check
def take_the_exit(run, _):
    assert "in 5 of 5" in run("exit.gif")
    assert Path("exit.gif").read_bytes().startswith(b"GIF")


@check
def rllib_ppo(run, _):
    pytest.importorskip("ray.rllib")
    assert "mean return" in run("--workers 0 --worlds 4 --iterations 1")


@check
def train_ppo(run, _):
    pytest.importorskip("stable_baselines3")
    line = "--minutes 0.005 --traffic 1 --maps 1 --episodes 2"
    for _ in range(2):
        result = json.loads(run(line).splitlines()[-1])
        assert result["steps"] > 0 and result["success_rate"] <= result["arrival_rate"]
    assert "--overwrite" in run(f"{line} --traffic 2")
    assert load_policy("ppo.zip").config["vehicles_count"] == 1


@check
def train_driver(run, _):
    pytest.importorskip("torch", "2.9")
    line = "--steps 4000 --maps 1 --worlds 16"
    assert "Saved driver.npz" in run(line) and "--overwrite" in run(f"{line} --seed 1")
    policy = load_policy("driver.npz")
    assert policy.config == load_policy("pretrained").config and policy(np.ones(policy.shape)).shape == (2,)


@check
def train_dqn(run, monkeypatch):
    pytest.importorskip("stable_baselines3")
    Path("dqn.zip").write_bytes(b"mine")
    line = "1000 --task merge --episodes 1"
    assert "--overwrite" in run(line) and Path("dqn.zip").read_bytes() == b"mine"
    assert "trained, in merge-v1" in run(f"{line} --overwrite") and zipfile.is_zipfile("dqn.zip")


@check
def navigation_experiment(run, _):
    pytest.importorskip("stable_baselines3")
    line = "runs --maps 1 --episodes 2 --routes short --observations goal --steps 10000"
    run(f"{line} --seeds 0")
    printed = run(f"{line} --seeds 0 1")
    assert "short_goal_1" in printed and "short_goal_0" not in printed
    assert "| short | goal | 2 |" in printed and Path("runs/curves.png").exists()
    assert "another folder" in run(f"{line} --steps 20000")

    record = json.loads(Path("runs/short_goal_0.json").read_text())
    del record["result"]["arrival_rate"]
    record["version"], record["result"]["success_rate"] = 1, 0.75  # Version 1 called arrival a success.
    Path("runs/short_goal_0.json").write_text(json.dumps(record))
    Path("runs/short_goal_1.json").unlink()
    assert "| 1 | unknown | 75.0 (75-75) |" in run("runs --report")
    Path("runs/curves.png").write_bytes(b"mine")
    assert "--overwrite" in run("runs --report")

    line = "--maps 1 --episodes 2 --steps 10000 --seeds 0 --observations goal-any-route"
    assert "| motorway | goal-any-route | 1 |" in run(f"cities {line} --routes motorway")
    assert not load_policy("cities/motorway_goal-any-route_0.zip").config["navigation_failure_terminal"]
    assert "--logs must name" in run(f"logs {line} --logs train.npz test.npz")
    logged(track("a", 20, 0, 10)).save("train.npz")
    logged(track("b", 30, 0, 8), track("c", 60, 0, 8)).save("test.npz")
    assert "| logs | goal-any-route | 1 |" in run(f"logs {line} --logs train.npz test.npz")
    assert json.loads(Path("logs/logs_goal-any-route_0.json").read_text())["result"]["episodes"] == 2
