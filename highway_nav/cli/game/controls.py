"""From held keys to a car's controls."""

import math
from collections.abc import Set

import pygame

THROTTLE, BRAKE = {pygame.K_UP, pygame.K_w}, {pygame.K_DOWN, pygame.K_s}
LEFT, RIGHT = {pygame.K_LEFT, pygame.K_a}, {pygame.K_RIGHT, pygame.K_d}
DRIVING_KEYS = THROTTLE | BRAKE | LEFT | RIGHT

_TO_FULL_LOCK, _TO_CENTRE = 0.45, 0.18  # [s]
_FULL_LOCK = math.radians(42)
_GRIP = 11.0  # [m/s^2] sideways at full lock, which is therefore smaller at speed
_PUSH, _BRAKING, _DRAG = 4.0, 5.0, 0.5  # [m/s^2]
_TOP_SPEED, _REVERSE_SPEED = 36.0, 4.0  # [m/s]
_PAUSE_BEFORE_REVERSE = 0.35  # [s] so that braking to a halt does not back into the car behind


class Controls:
    def __init__(self) -> None:
        self.wheel = 0.0  # from -1, full left, to 1
        self._halted = 0.0  # [s] with the brake held

    def update(self, held: Set[int], speed: float, length: float, seconds: float) -> tuple[float, float]:
        """The acceleration [m/s^2] and steering angle [rad] for the next `seconds`."""
        wanted = bool(held & RIGHT) - bool(held & LEFT)
        most = seconds / (_TO_FULL_LOCK if wanted * self.wheel >= 0 and wanted else _TO_CENTRE)
        self.wheel += min(max(wanted - self.wheel, -most), most)
        lock = min(_FULL_LOCK, math.atan2(_GRIP * length, speed * speed))
        return self._acceleration(held, speed, seconds), self.wheel * lock

    def _acceleration(self, held: Set[int], speed: float, seconds: float) -> float:
        braking, to_halt = bool(held & BRAKE), -speed / seconds
        self._halted = self._halted + seconds if braking and speed < 0.01 else 0.0
        if self._halted > _PAUSE_BEFORE_REVERSE:
            return -_PUSH * (1 + speed / _REVERSE_SPEED)
        if held & THROTTLE and not braking:
            return _PUSH * min(1 - speed / _TOP_SPEED, 1.0)
        most = _BRAKING if braking else _DRAG
        return min(max(to_halt, -most), most)
