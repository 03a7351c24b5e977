import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def example(name):
    return runpy.run_path(str(ROOT / "examples" / name))


def test_the_tree_search_arrives():
    assert example("tree_search.py")["main"](episodes=1) == 1


def test_one_policy_drives_many_cars_and_most_arrive():
    endings = example("self_play.py")["main"](steps=600)
    assert endings["is_success"] > endings.total() / 2


def test_rllib_trains(monkeypatch, tmp_path, capsys):
    pytest.importorskip("ray.rllib")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "--workers", "0", "--worlds", "4", "--iterations", "1"])
    example("rllib_ppo.py")["main"]()
    assert "mean return" in capsys.readouterr().out


def test_every_example_is_named_by_a_test():
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    assert [path.name for path in (ROOT / "examples").glob("*.py") if f'"{path.stem}' not in tests] == []
