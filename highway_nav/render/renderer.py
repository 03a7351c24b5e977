"""`Renderer`: from a `Frame` to a picture."""

import numpy as np
from numpy.typing import NDArray

from highway_nav import checks
from highway_nav.geometry.curves import as_complex
from highway_nav.maps.road_map import RoadMap
from highway_nav.navigation.route import Follower
from highway_nav.render import overlays
from highway_nav.render.art import palette
from highway_nav.render.art.cars import car_shapes
from highway_nav.render.art.map_art import MapArt, art_of
from highway_nav.render.art.shapes import boxes
from highway_nav.render.canvas import Camera, Canvas
from highway_nav.render.frame import Frame
from highway_nav.render.overlays import LaneTimes, Overlay

MAX_SIDE = 16_384  # [pixels]
_TILE_WIDTH, _TILE_HEIGHT = 512, 128  # [pixels]


class Renderer:
    """Draws on `canvas`. The switches may be changed between frames."""

    def __init__(self, width: int, height: int) -> None:
        self.canvas = Canvas(
            checks.integer("screen_width", width, 1, MAX_SIDE),
            checks.integer("screen_height", height, 1, MAX_SIDE),
        )
        self.overlay = Overlay.OFF
        self.lidar = False
        self.scenery = True
        self.legend = True
        self._times: LaneTimes | None = None
        self._timed: tuple[object, ...] = ()
        self._tiles: dict[tuple[int, int], Canvas] = {}  # the least recently used first
        self._tiled: tuple[object, ...] = ()

    def draw(self, frame: Frame, camera: Camera) -> Canvas:
        canvas, art = self.canvas, art_of(frame.road_map, self.scenery)
        times = self._lane_times(frame, art)
        places = frame.cars["x"] + 1j * frame.cars["y"]
        seen = np.flatnonzero(canvas.sees(places, camera, frame.cars["length"] + frame.cars["width"]))
        cars, top = frame.cars[seen], art.levels.count - 1
        ids, focus = seen if frame.ids is None else frame.ids[seen], seen == frame.focus
        on = art.levels.last_under(places[seen], cars["z"].astype(np.float64))

        self._draw_ground(art, times, camera)
        for level in range(top + 1):
            if level > 0:
                _draw_level(canvas, art, times, camera, level)
            if level == top:
                self._draw_guidance(frame, art, camera)
            if (here := on == level).any():
                for shapes in car_shapes(cars[here], ids[here], focus[here], frame.time, camera.scale):
                    canvas.draw(shapes, camera)
        for car in cars[(on < top) & focus]:  # It shows through the bridge.
            pose = complex(car["x"], car["y"]), np.exp(1j * car["heading"])
            canvas.draw(boxes(*pose, car["length"], car["width"], palette.FOCUS, 0.6, 0.5), camera)
        if frame.route is not None and times is not None and self.legend:
            overlays.draw_legend(canvas, frame.route.graph.horizon, complex(canvas.width - 12, 12))
        return canvas

    def _lane_times(self, frame: Frame, art: MapArt) -> LaneTimes | None:
        route, start = frame.route, None
        if route is None or self.overlay is Overlay.OFF:
            return None
        if self.overlay is Overlay.ROUTE and len(frame.cars):
            car = frame.cars[frame.focus]
            start = Follower(route, 1).update((car["x"], car["y"]), car["heading"], car["z"]).segment
        key = route.table, None if start is None else route.graph.segments["lane"][start]
        if key != self._timed:
            self._times, self._timed = LaneTimes(route, frame.road_map, art.levels, start), key
        return self._times

    def _draw_ground(self, art: MapArt, times: LaneTimes | None, camera: Camera) -> None:
        """From tiles, unless the camera is turned or its scale is changing."""
        canvas, style = self.canvas, (art, times, camera.zoom)
        left, top = int(camera.shift.real), int(camera.shift.imag)
        steady, self._tiled = style == self._tiled, style
        if not steady:
            self._tiles.clear()
        if not steady or camera.zoom.imag or camera.shift != complex(left, top):
            _draw_level(canvas, art, times, camera, 0)
            return
        columns = range(-left // _TILE_WIDTH, (canvas.width - 1 - left) // _TILE_WIDTH + 1)
        rows = range(-top // _TILE_HEIGHT, (canvas.height - 1 - top) // _TILE_HEIGHT + 1)
        for row in rows:
            for column in columns:
                x, y = column * _TILE_WIDTH, row * _TILE_HEIGHT
                if (tile := self._tiles.pop((column, row), None)) is None:
                    tile = Canvas(_TILE_WIDTH, _TILE_HEIGHT)
                    _draw_level(tile, art, times, Camera(camera.zoom, complex(-x, -y)), 0)
                self._tiles[column, row] = tile
                canvas.paste(tile, left + x, top + y)
        while len(self._tiles) > 2 * len(rows) * len(columns):
            del self._tiles[next(iter(self._tiles))]

    def _draw_guidance(self, frame: Frame, art: MapArt, camera: Camera) -> None:
        canvas = self.canvas
        if len(bars := np.flatnonzero(canvas.sees(art.signals.places, camera, 5.0))):
            canvas.draw(art.signals.shapes(bars, frame.time), camera)
        if len(frame.spots):
            canvas.draw(overlays.spot_shapes(frame.spots), camera)
        if len(frame.cars):
            car = complex(frame.cars["x"][frame.focus], frame.cars["y"][frame.focus])
            if self.lidar:
                canvas.draw(overlays.ray_shapes(car, as_complex(frame.rays), camera.scale), camera)
            if len(frame.waypoints):
                colour = palette.ROUTE if self.overlay is Overlay.OFF else palette.WHITE
                canvas.draw(overlays.waypoint_shapes(car, as_complex(frame.waypoints), colour), camera)
        if len(frame.goals) and not len(frame.spots):
            canvas.draw(overlays.goal_shapes(as_complex(frame.goals), frame.time, camera.scale), camera)


def _draw_level(canvas: Canvas, art: MapArt, times: LaneTimes | None, camera: Camera, level: int) -> None:
    art.draw(canvas, camera, level)
    if times is not None:
        times.draw(canvas, camera, level)


def map_image(
    road_map: RoadMap, width: int = 1200, height: int = 900, scenery: bool = True
) -> NDArray[np.uint8]:
    """The whole map, as a (height, width, 3) array."""
    renderer = Renderer(width, height)
    renderer.scenery = scenery
    camera = Camera.fitting(as_complex(road_map.points[:, :2]), width, height, margin=25.0)
    return renderer.draw(Frame(road_map), camera).to_rgb()
