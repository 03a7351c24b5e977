"""Rebuilds every picture in this folder. It needs the `netconvert` extra.

python docs/images/rebuild.py [film] [gallery] [styles] [navigation] [birds_eye]
"""

import argparse
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import sumo
from PIL import Image

from highway_nav import RoadMap, generate_map, load_scenario
from highway_nav.cli import drive
from highway_nav.cli.game.screens import record
from highway_nav.generation import generate_random_lanes
from highway_nav.maps.corridors import map_from_corridors
from highway_nav.maps.road_map import Light
from highway_nav.maps.town import STYLES
from highway_nav.render.canvas import Camera
from highway_nav.render.film import Film
from highway_nav.render.frame import Frame
from highway_nav.render.renderer import Renderer, map_image

HERE = Path(__file__).parent
FILM, FILM_START, FILM_SECONDS = "--seed 15 --density 1.5 --size 840x470", 11, 12
FILM_RATE = 100 / 7  # [1/s] which keeps the file at about 1.5 MB
WIDTH, HEIGHT = 1120, 840  # Pictures are drawn at twice their size.

# A two-lane road that climbs over a dual carriageway, and a slip road between them.
FLYOVER_NODES = """<nodes>
<node id="w" x="-110" y="-12"/> <node id="m" x="62" y="7"/> <node id="e" x="110" y="12"/>
<node id="s" x="-22" y="-90"/> <node id="j" x="-15" y="-62" z="2"/> <node id="n" x="22" y="90"/>
</nodes>"""
FLYOVER_EDGES = """<edges>
<edge id="wm" from="w" to="m" numLanes="2"/> <edge id="me" from="m" to="e" numLanes="3"/>
<edge id="em" from="e" to="m" numLanes="2"/> <edge id="mw" from="m" to="w" numLanes="2"/>
<edge id="sj" from="s" to="j" numLanes="2"/> <edge id="js" from="j" to="s"/>
<edge id="jn" from="j" to="n" shape="-15,-62,2 -6,-25,6 6,25,6 22,90,0"/>
<edge id="nj" from="n" to="j" shape="22,90,0 6,25,6 -6,-25,6 -15,-62,2"/>
<edge id="slip" from="j" to="m" shape="-15,-62,2 -2,-40,2 8,-26,1 22,-13,0 40,-3,0 62,7,0"/>
</edges>"""


def save(name, large):
    Image.fromarray(large).reduce(2).save(HERE / f"gallery-{name}.webp", quality=85, method=6)


def whole(road_map, scenery=True):
    return map_image(road_map, WIDTH, HEIGHT, scenery)


def close_up(road_map, point, metres_across):
    camera = Camera.looking_at(complex(*point), complex(WIDTH, HEIGHT) / 2, WIDTH / metres_across)
    return Renderer(WIDTH, HEIGHT).draw(Frame(road_map), camera).to_rgb()


def made_by_sumo(command, output):
    """Runs one of SUMO's programs, whose last option names the `output` file, and reads that."""
    program, *options = command.split()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "flyover.nod.xml").write_text(FLYOVER_NODES)
        Path(folder, "flyover.edg.xml").write_text(FLYOVER_EDGES)
        words = [Path(sumo.SUMO_HOME, "bin", program), "--no-turnarounds", *options, output]
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return load_scenario(Path(folder, output)).road_map


