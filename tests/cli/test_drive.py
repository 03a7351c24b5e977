import argparse
from pathlib import Path

import imageio.v2 as imageio
import numpy as np
import pygame
import pytest
from PIL import Image

from highway_nav import RandomRoadEnv, ScenarioEnv
from highway_nav.cli import drive
from highway_nav.cli.game.controls import Controls
from highway_nav.cli.game.game import Game
from highway_nav.cli.game.screens import Window, show_next
from highway_nav.cli.game.trip import ARRIVED
from highway_nav.cli.main import main
from highway_nav.cli.streets import nearby
from highway_nav.maps.road_map import MapLane, RoadMap, Sign
from highway_nav.render.tween import between
from highway_nav.render.window import open_window
from highway_nav.sim.state import PARKED, WALKING
from tests.scenes import exit_map, straight

LOGGED = Path(__file__).parents[1] / "fixtures" / "sources" / "crossing.json"
SIZE = 400, 240


@pytest.fixture(autouse=True)
def window():
    open_window(*SIZE)
    yield
    pygame.display.quit()


def start(*words):
    parser = argparse.ArgumentParser()
    drive.add_arguments(parser)
    return drive.new_game(parser.parse_args(["--size", "400x240", "--traffic", "0", *words]))


def play(game, seconds=0.0, *keys, kind=pygame.KEYDOWN):
    """Post key events, let time pass, and return the picture."""
    for key in keys:
        pygame.event.post(pygame.event.Event(kind, key=key))
    show_next(game, 0.0, Window())
    return show_next(game, seconds, Window()).to_rgb()


def car(game):
    return game.trip.frame.cars[0]


@pytest.mark.parametrize("throttle, right", [(pygame.K_UP, pygame.K_RIGHT), (pygame.K_w, pygame.K_d)])
def test_the_car_waits_for_a_key_and_then_obeys(throttle, right):
    game = start()
    first = car(game)
    play(game, 1)
    assert car(game) == first
    play(game, 0.5, throttle)
    assert car(game)["speed"] > first["speed"] + 1.5 and car(game)["heading"] == first["heading"]
    play(game, 0.3, right)
    assert car(game)["heading"] > first["heading"] + 0.05


def test_steering_builds_up_and_centres_itself():
    controls = Controls()
    angles = [controls.update(held, 5.0, 5.0, 0.05)[1] for held in [{pygame.K_LEFT}] * 12 + [set()] * 5]
    assert -0.1 < angles[0] < 0 and min(angles) < -0.7 and angles[-1] == 0


def test_the_brake_stops_the_car_before_it_reverses():
    game = start()
    play(game, 1.0, pygame.K_DOWN)
    assert car(game)["speed"] == pytest.approx(0, abs=1e-6)
    play(game, 0.8)
    assert car(game)["speed"] < -1


def test_pause_restart_next_trip_and_new_map():
    game = start("--autopilot")
    first, road_map = car(game), game.env.road_map
    play(game, 1, pygame.K_p)
    assert car(game) == first
    play(game, 1, pygame.K_p)
    assert car(game) != first
    play(game, 0, pygame.K_r)
    assert car(game) == first
    play(game, 0, pygame.K_RETURN)
    assert car(game) != first and game.env.road_map is road_map
    play(game, 0, pygame.K_n)
    assert game.env.road_map is not road_map
    play(game, 0, pygame.K_ESCAPE)
    assert not game.running


def test_every_view_key_changes_the_picture():
    game = start()
    game.chase.zoom(-4)
    keys = [pygame.K_l, pygame.K_l, pygame.K_i, pygame.K_c, pygame.K_MINUS, pygame.K_l, pygame.K_h]
    pictures = [play(game, 9)] + [play(game, 9, key) for key in keys]
    assert ((np.abs(np.diff(np.array(pictures, int), axis=0)) > 20).sum(axis=(1, 2, 3)) > 100).all()


def test_the_autopilot_arrives_and_a_curb_ends_the_trip():
    game = start()
    play(game, 0, pygame.K_SPACE)
    game.trip.advance(180, None)
    assert game.trip.ending == ARRIVED
    play(game, 6, pygame.K_r, pygame.K_UP, pygame.K_RIGHT)
    assert game.trip.ending == "You left the road" and not game.autopilot


def test_a_click_on_the_road_or_the_minimap_sets_the_goal():
    game = start()
    play(game)
    near, far = game.trip.frame.waypoints[2], game.env.road_map.junctions[0].position
    minimap = game.minimap.camera.to_pixels(complex(*far)) + game.minimap.corner
    for goal, pixel, slack in (far, minimap, 15), (near, game.chase.camera.to_pixels(complex(*near)), 4):
        pygame.event.post(pygame.event.Event(pygame.MOUSEBUTTONDOWN, button=1, pos=(pixel.real, pixel.imag)))
        play(game)
        assert np.linalg.norm(game.env.route.goal_position - goal) < slack


