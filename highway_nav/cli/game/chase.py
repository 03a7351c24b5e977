"""The camera that follows the player's car."""

import cmath
import math

from highway_nav.render.canvas import Camera, Canvas
from highway_nav.render.frame import Frame

_SCALES = 0.5, 30.0  # [pixels per metre]
_ZOOM_STEP = 1.25


class ChaseCamera:
    """It looks ahead of the car, and eases into every change."""

    def __init__(self, scale: float) -> None:
        self.rotating = False
        self.camera = Camera()
        self.fixed: Camera | None = None  # While this is set, it stands in for the chase.
        self._wanted_scale = self._scale = scale
        self._turn, self._lead = 0.0, 0j

    def zoom(self, steps: float) -> None:
        self._wanted_scale = min(max(self._wanted_scale * _ZOOM_STEP**steps, _SCALES[0]), _SCALES[1])

    def follow(self, frame: Frame, canvas: Canvas, seconds: float) -> Camera:
        """`seconds` have passed since the last picture; `math.inf` cuts straight to the car."""
        car = frame.cars[frame.focus]
        heading, speed = float(car["heading"]), float(car["speed"])
        wanted_turn = -math.pi / 2 - heading if self.rotating else 0.0
        self._turn = _eased(
            wanted_turn + math.remainder(self._turn - wanted_turn, math.tau), wanted_turn, seconds / 0.25
        )
        self._scale = _eased(self._scale, self._wanted_scale, seconds / 0.08)
        ahead = cmath.rect(0.22 if self.rotating else min(max(speed, 0.0) / 60, 0.2), heading + self._turn)
        self._lead += (ahead - self._lead) * -math.expm1(-seconds / 0.7)
        pixel = complex(canvas.width * (0.5 - self._lead.real), canvas.height * (0.5 - self._lead.imag))
        self.camera = self.fixed or Camera.looking_at(
            complex(car["x"], car["y"]), pixel, self._scale, self._turn
        )
        return self.camera


def _eased(value: float, target: float, time_constants: float) -> float:
    """Reaches `target` exactly in the end, which lets the renderer go back to its tiles."""
    gap = (value - target) * math.exp(-time_constants)
    return target + gap if abs(gap) > 1e-3 else target
