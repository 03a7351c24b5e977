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


def bend_map(lanes=3):
    """A road at 15 m/s that snakes along a sine, with an exit-free kilometre of bends."""
    x = np.linspace(0, 1000, 501)
    middle = x + 30j * np.sin(x / 60)
    rightward = 1j * np.exp(1j * np.angle(np.gradient(middle)))

    def beside(offset):
        line = middle + offset * rightward
        return np.column_stack([line.real, line.imag])

    curbs = np.concatenate([pieces(beside(-2.25)), pieces(beside(3.5 * lanes - 1.25))])
    return RoadMap.from_lanes(
        [MapLane(str(k), beside(3.5 * k), 15, road=0) for k in range(lanes)], curbs=curbs
    )


def corridor_map():
    """Three open corridors that meet at (100, 0), and may be driven both ways."""
    ends = [(0, 0), (200, 0), (100, 80)]
    lanes = [MapLane(str(end), np.array([end, (100, 0)], float), 10, width=10) for end in ends]
    return RoadMap.from_lanes(lanes, two_way=True)
