import json
import re
from pathlib import Path

import pytest

from highway_nav import CityEnv, ParkingEnv, RandomRoadEnv, ScenarioEnv
from highway_nav.envs.config import VIEWER_KEYS
from highway_nav.sim.sensors.driving import Driving

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXTRAS = ("commonroad", "pettingzoo", "stable_baselines3")


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def name_of(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(read(page))], ids=name_of)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = read(page), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # Tracebacks then point into the page.
        try:
            exec(compile(padding + block[1], page, "exec"), names)
        except ImportError as error:
            if (error.__cause__ or error).name not in EXTRAS:
                raise
            pytest.skip(str(error))


def anchors(page):
    titles = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


@pytest.mark.parametrize("kind", [RandomRoadEnv, ScenarioEnv, ParkingEnv])
def test_every_config_key_is_documented(kind):
    text = read("docs/environments.md") + read("docs/parking.md" if kind is ParkingEnv else "docs/city.md")
    assert [key for key in kind.default_config() if f"`{key}`" not in text] == []


def test_the_default_observation_is_documented():
    shapes = Driving(signs=True, right_of_way=True).shapes
    rows = re.findall(r"^\| `(\w+)` \| (\(.*?\)) \|", read("docs/environments.md"), re.MULTILINE)
    assert [row for row in rows if row[0] != "goal"] == [(n, str(shape)) for n, shape in shapes.items()]
    assert f"{Driving().size} floats" in read("docs/environments.md")


def test_the_documented_defaults_are_the_real_ones():
    rows = re.findall(r"^\| `(\w+)` \| `([^`]+)` \|", read("docs/environments.md"), re.MULTILINE)
    city_rows = re.findall(r"^\| `(\w+)` \| `([^`]+)` \| `([^`]+)` \|", read("docs/city.md"), re.MULTILINE)
    assert all(CityEnv.default_config()[key] == eval(value) for key, _, value in city_rows)
    rows += [row[:2] for row in city_rows]
    documented = {(key, json.dumps(eval(value))) for key, value in rows if key != "autoreset_mode"}
    real = {
        (key, json.dumps(value))
        for kind in (RandomRoadEnv, ScenarioEnv)
        for key, value in kind.default_config().items()
        if key not in VIEWER_KEYS
    }
    assert documented == real