def gallery():
    town = generate_map(1)
    save("town", whole(town))
    save("junction", close_up(town, max(town.junctions, key=lambda j: len(j.lanes)).position, 110))
    save("city", whole(generate_map(2, target_num_endpoints=300), scenery=False))
    lanes = generate_random_lanes(np.random.default_rng(0), {"target_num_endpoints": 30})
    save("corridors", whole(map_from_corridors(lanes)))

    spider = "--spider --spider.arm-number 6 --spider.circle-number 2 --spider.space-radius 70"
    save("sumo", whole(made_by_sumo(f"netgenerate {spider} -L 2 --tls.guess -o", "spider.net.xml")))
    grid = "--grid --grid.x-number 4 --grid.y-number 3 --grid.length 60 --perturb-x 7 --perturb-y 7"
    save("opendrive", whole(made_by_sumo(f"netgenerate {grid} --opendrive-output", "grid.xodr")))
    flyover = made_by_sumo("netconvert -n flyover.nod.xml -e flyover.edg.xml -o", "flyover.net.xml")
    save("flyover", close_up(flyover, flyover.points[:, :2].mean(axis=0), 170))
    racetrack = gym.make("highway_env:racetrack-v1").unwrapped.road.network
    save("racetrack", whole(RoadMap.from_network(racetrack)))


def sheet(rows):
    framed = [[np.pad(cell, ((3, 3), (3, 3), (0, 0)), constant_values=255) for cell in row] for row in rows]
    return np.vstack([np.hstack(row) for row in framed])


def styles():
    maps = {style: [generate_map(seed, style=style) for seed in range(4)] for style in STYLES[1:]}
    cells = [[map_image(each, 1600, 1200, scenery=False) for each in row] for row in maps.values()]
    save("styles", np.asarray(Image.fromarray(sheet(cells)).reduce(2)))

    def view(style, metres_across, is_wanted):
        """Of the start of the middle one of the wanted lanes, on the first map that has any."""
        for road_map in maps[style]:
            heights = road_map.points[:, 2][[road_map.lane_starts[:-1], road_map.lane_starts[1:] - 1]]
            if len(lanes := np.flatnonzero(is_wanted(road_map.lane_table, road_map.phases, heights != 0))):
                return close_up(road_map, road_map.lanes[lanes[len(lanes) // 2]].points[0], metres_across)

    def is_alone(table):
        return np.bincount(table["road"] + 1)[table["road"] + 1] == 1

    views = [
        view("grid", 190, lambda table, *_: table["signal"] >= 0),
        view("organic", 220, lambda table, *_: table["junction"] == 0),
        view(
            "suburb",
            150,
            lambda table, phases, _: np.isin(
                table["signal"], phases["signal"][phases["light"] == Light.PROTECTED]
            ),
        ),
        view(
            "suburb",
            140,
            lambda table, *_: (
                np.bincount(table["junction"] + 1)[table["junction"] + 1]
                * table["connector"]
                * (table["width"] == 4)
                > 24
            ),
        ),
        view("motorway", 220, lambda table, _, raised: is_alone(table) & raised[0]),
        view("motorway", 330, lambda table, _, raised: is_alone(table) & raised[1]),
    ]
    save("features", sheet([views[:3], views[3:]]))


def film():
    parser = argparse.ArgumentParser()
    drive.add_arguments(parser)
    arguments = parser.parse_args(FILM.split())
    # A camera that stands still makes a far smaller GIF. A rehearsal shows where to put it.
    game, rehearsal, places = drive.new_game(arguments), drive.new_game(arguments).trip, []
    for trip in game.trip, rehearsal:
        trip.advance(FILM_START, None)
    for _ in range(FILM_SECONDS + 1):
        places.append(complex(*rehearsal.env.vehicle.position))
        rehearsal.advance(1.0, None)
    (width, height), points = arguments.size, np.array(places)
    middle = complex(points.real.min() + points.real.max(), points.imag.min() + points.imag.max()) / 2
    scale = min(Camera.fitting(points, width - 60, height - 160, margin=5.0).scale, 7.6)
    game.chase.fixed = Camera.looking_at(middle, complex(width / 2, 0.42 * height), scale)  # above the panels
    with Film(HERE / "drive.gif", FILM_RATE) as gif:
        record(game, gif, FILM_SECONDS)


def navigation():
    runpy.run_path(str(HERE / "navigation.py"))["main"]()


def birds_eye():
    runpy.run_path(str(HERE / "birds_eye.py"))["main"]()


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (film, gallery, styles, navigation, birds_eye)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
