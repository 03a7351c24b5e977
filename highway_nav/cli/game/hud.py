"""The panels over the road: dashboard, messages and help."""

import math
from collections.abc import Sequence

import numpy as np

from highway_nav.maps.road_map import Light, Sign
from highway_nav.render.art import palette
from highway_nav.render.art.shapes import boxes
from highway_nav.render.art.signs import sign_face
from highway_nav.render.canvas import Camera, Canvas
from highway_nav.render.frame import Frame

_MARGIN = 14
_NO_LIMIT = 60.0  # [m/s]
_TOLERANCE = 1.0  # [m/s] over the limit, from which its sign is framed in red


class Hud:
    """Places and sizes are in pixels of a 1200 x 700 window, and scale with the canvas."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas = canvas
        self.size = max(min(canvas.width / 1200, canvas.height / 700), min(0.72, canvas.width / 800))
        self.width, self.height = canvas.width / self.size, canvas.height / self.size

    def dashboard(self, frame: Frame, distance: float) -> None:
        """Speed, distance to go, and the time left in the left, own and right lane."""
        corner = complex(_MARGIN, self.height - _MARGIN - 124)
        self._panel(corner + 160 + 62j, 320, 124)
        speed = 3.6 * float(frame.cars["speed"][frame.focus])
        self._text(f"{round(speed)}", corner + 96 + 42j, 48, align=1)
        self._text("km/h", corner + 103 + 53j, 15, palette.MUTED)
        self._text(_distance(distance), corner + 96 + 93j, 21, align=1)
        self._text("to go", corner + 103 + 95j, 15, palette.MUTED)
        horizon = frame.route.graph.horizon if frame.route else 1.0
        for column, (name, seconds) in enumerate(
            zip(("left", "own", "right"), frame.feasibility, strict=True)
        ):
            foot, share = corner + 186 + 48 * column + 94j, min(seconds / horizon, 1.0)
            self._box(foot - 31j, 26, 62, palette.TRACK, 5)
            if seconds > 0:
                self._box(foot - 31j * share, 26, 62 * share, palette.time_colours(share), 5)
            self._text(f"{seconds:.0f} s" if seconds > 0 else "-", foot - 75j, 14, align=0.5)
            self._text(name, foot + 14j, 13, palette.TEXT if name == "own" else palette.MUTED, 0.5)

    def road_signs(self, frame: Frame) -> None:
        """Above the dashboard: the speed limit, and the next sign or light with its distance."""
        rules, speed = frame.rules, float(frame.cars["speed"][frame.focus])
        middle = complex(_MARGIN + 36, self.height - _MARGIN - 124 - 44)
        if rules.speed_limit < _NO_LIMIT:
            speeding = speed > rules.speed_limit + _TOLERANCE
            self._box(middle, 72, 72, palette.BAD if speeding else palette.PANEL, 12, 0.88)
            for side, colour in ((58, palette.WHITE), (55, palette.SIGN), (42, palette.WHITE)):
                self._box(middle, side, side, colour, side)
            self._text(f"{3.6 * rules.speed_limit:.0f}", middle, 21, palette.BLACK, 0.5)
            middle += 80
        to_light = rules.to_light if rules.light != Light.OFF else math.inf
        # A red light at which a car may turn is also a sign to halt at. The light tells more.
        distance = min(to_light, rules.to_sign)
        if distance == math.inf:
            return
        self._panel(middle + 38, 148, 72)
        if to_light == distance:
            self._box(middle, 26, 60, palette.BLACK, 8)
            for place, light in ((-18j, Light.RED), (0j, Light.YELLOW), (18j, Light.GREEN)):
                colour = palette.LIGHTS[light] if light == rules.light else palette.TRACK
                self._box(middle + place, 15, 15, colour, 15)
        else:
            is_stop = rules.sign != Sign.YIELD
            self.canvas.draw(
                sign_face(rules.sign), Camera((23 if is_stop else 19) * self.size + 0j, middle * self.size)
            )
            self._text("STOP" * is_stop, middle, 15, palette.WHITE, 0.5)
        nose = float(frame.cars["length"][frame.focus]) / 2
        self._text(_distance(max(distance - nose, 0.0)), middle + 100, 21, align=1)

    def time_line(self, time: float, duration: float, marks: Sequence[float]) -> None:
        """Between the dashboard and the minimap. `marks` are the times of events."""
        start, length = self._time_line()
        self._panel(start + length / 2 - 9j, length + 32, 56)
        self._text(f"{time:.1f} s", start - 21j, 14)
        self._text(f"{duration:.1f} s", start + length - 21j, 14, palette.MUTED, 1)
        per_second = length / max(duration, 1e-9)
        self._box(start + length / 2, length, 6, palette.TRACK, 3)
        self._box(start + time * per_second / 2, time * per_second, 6, palette.ROUTE, 3)
        for place in {round(mark * per_second) for mark in marks}:
            self._box(start + place, 4, 16, palette.BAD, 2)
        self._box(start + time * per_second, 14, 14, palette.TEXT, 7)

    def share_of_time_line(self, pixel: complex) -> tuple[float, bool]:
        """How far along the time line a pixel is, and whether it is on its panel."""
        start, length = self._time_line()
        place = pixel / self.size - start
        return place.real / length, -16 < place.real < length + 16 and -37 < place.imag < 19

    def _time_line(self) -> tuple[complex, float]:
        """Its left end, and its length."""
        return complex(_MARGIN + 344, self.height - _MARGIN - 19), max(self.width - 618, 1.0)

    def chips(self, labels: Sequence[tuple[str, int]]) -> None:
        """Short notes in these colours, along the top from the left."""
        left = float(_MARGIN)
        for label, colour in labels:
            width = self.canvas.text_width(label, 14 * self.size) / self.size + 24
            self._panel(complex(left + width / 2, _MARGIN + 15), width, 30)
            self._text(label, complex(left + 12, _MARGIN + 15), 14, colour)
            left += width + 8

    def banner(self, title: str, colour: int, hint: str) -> None:
        middle = complex(self.width / 2, self.height * 0.24)
        self._panel(middle, 440, 104 if hint else 72)
        self._text(title, middle - 15j * bool(hint), 34, colour, 0.5)
        self._text(hint, middle + 27j, 15, palette.MUTED, 0.5)

    def help(self, rows: Sequence[tuple[str, str]]) -> None:
        middle, height = complex(self.width, self.height) / 2, 28 * len(rows) + 36
        self._panel(middle, 520, height, 0.95)
        for row, (keys, meaning) in enumerate(rows):
            line = middle + 1j * (28 * row + 32 - height / 2)
            self._text(keys, line - 70, 16, palette.ROUTE, 1)
            self._text(meaning, line - 48, 16)

    def _panel(self, middle: complex, width: float, height: float, opacity: float = 0.88) -> None:
        self._box(middle, width, height, palette.PANEL, 12, opacity)

    def _box(
        self, middle: complex, width: float, height: float, colour: int, radius: float, opacity: float = 1.0
    ) -> None:
        width, height, radius = self.size * np.array([width, height, radius])
        self.canvas.draw(boxes(middle * self.size, 1, width, height, colour, radius, opacity))

    def _text(
        self, text: str, at: complex, size: float, colour: int = palette.TEXT, align: float = 0.0
    ) -> None:
        self.canvas.write(text, at * self.size, size * self.size, colour, align)


def _distance(metres: float) -> str:
    if not math.isfinite(metres):
        return "no way"
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:.2f} km"
