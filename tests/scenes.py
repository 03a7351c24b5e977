"""Small maps, written by hand for the tests."""

import numpy as np

from highway_nav.maps.road_map import Line, MapLane, RoadMap


def straight(x0, x1, y):
    return np.array([[x0, y], [x1, y]], float)


def pieces(points):
    return np.stack([points[:-1], points[1:]], axis=1)


def exit_map(line=Line.BROKEN):
    """
    y=0    -------------------+----------->   two lanes at 20 m/s
    y=3.5  -------------------+----------->
                        x=500  \\__ exit
    """
    ramp = np.array([[500, 3.5], [520, 6], [600, 30]])
    lanes = [
        MapLane("left", straight(0, 500, 0), 20, [2], road=0),
        MapLane("right", straight(0, 500, 3.5), 20, [3, 4], road=0),
        MapLane("left on", straight(500, 800, 0), 20, road=1),
        MapLane("right on", straight(500, 800, 3.5), 20, road=1),
        MapLane("exit", ramp, 20),
    ]
    return RoadMap.from_lanes(lanes, lines=[straight(0, 800, 1.75)], line_kinds=[line])


def arc(radius, start=0.0, end=2 * np.pi, count=200):
    angles = np.linspace(start, end, count)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def ring_map(radius=80.0):
    """Two lanes round a circle, between curbs. The inner one is on the right."""
    lanes = [
        MapLane("outer", arc(radius + 3.5), 12, [0], road=0),
        MapLane("inner", arc(radius), 12, [1], road=0),
    ]
    curbs = np.concatenate([pieces(arc(radius - 2.25)), pieces(arc(radius + 5.75))])
    return RoadMap.from_lanes(lanes, curbs=curbs)
