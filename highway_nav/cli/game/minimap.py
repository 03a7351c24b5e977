"""The corner map, which shows the whole route."""

import numpy as np

from highway_nav.geometry.curves import Points, as_complex
from highway_nav.maps.road_map import RoadMap
from highway_nav.render.art import palette
from highway_nav.render.art.map_art import art_of
from highway_nav.render.art.shapes import boxes, discs, polylines, strokes
from highway_nav.render.canvas import Camera, Canvas
from highway_nav.render.frame import Frame

_ROAD, _TRAFFIC = 0x4B5563, 0xC9D0D9
_LEAST_SPAN = 1200.0  # [m] A smaller map is always shown whole.
_ARROW = np.array([-3 - 3.5j, 5, -3 + 3.5j, -1.5, -3 - 3.5j])
_REFRESH = 0.25  # [s] between searches for the path


class Minimap:
    def __init__(self) -> None:
        self.camera = Camera()  # onto `_roads`
        self.corner = 0j
        self._roads = Canvas(1, 1)
        self._shown: tuple[object, ...] = ()
        self._path: Points = np.zeros(0, np.complex128)
        self._path_key: tuple[object, ...] = ()

    def draw(self, canvas: Canvas, frame: Frame, side: int, corner: complex) -> None:
        """A square of `side` pixels, with its top left at `corner`."""
        car, size = frame.cars[frame.focus], side / 220
        place, self.corner = complex(car["x"], car["y"]), corner
        table = frame.route and frame.route.table
        if (key := (table, frame.time // _REFRESH)) != self._path_key:
            pose = (place.real, place.imag), float(car["heading"])
            path = frame.route.path(*pose, spacing=6.0) if frame.route else np.zeros((0, 2))
            self._path, self._path_key = as_complex(path), key
        trip = np.append(place, self._path)
        if self._shown != (frame.road_map, table, side) or not self._roads.sees(trip, self.camera, 0.0).all():
            self._frame(frame.road_map, trip, side)
            self._shown = frame.road_map, table, side

        picture, camera = Canvas(side, side), self.camera
        picture.paste(self._roads, 0, 0)
        # Pedestrians and parked cars would only smother the streets around the car.
        shown = frame.cars[(frame.cars["kind"] == 0) & ((frame.cars["speed"] != 0) | frame.cars["braking"])]
        picture.draw(discs(camera.to_pixels(shown["x"] + 1j * shown["y"]), 1.3 * size, _TRAFFIC, 0.8))
        picture.draw(polylines(camera.to_pixels(trip), 2.8 * size, palette.ROUTE))
        for radius, colour in ((6, palette.WHITE), (4.4, palette.GOAL)):
            picture.draw(discs(camera.to_pixels(as_complex(frame.goals)), radius * size, colour))
        arrow = camera.to_pixels(place) + size * np.exp(1j * car["heading"]) * _ARROW
        for width, colour in ((6.5, palette.WHITE), (3.5, palette.FOCUS)):
            picture.draw(polylines(arrow, width * size, colour))
        canvas.draw(
            boxes(
                corner + side * (0.5 + 0.5j), 1, side + 12 * size, side + 12 * size, palette.PANEL, 12 * size
            )
        )
        canvas.paste(picture, int(corner.real), int(corner.imag))

    def point_at(self, pixel: complex) -> complex | None:
        """The place in the world under a pixel of the screen, if that is on the minimap."""
        local = pixel - self.corner
        inside = 0 <= local.real < self._roads.width and 0 <= local.imag < self._roads.height
        return self.camera.to_world(local) if inside else None

    def _frame(self, road_map: RoadMap, trip: Points, side: int) -> None:
        """Show the whole of a small map, and the surroundings of the trip on a large one."""
        whole = Camera.fitting(as_complex(road_map.points[:, :2]), side, side)
        near = Camera.fitting(trip, side, side, margin=_LEAST_SPAN / 5)
        self.camera = near if near.scale > 1.3 * whole.scale and side / whole.scale > _LEAST_SPAN else whole
        self._roads = Canvas(side, side)
        self._roads.pixels.fill(palette.PANEL)
        levels = art_of(road_map, True).levels
        widths = np.maximum(road_map.lane_table["width"][levels.lanes] + 0.5, 1.5 / self.camera.scale)
        self._roads.draw(strokes(levels.pieces[:, 0], levels.pieces[:, 1], widths, _ROAD), self.camera)