def test_a_missed_turn_is_announced_and_the_trip_goes_on():
    env = ScenarioEnv({"scenarios": exit_map(), "vehicles_count": 0, "navigation_failure_terminal": False})
    game = Game(env, SIZE)
    env.vehicle.position, env.vehicle.heading, env.vehicle.speed = (440, 3.5), 0.0, 20.0
    env.set_goal((600, 30))
    play(game, 5, pygame.K_UP)
    assert "Missed the turn" in game.trip.note and game.trip.ending is None


@pytest.mark.parametrize(("terminal", "ending"), [(False, None), (True, "You ran a stop sign")])
def test_running_a_stop_sign_is_announced(terminal, ending):
    lanes = [MapLane("to", straight(0, 300, 0)), MapLane("past", straight(300, 600, 0), sign=Sign.STOP)]
    env = ScenarioEnv(
        {"scenarios": RoadMap.from_lanes(lanes), "vehicles_count": 0, "stop_sign_terminal": terminal}
    )
    game = Game(env, SIZE)
    env.vehicle.position, env.vehicle.heading, env.vehicle.speed = (295, 0), 0.0, 10.0
    env.set_goal((550, 0))
    play(game, 1, pygame.K_UP)
    assert (game.trip.note, game.trip.ending) == ("That was a stop sign", ending)


def test_on_a_logged_scene_the_others_replay_their_log():
    game = start(str(LOGGED), "--autopilot")
    scenario = game.env.scenario
    play(game, 2 * scenario.dt)
    others = game.trip.frame.cars[1:]
    logged = np.array([track.positions[2] for track in scenario.tracks if track.valid[2]]) @ (1, 1j)
    assert len(others) and np.abs((others["x"] + 1j * others["y"])[:, None] - logged).min(axis=1).max() < 0.01


def test_a_policy_drives_from_its_observations():
    env, seen = RandomRoadEnv({"num_maps": 1, "action": {"type": "DiscreteMetaAction"}}), []
    game = Game(env, SIZE, policy=lambda observation: seen.append(observation) or 1)
    play(game, 1, pygame.K_UP)  # Keys cannot give meta-actions.
    assert len(seen) == 10 and seen[0] in env.observation_space


def test_with_no_display_drive_points_to_record(capsys):
    assert main(["drive"]) == 1
    assert "no display" in (message := capsys.readouterr().err) and "--record" in message


def test_record_films_the_autopilot(tmp_path):
    for name in "a.gif", "a.mp4":
        assert main(["drive", "--record", str(tmp_path / name), "--seconds", "0.5", "--size", "320x200"]) == 0
    with Image.open(tmp_path / "a.gif") as gif, imageio.get_reader(tmp_path / "a.mp4") as mp4:
        assert (gif.n_frames, gif.size, mp4.count_frames()) == (10, (320, 200), 15)
    assert main(["drive", str(tmp_path / "missing.json"), "--record", str(tmp_path / "b.gif")]) == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.gif", "a.mp4"]


def opened(*words):
    parser = argparse.ArgumentParser()
    drive.add_arguments(parser)
    return drive.new_game(parser.parse_args(["--size", "400x240", *words]))


def test_only_a_generated_map_is_filled_unasked():
    lines = [], ["--traffic", "9"], [str(LOGGED)], [str(LOGGED), "--traffic", "1"], ["--density", "0"]
    configs = [opened(*words).env.config for words in lines]
    filled = [(config["vehicles_count"], config["density"], config["hazard_rate"] > 0) for config in configs]
    assert filled == [(0, 1, True), (9, 0, False), (None, 0, False), (1, 0, False), (0, 0, False)]


@pytest.mark.parametrize("seed", "012")
def test_the_first_trip_starts_among_traffic(seed):
    others = nearby(opened("--seed", seed).env)
    assert ((others["kind"] == 0) & (others["speed"] > 2)).sum() >= 4


def test_a_hazard_can_be_asked_for():
    assert opened("--hazard", "jaywalker", "--density", "0").trip.info["hazards_ahead"] == 1


def test_road_users_that_share_a_slot_are_not_taken_for_one():
    env = opened().env
    slots, reused, before = {}, 0, env.frame()
    for _ in range(60):
        for _ in range(30):
            env.step(env.expert_action())
        users, after = env.road_users, env.frame()
        for slot in np.flatnonzero(users["present"]).tolist():
            reused += slots.get(slot, users["id"][slot]) != users["id"][slot]
            slots[slot] = users["id"][slot]
        midway = between(before, after, 0.5).cars
        assert np.hypot(midway["x"] - after.cars["x"], midway["y"] - after.cars["y"]).max() < 15
        assert [tuple(each.position) for each in env.road.vehicles] == after.cars[["x", "y"]].tolist()
        before = after
    assert reused > 0


@pytest.mark.parametrize("role", [WALKING, PARKED])
def test_a_pedestrian_or_a_parked_car_that_python_moves_goes_straight_on(role):
    env = opened().env
    user = next(each for each in env.road.vehicles if each.record["role"] == role)
    start, user.heading, user.speed = user.position.copy(), 0.0, 0.6
    for _ in range(60):
        env.step(env.expert_action())
    assert user.position == pytest.approx(start + np.array([0.6, 0.0]))
