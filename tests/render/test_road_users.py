import numpy as np
import pytest

from highway_nav.cli.game.hud import Hud
from highway_nav.maps.road_map import PHASE, Light, MapLane, RoadMap, Sign
from highway_nav.maps.scenario import KINDS
from highway_nav.render.art import palette
from highway_nav.render.art.cars import SORTS, sorts_of
from highway_nav.render.canvas import Camera, Canvas
from highway_nav.render.frame import CAR, Frame
from highway_nav.render.renderer import Renderer
from tests.driving import logged, put, scene, town, track
from tests.scenes import exit_map, straight

ROAD = exit_map()


def user(kind="vehicle", length=4.5, width=1.9, **fields):
    made = np.zeros(1, CAR)
    for name, value in (
        fields | {"x": 100, "kind": KINDS.index(kind), "length": length, "width": width}
    ).items():
        made[name] = value
    return made


def picture(cars, ids=None, scale=8.0):
    frame = Frame(ROAD, cars=cars, focus=-1, ids=ids)
    return Renderer(120, 40).draw(frame, Camera.looking_at(100 + 0j, 60 + 20j, scale)).pixels


def test_vehicles_are_told_apart_by_length():
    users = [user(length=length) for length in (5.39, 5.4, 7.0, 10.5)] + [user(kind) for kind in KINDS[1:]]
    assert sorts_of(np.concatenate(users)).tolist() == list(range(len(SORTS)))


@pytest.mark.parametrize("one", [user(), user("pedestrian", 0.6, 0.6), user("cyclist", 1.8, 0.7)])
def test_looks_vary_with_the_id_and_are_large_enough_to_see(one):
    pictures = [picture(one, np.array([number])) for number in (*range(9), 2**31 - 1)]
    assert len({each.tobytes() for each in pictures}) > 6
    assert all((each != picture(one[:0])).sum() > 60 for each in pictures)


def test_looks_follow_the_id_and_not_the_place_in_the_frame():
    far = user()
    far["x"] = 900
    assert (picture(user(), np.array([7])) == picture(np.append(far, user()), np.array([3, 7]))).all()


def test_brake_lights_show_while_a_car_slows_or_waits():
    lit = [(picture(user(braking=on), scale=20) == palette.BRAKE_LIGHT).any() for on in (False, True)]
    assert lit == [False, True]
    env, braking = scene(logged(track("ego", 100, 0, 2), track("parked", 150, 3.5, 0))), []
    for pedal in 0.2, -1, -1, -1, -1, -0.2:
        env.step((pedal, 0))
        braking.append(env.frame().cars["braking"].tolist())
    assert braking == [[False, False]] + [[True, False]] * 5


def test_a_frame_has_the_ids_of_the_road_users():
    env = town()
    env.simulation.state.cars["id"][0, 3] = 500
    assert env.frame().ids.tolist() == env.road_users["id"][env.road_users["present"]].tolist()


@pytest.mark.parametrize(
    ("rule", "colour"),
    [({"sign": Sign.STOP}, palette.SIGN), ({"sign": Sign.YIELD}, palette.SIGN), ({"signal": 0}, 0xFFC933)],
)
def test_the_hud_shows_the_speed_limit_and_the_next_sign(rule, colour):
    lanes = [MapLane("to", straight(0, 300, 0), 12.5, [1]), MapLane("past", straight(300, 600, 0), **rule)]
    phases = np.array([(30, 0, Light.YELLOW)] * ("signal" in rule), PHASE)
    env, shown = scene(RoadMap.from_lanes(lanes, phases=phases)), []
    for x in 50, 260:
        put(env.vehicle, x, 0)
        env.set_goal((550, 0))
        frame, canvas = env.frame(), Canvas(1200, 700)
        Hud(canvas).road_signs(frame)
        assert frame.rules.speed_limit == 12.5 and (canvas.pixels[:, :86] == palette.SIGN).any()
        shown.append((canvas.pixels[:, 86:] == colour).any())
    assert shown == [False, True]
    assert min(frame.rules.to_sign, frame.rules.to_light) == pytest.approx(40, abs=0.1)
