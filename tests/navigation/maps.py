"""The maps on which navigation is compared with its references, each built once."""

from functools import cache

from highway_nav import Navigator, generate_map
from highway_nav.maps.road_map import Line
from tests import scenes

MAPS = {
    "exit": scenes.exit_map,
    "one-sided": lambda: scenes.exit_map(Line.CROSSABLE_FROM_LEFT),
    "ring": scenes.ring_map,
    "bends": scenes.bend_map,
    "corridors": scenes.corridor_map,
    "town": lambda: generate_map(3, target_num_endpoints=12),
    "left-hand town": lambda: generate_map(5, target_num_endpoints=8, left_hand=True),
}


@cache
def navigator_of(name, **settings):
    return Navigator(MAPS[name](), **settings)
