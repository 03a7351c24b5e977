import imageio.v3 as imageio
import numpy as np
import pytest

from highway_nav import RoadMap, generate_map
from highway_nav.cli.main import main
from highway_nav.generation import generate_random_lanes, load_lanes_from_disk
from highway_nav.maps.town import generate_town
from highway_nav.render.phases import phases_figure


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_saves_the_town_of_generate_map_and_a_picture(capsys):
    assert main(["generate", "--seed", "3", "--endpoints", "9", "--left-hand"]) == 0
    expected = generate_map(3, left_hand=True, target_num_endpoints=9)
    assert RoadMap.load("town-3.npz").fingerprint == expected.fingerprint
    assert 0.01 < (imageio.imread("town-3.png")[..., :3].max(axis=2) < 120).mean() < 0.5
    assert f"{len(expected.junctions)} junctions" in capsys.readouterr().out


def test_it_saves_corridors_and_draws_their_phases():
    assert (
        main(["generate", "--corridors", "--phases", "--params", '{"lane_width": 6}', "-o", "new/a.npz"]) == 0
    )
    assert load_lanes_from_disk("new/a.npz") == generate_random_lanes(
        np.random.default_rng(0), {"lane_width": 6}
    )
    assert imageio.improps("new/a.png").shape[1] > 2000


def test_the_five_phases_and_the_layout_share_one_scale():
    panels = phases_figure(*generate_town(0, False, {})).axes
    assert [panel.get_title()[:2] for panel in panels] == ["1.", "2.", "3.", "4.", "5.", "La"]
    assert len({(panel.get_xlim(), panel.get_ylim()) for panel in panels}) == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--endpoints", "200000"], "target_num_endpoints must be between"),
        (["--params", "lane_width=5"], "--params is not JSON"),
        (["--params", "[5]"], "--params must be a JSON object"),
        (["--corridors", "--seed", "-1"], "seed must be"),
        (["-o", "town.png"], "--output must end in .npz"),
    ],
)
def test_bad_arguments_are_named_and_nothing_is_written(tmp_path, capsys, words, cause):
    assert main(["generate", *words]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
