import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from highway_nav import load_scenario
from highway_nav.maps.road_map import Light, Line, Sign

JSON = "crossing.json"


def test_lanes_link_by_position_without_bike_lanes_or_single_points(probe):
    scene = probe(JSON)
    assert {lane: scene.after(lane) for lane in scene.lanes} == {
        "1": {"2"},
        "2": {"3"},
        "3": set(),
        "4": {"5"},
        "5": set(),
    }
    assert [lane for lane in scene.lanes if scene.lanes[lane].connector] == ["2", "4"]
    assert len(scene.lanes["1"].points) == 2
    assert scene.lanes["3"].speed_limit > scene.lanes["1"].speed_limit


@pytest.mark.parametrize(("speeds", "limit"), [([20, 20], 13.9), ([9, 10, 11], 13.9), ([2, 18, 20, 20], 20)])
def test_a_guessed_limit_rises_to_the_speed_of_the_logged_traffic(sources, tmp_path, speeds, limit):
    scene = json.loads((sources / JSON).read_text())
    street = next(road for road in scene["roads"] if str(road["id"]) == "1")["geometry"][0]
    standing = scene["objects"][1] | {"type": "vehicle", "position": [street] * 4, "valid": [True] * 4}
    scene["objects"] = [
        standing | {"id": number, "heading": [0] * 4, "velocity": [{"x": speed, "y": 0}] * 4}
        for number, speed in enumerate(speeds)
    ]
    (tmp_path / JSON).write_text(json.dumps(scene | {"metadata": {}}))
    limits = {lane.id: lane.speed_limit for lane in load_scenario(tmp_path / JSON).road_map.lanes}
    assert (limits["1"], limits["3"]) == pytest.approx((limit, 29.1))


def test_lines_edges_and_lights_are_kept(probe):
    scene = probe(JSON)
    assert [scene.lines_at(970, 2001.75), scene.lines_at(1030, 2001.75)] == [{Line.SOLID}, {Line.BROKEN}]
    assert len(scene.map.curbs) == 2  # The third closed off the lane's start.
    assert [scene.light("2", t) for t in (0.05, 0.15, 0.25, 0.35)] == [
        Light.RED,
        Light.RED,
        Light.GREEN,
        Light.OFF,
    ]


def test_tracks_trust_only_valid_steps(probe):
    scene = probe(JSON)
    car, walker, expert = scene.scenario.tracks
    assert (car.id, walker.kind, car.controllable, expert.controllable) == ("22", "pedestrian", True, False)
    assert car.valid.tolist() == [True, True, False, True] and not car.positions[2].any()
    assert_allclose(scene.map.to_source(car.positions[3]), (1000, 2026))
    assert_allclose([car.headings[0], car.speeds[0], car.heights[0]], [-np.pi / 2, 20, 30], atol=1e-5)


@pytest.mark.parametrize(
    "missing", [(), ("z", "id", "map_element_id", "tl_states", "mark_as_expert", "height")]
)
def test_older_exports_in_degrees_give_the_same_tracks(sources, tmp_path, missing):
    scene = json.loads(
        (sources / JSON).read_text(),
        object_hook=lambda item: {key: item[key] for key in item if key not in (*missing, "metadata")},
    )
    for item in scene["objects"]:
        item["heading"] = (np.degrees(item["heading"]) - 360).tolist()
    (tmp_path / JSON).write_text(json.dumps(scene))
    old, new = load_scenario(tmp_path / JSON), load_scenario(sources / JSON)
    assert_allclose(old.states[[1, 0, 2], :, :4], new.states[..., :4], atol=1e-9)


def test_radians_are_recognised_without_metadata(probe):
    scene = probe(JSON, ('"metadata"', '"other"'))
    assert scene.scenario.tracks[1].headings[0] == pytest.approx(-np.pi / 2)


def test_a_scene_without_edges_gets_curbs(probe):
    assert len(probe(JSON, ("road_edge", "driveway")).map.curbs) >= 8


def test_a_road_of_unknown_type_is_not_dropped_silently(probe):
    with pytest.warns(UserWarning, match="unknown type .*Road_Line"):
        assert len(probe(JSON, ("road_line", "Road_Line")).map.lines) == 0


def test_a_speck_of_road_edge_is_no_curb(probe):
    ring = [{"x": 970 + x, "y": 2000 + y, "z": 30} for x, y in [(0, 0), (0.4, 0), (0, 0.3), (0, 0)]]
    speck = json.dumps({"type": "road_edge", "geometry": ring})
    assert len(probe(JSON, ('"roads": [', f'"roads": [{speck},')).map.curbs) == 2


def test_a_light_is_off_once_its_log_has_ended(probe):
    scene = probe(JSON)
    assert {scene.light("2", t) for t in np.arange(0.45, 200, 0.7)} == {Light.OFF}


def crossing(signs=(), **states):
    """Lanes a, b and c run east. d, e and f run north, beside g, h and i, and r turns right from g."""
    lanes = {"r": [(3.5, -8), (4.5, -3), (8, 0)]}
    for names, start, way in (("abc", 0, 1), ("def", 0, 1j), ("ghi", 3.5, 1j)):
        for name, ends in zip(names, [(-100, -8), (-8, 8), (8, 100)], strict=True):
            lanes[name] = [((start + way * end).real, (start + way * end).imag) for end in ends]
    shapes = [("lane", *lane) for lane in lanes.items()] + [("stop_sign", "sign", [sign]) for sign in signs]
    roads = [
        {"type": kind, "id": name, "geometry": [{"x": x, "y": y} for x, y in own]}
        for kind, name, own in shapes
    ]
    logs = {lane: {"state": [state] * 9, "x": [0] * 9, "y": [-10] * 9} for lane, state in states.items()}
    return json.dumps({"roads": roads, "tl_states": logs})


@pytest.mark.parametrize("sign", [(7, -8), (7, -5), (0, -8), (-2.5, -12)])
def test_a_stop_sign_is_for_every_lane_of_the_approach_beside_it(probe_text, sign):
    cross = probe_text(crossing([sign]))
    assert {lane.id: lane.sign for lane in cross.map.lanes if lane.sign} == dict.fromkeys("ehr", Sign.STOP)
    assert cross.waiting("b", "e") == "e"


def test_stop_signs_on_all_approaches_are_an_all_way_stop(probe_text):
    cross = probe_text(crossing([(7, -8), (-8, -3)]))
    assert cross.lanes["b"].sign == Sign.ALL_WAY_STOP and cross.waiting("b", "e") is None


def test_a_stop_sign_far_from_any_lane_is_named(probe_text):
    with pytest.warns(UserWarning, match="stop signs that stand beside no lane"):
        probe_text(crossing([(60, 60)]))


@pytest.mark.parametrize(
    ("lane", "state", "light"),
    [
        ("e", "arrow_go", Light.PROTECTED),
        ("e", "flashing_stop", Light.FLASHING_RED),
        ("e", "stop", Light.RED),
        ("r", "stop", Light.TURN_ON_RED),
        ("r", "arrow_stop", Light.RED),
    ],
)
def test_arrows_and_flashing_lights_keep_their_meaning(probe_text, lane, state, light):
    cross = probe_text(crossing(**{lane: state}))
    assert cross.light(lane, 0.5) == light and cross.lanes[lane].stop_line > 1


def test_flashing_red_gives_way_to_flashing_yellow_also_after_the_log(probe_text):
    cross = probe_text(crossing(e="flashing_stop", b="flashing_caution"))
    assert cross.waiting("b", "e") == "e" and cross.lanes["e"].sign == Sign.STOP
