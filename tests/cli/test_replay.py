import argparse
import json

import gymnasium as gym
import numpy as np
import pygame
import pytest
from PIL import Image

from highway_nav import evaluate
from highway_nav.cli import replay
from highway_nav.cli.main import main
from highway_nav.evaluation.recordings import Recorder, Recording
from highway_nav.render.canvas import Camera
from highway_nav.render.overlays import Overlay
from highway_nav.render.renderer import Renderer
from tests.driving import TOWN, drive

CONFIG = {"vehicles_count": 150, "goal_distance": [100, 200], "duration": 40}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    path = tmp_path_factory.mktemp("results") / "results.json"
    words = ["--episodes", "6", "--maps", "1", "--config", json.dumps(CONFIG), "-o", str(path)]
    assert main(["evaluate", "--policy", "blind", *words]) == 0
    return path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    env = Recorder(gym.make(TOWN, config=CONFIG | {"num_maps": 1, "duration": 6}))
    env.reset(seed=0)
    drive(env)
    env.recording.save(path := tmp_path_factory.mktemp("recordings") / "trip.npz")
    return env.recording, path


def opened(*words):
    parser = argparse.ArgumentParser()
    replay.add_arguments(parser)
    return replay.new_replay(parser.parse_args(list(map(str, words))))


def press(view, *keys):
    for key in keys:
        view.handle(pygame.event.Event(pygame.KEYDOWN, key=key))
    return view.time


def picture(frame):
    renderer, car = Renderer(300, 200), frame.cars[frame.focus]
    renderer.lidar, renderer.overlay = True, Overlay.ROUTE
    return renderer.draw(frame, Camera.looking_at(complex(car["x"], car["y"]), 150 + 100j, 2.0)).pixels


def test_a_saved_recording_draws_as_the_episode_did(recorded):
    original, loaded = recorded[0], Recording.load(recorded[1])
    assert (loaded.ending, loaded.distances, len(loaded.frames)) == ("time_limit", original.distances, 61)
    for index in 0, 30, 60:
        assert (picture(loaded.frames[index]) == picture(original.frames[index])).all()
        assert loaded.frames[index].rules == original.frames[index].rules


def test_pause_seek_and_speed(recorded):
    view = opened(recorded[1].parent)
    view.update(1.05)
    places = [frame.cars["x"][0] for frame in view.recording.frames[10:12]]
    assert min(places) < view.frame.cars["x"][0] < max(places)
    assert press(view, pygame.K_PERIOD) == pytest.approx(1.1) and view.paused
    view.update(1.0)
    assert press(view, pygame.K_PERIOD, pygame.K_COMMA, pygame.K_COMMA) == pytest.approx(1.0)
    assert press(view, pygame.K_RIGHT) == pytest.approx(3.0)
    assert press(view, pygame.K_LEFT, pygame.K_LEFT) == 0 and press(view, pygame.K_END) == pytest.approx(6)
    press(view, pygame.K_HOME, pygame.K_SPACE, pygame.K_UP)
    view.update(1.0)
    assert view.time == 2


def test_only_the_time_line_takes_clicks_and_drags(recorded):
    view, times = opened(recorded[1]), []
    down, move, up = pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION, pygame.MOUSEBUTTONUP
    for kind, x, y in (down, 649, 300), (down, 649, 667), (move, 1190, 10), (up, 0, 0), (move, 400, 667):
        view.handle(pygame.event.Event(kind, pos=(x, y), button=1))
        times.append(view.time)
    assert times == pytest.approx([0, 3, 6, 6, 6])


@pytest.mark.parametrize("policy", ["blind", "random"])
def test_results_show_their_failures_as_they_were_scored(results, policy, capsys):
    records = json.loads(results.read_text())["results"][policy]["records"]
    failed, view = (
        [record for record in records if not record["success"]],
        opened(results, "--policy", policy),
    )
    for record in [*failed, failed[0]]:
        assert view.recording.title == f"{policy}, episode {record['episode']}"
        assert (view.recording.ending, view.duration) == (record["ending"], pytest.approx(record["seconds"]))
        press(view, pygame.K_n)
    assert f"{len(failed)} of 6 trips" in capsys.readouterr().out


def test_an_episode_that_runs_differently_says_so(results, tmp_path):
    saved = json.loads(results.read_text())
    saved["results"]["blind"]["records"][2]["steps"] += 1
    (tmp_path / "old.json").write_text(json.dumps(saved))
    assert "not as scored" in opened(tmp_path / "old.json", "--episode", 2).recording.title


def test_a_result_replays_the_very_actions_of_a_policy_that_draws_them():
    rng = np.random.default_rng(0)
    config = CONFIG | {"controlled_vehicles": 2}
    result = evaluate(
        lambda seen: rng.uniform(-1, 1, (len(seen), 2)), None, config, episodes=2, maps=1, batched=True
    )
    for record in result.records:
        recording = result.recording(record["episode"], record["agent"])
        assert (recording.ending, len(recording.frames) - 1) == (record["ending"], record["steps"])


def test_a_film_ends_with_its_episode(recorded, tmp_path):
    words = ["--record", str(tmp_path / "a.gif"), "--start", "-1", "--size", "320x200"]
    assert main(["replay", str(recorded[1]), *words]) == 0
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == pytest.approx(2.5 * 20, abs=2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"env_id": "os:Anything-v0"}, "unknown environment"),
        ({"policy": None}, "result.recording"),
        ({"records": [{}]}, "damaged"),
        ({"config": 3}, "damaged"),
    ],
)
def test_unfit_results_are_refused_by_name(results, tmp_path, change, message):
    saved = json.loads(results.read_text())
    saved["results"]["blind"] |= change
    (tmp_path / "bad.json").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match=message):
        opened(tmp_path / "bad.json")


@pytest.mark.parametrize(("name", "value"), [("car_x", np.nan), ("car_kind", 9), ("frame_focus", 10**6)])
def test_a_damaged_recording_is_refused_by_name(recorded, tmp_path, name, value):
    arrays = dict(np.load(recorded[1]))
    arrays[name][-1] = value
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(ValueError, match=r"bad\.npz: it"):
        Recording.load(tmp_path / "bad.npz")
