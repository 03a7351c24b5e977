"""Where pedestrians may walk, cars park and buses go, checked with shapely."""

import numpy as np
import pytest
import shapely

from highway_nav import Navigator, generate_map
from highway_nav.compiler.huge_pages import in_huge_pages
from highway_nav.navigation.tables import ENTRY, Table
from highway_nav.sim.scenes.scene import PreparedMap
from highway_nav.sim.scenes.starts import DETOURS
from highway_nav.sim.scenes.streets.records import FOOTWAY, FOR_BUSES, JAYWALK, MARKED_CROSSING


@pytest.fixture(scope="module", params=["town", "grid", "organic"])
def furnished(request):
    road_map = generate_map(5, style=request.param, target_num_endpoints=25)
    lanes = [
        shapely.LineString(lane.points).buffer(lane.width / 2, cap_style="flat") for lane in road_map.lanes
    ]
    return road_map, PreparedMap(Navigator(road_map)).scene((50.0, 200.0), True), shapely.union_all(lanes)


def lines_of(legs):
    ends = np.column_stack([legs["x"], legs["y"]])
    return shapely.linestrings(
        np.stack([ends - np.column_stack([legs["ux"], legs["uy"]]) * legs["length"][:, None], ends], 1)
    )


def test_footways_keep_off_the_lanes_and_crossings_cross_them(furnished):
    road_map, scene, roads = furnished
    legs = scene.streets.legs
    shapely.prepare(roads)
    on_road = shapely.dwithin(roads, lines_of(legs), 0.3)
    assert np.array_equal(on_road, legs["kind"] != FOOTWAY) and (legs["kind"] == JAYWALK).any()
    assert (legs["kind"] == MARKED_CROSSING).sum() >= 1.8 * len(road_map.crossings)


def test_each_leg_leads_back_and_on(furnished):
    legs = furnished[1].streets.legs
    assert np.array_equal(legs["back"][legs["back"]], np.arange(len(legs)))
    assert ((legs["first_next"] <= legs["back"]) & (legs["back"] < legs["end_next"])).all()
    starts = shapely.get_point(lines_of(legs), 0)
    assert shapely.distance(shapely.points(legs["x"], legs["y"]), starts[legs["first_next"]]).max() < 1.0


def test_a_parked_car_leaves_room_to_pass(furnished):
    scene = furnished[1]
    places = scene.streets.places
    half = scene.graph.segments["half_width"][places["segment"]]
    assert len(places) > 10 and (places["nearest"] + half >= 2.45 - 1e-3).all()
    assert (places["is_bay"] | (places["nearest"] < places["curb"] - 1.6)).all()


def test_a_bus_route_is_gentle_for_as_far_as_it_says(furnished):
    scene = furnished[1]
    graph, entries = scene.graph, scene.detours[DETOURS + FOR_BUSES].entries
    for index in scene.spawns[entries["cost"][scene.spawns] > 0][::5].tolist():
        left = min(entries["cost"][index], 1000)
        while left > 1:
            segment = graph.segments[index]
            assert abs(segment["turn"]) / segment["length"] < 1 / 80 and segment["half_width"] >= 1.6
            left, lane = left - segment["length"], graph.lanes[segment["lane"]]
            if segment["last"]:
                index = graph.lanes["first"][
                    graph.successors[lane["first_successor"] + entries["ahead"][index]]
                ]
            else:
                index += 1


def test_huge_pages_change_no_value():
    entries = (
        np.random.default_rng(0).integers(256, size=300_000 * ENTRY.itemsize, dtype=np.uint8).view(ENTRY)
    )
    given = {
        "tables": [Table(goal=3, entries=entries)],
        "grid": np.arange(12, dtype=np.int32).reshape(3, 4),
        "flag": True,
    }
    moved = in_huge_pages(given)
    assert moved["tables"][0].entries.tobytes() == entries.tobytes() and moved["tables"][0].goal == 3
    assert np.array_equal(moved["grid"], given["grid"]) and moved["flag"] is True
