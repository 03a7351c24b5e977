"""GPUDrive, PufferDrive and Nocturne JSON: scenes of the Waymo Open Motion Dataset."""

import json
import warnings
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from highway_nav import checks
from highway_nav.maps.readers.assembly.tracks import RoadUser, logged_tracks
from highway_nav.maps.readers.shapes.strips import Floats, Strips
from highway_nav.maps.readers.waymo.features import Features, draft_of, strips_of
from highway_nav.maps.readers.waymo.rules import LightLog, StopSign
from highway_nav.maps.scenario import KINDS, Scenario, Track, check_log_size

DT = 0.1  # [s]
_FIRST_LINE = 5  # The `map_element_id` of a road line is its type plus this.
_ROAD_TYPES = {"lane", "road_line", "road_edge", "stop_sign", "crosswalk", "speed_bump", "driveway"}

Element = dict[str, Any]


def read(data: bytes, name: str) -> Scenario:
    try:
        scene = json.loads(data)
    except json.JSONDecodeError as error:
        raise ValueError(f"truncated or malformed JSON ({error})") from error
    if not isinstance(scene, dict) or not isinstance(scene.get("roads"), list):
        raise ValueError("not a GPUDrive scene: it has no list of 'roads'")
    if unknown := {road["type"] for road in scene["roads"]} - _ROAD_TYPES:
        warnings.warn(f"{name}: left out the roads of unknown type {unknown}", stacklevel=3)
    return draft_of(_features(scene), DT).scenario(str(scene.get("scenario_id") or name), DT, _tracks(scene))


def _features(scene: Element) -> Features:
    def roads(kind: str) -> list[Element]:
        return [road for road in scene["roads"] if road["type"] == kind and road["geometry"]]

    lanes, lines, signs = roads("lane"), roads("road_line"), _strips(roads("stop_sign"))
    types = [road.get("map_element_id") or 0 for road in lanes]
    return Features(
        ids=[_id(road, index) for index, road in enumerate(lanes)],
        lanes=_strips(lanes),
        lane_types=types,
        speed_limits=np.nan,
        links=[],
        lines=_strips(lines),
        line_types=[(road.get("map_element_id") or 0) - _FIRST_LINE for road in lines],
        edges=_strips(roads("road_edge")),
        crosswalks=_strips(roads("crosswalk")),
        lights={lane: _light(log) for lane, log in (scene.get("tl_states") or {}).items()},
        stop_signs=[StopSign(position) for position in signs.points[signs.first, :2]],
    )


def _light(log: Element) -> LightLog:
    steps = log.get("time_index") or range(len(log["state"]))
    states = list(zip(steps, (state.lower() for state in log["state"]), strict=True))
    return LightLog(states, np.array([log.get("x", []), log.get("y", [])], np.float64).reshape(2, -1).T)


def _id(element: Element, index: int) -> str:
    return str(element.get("id", index)).removesuffix(".0")


def _columns(points: Sequence[Element], axes: str) -> Floats:
    """(n, len(axes)) from dicts. The oldest files have no z."""
    columns = np.zeros((len(axes), len(points)))
    for column, axis in zip(columns, axes, strict=True):
        if axis != "z" or (points and "z" in points[0]):
            column[:] = np.fromiter(map(itemgetter(axis), points), np.float64, len(points))
    return columns.T


def _strips(roads: Sequence[Element]) -> Strips:
    xyz = _columns(list(chain.from_iterable(road["geometry"] for road in roads)), "xyz")
    return strips_of(xyz, [len(road["geometry"]) for road in roads])


def _tracks(scene: Element) -> list[Track]:
    objects = scene.get("objects") or []
    if not objects:
        return []
    shape = len(objects), len(objects[0]["valid"])
    check_log_size(*shape)

    def logged(key: str) -> list[Any]:
        if any(len(item[key]) != shape[1] for item in objects):
            raise ValueError(f"its objects must each have {shape[1]} steps of {key!r}")
        return list(chain.from_iterable(item[key] for item in objects))

    valid = np.array(logged("valid"), np.bool_).reshape(shape)
    columns = [_columns(logged("position"), "xyz"), _columns(logged("velocity"), "xy")]
    states = np.column_stack([*columns, np.array(logged("heading"), np.float64)]).reshape(*shape, 6)
    _, _, z, vx, vy, headings = checks.finite_array("object states", states[valid], (-1, 6)).T
    if _in_degrees(headings, vx, vy, usually="metadata" not in scene):
        states[..., 5] = np.radians(states[..., 5])
    if z.any():  # Logged at the middle of the box.
        states[..., 2] -= np.array([[item.get("height", 0.0) / 2] for item in objects])
    users = [
        RoadUser(
            _id(item, index),
            item["type"] if item["type"] in KINDS else "obstacle",
            item["length"],
            item["width"],
            controllable=item["type"] == "vehicle" and not item.get("mark_as_expert", False),
        )
        for index, item in enumerate(objects)
    ]
    return logged_tracks(users, states, valid, (scene.get("metadata") or {}).get("sdc_track_index"))


def _in_degrees(headings: Floats, vx: Floats, vy: Floats, usually: bool) -> bool:
    """Files do not name the unit. Take the one in which objects face the way that they move."""
    moving = np.hypot(vx, vy) > 1.0
    if not moving.any():
        return usually and bool(np.abs(headings).max(initial=0.0) > 2 * np.pi)
    courses, headings = np.arctan2(vy[moving], vx[moving]), headings[moving]
    misfit = [np.abs(np.sin(courses - angles)).mean() for angles in (np.radians(headings), headings)]
    return usually if abs(misfit[0] - misfit[1]) < 0.05 else bool(misfit[0] < misfit[1])
