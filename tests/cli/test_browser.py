"""The server of `--browser`, as its page talks to it."""

import io
import json
import threading
from http.client import HTTPConnection

import numpy as np
import pytest
from PIL import Image

from highway_nav import RandomRoadEnv
from highway_nav.cli.game.browser import Browser
from highway_nav.cli.game.game import Game
from highway_nav.cli.game.screens import show_next
from highway_nav.cli.main import main


@pytest.fixture
def browser():
    with Browser() as serving:
        yield serving


def ask(browser, path, body=None, token=None, **headers):
    connection = HTTPConnection(*browser.server_address, timeout=10)
    try:
        address = f"{path}?token={browser.token if token is None else token}"
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", address, body, headers)
        answer = connection.getresponse()
        return answer.status, answer.read()
    finally:
        connection.close()


def next_picture(browser, game, seconds, *events):
    assert ask(browser, "/events", json.dumps(events))[0] == 200
    drawing = threading.Thread(target=show_next, args=(game, seconds, browser))
    drawing.start()
    picture = np.asarray(Image.open(io.BytesIO(ask(browser, "/picture")[1])))
    drawing.join()
    return picture


def test_the_page_shows_the_game_and_its_keys_and_clicks_reach_it(browser):
    game = Game(RandomRoadEnv({"num_maps": 1, "vehicles_count": 0}), (400, 240))
    game.warm_up()
    assert np.abs(next_picture(browser, game, 0.0) - game.draw().to_rgb().astype(int)).mean() < 6
    speeds = [game.env.vehicle.speed]
    for kind in "keydown", "keyup":
        next_picture(browser, game, 0.5, {"kind": kind, "key": "ArrowUp"})
        speeds.append(game.env.vehicle.speed)
    assert speeds[0] + 1 < speeds[2] < speeds[1]
    goal = game.frame.waypoints[2]
    pixel = game.chase.camera.to_pixels(complex(*goal))
    click, key = {"kind": "pointerdown", "x": pixel.real, "y": pixel.imag}, {"kind": "keydown", "key": "i"}
    next_picture(browser, game, 0.0, click, key)
    assert np.linalg.norm(game.env.route.goal_position - goal) < 4 and game.renderer.lidar


def test_it_listens_on_loopback_with_a_token_of_its_own(browser):
    with Browser() as other:
        assert browser.server_address[0] == "127.0.0.1" and other.token != browser.token
    assert b"<canvas" in ask(browser, "/")[1] and ask(browser, "/page.html")[0] == 404
    # The near end of a tunnel may have another port.
    assert ask(browser, "/events", "[]", Host="localhost:9", Origin="http://localhost:9")[0] == 200


@pytest.mark.parametrize(
    "fault",
    [
        {"token": ""},
        {"token": "%C3%A9"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "other.test"},
        {"Host": "other.test", "Origin": "http://other.test"},
        {"Sec_Fetch_Site": "cross-site"},
    ],
    ids=str,
)
def test_strangers_are_refused(browser, fault):
    for path, body in ("/", None), ("/picture", None), ("/events", '[{"kind": "keydown", "key": "r"}]'):
        status, answer = ask(browser, path, body, **fault)
        assert status == 403 and browser.token.encode() not in answer
    assert browser.inbox.empty() and browser.requests.empty()


@pytest.mark.parametrize(
    "body",
    [
        "",
        "{",
        "3",
        "[3]",
        '[{"kind": "quit"}]',
        '[{"kind": "wheel", "y": NaN}]',
        '[{"kind": "keyup", "key": 3}]',
    ],
)
def test_a_bad_message_is_refused(browser, body):
    assert ask(browser, "/events", body)[0] == 400 and browser.inbox.empty()


def test_a_port_that_is_taken_is_named(browser, capsys):
    assert main(["drive", "--browser", "--port", str(browser.server_port)]) == 1
    assert f"cannot listen on port {browser.server_port}" in capsys.readouterr().err
