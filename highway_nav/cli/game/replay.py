"""`Replay`: plays recordings, with pause and seek."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence

import pygame

from highway_nav.cli.game.hud import Hud
from highway_nav.cli.game.view import View
from highway_nav.evaluation.recordings import Recording
from highway_nav.render.art import palette
from highway_nav.render.tween import between

_ENDINGS = {
    "arrived": ("Arrived", palette.GOOD),
    "time_limit": ("The time is up", palette.TEXT),
    "terminated": ("The episode has ended", palette.TEXT),
    "collision": ("Collision", palette.BAD),
    "off_road": ("It left the road", palette.BAD),
    "navigation_failure": ("It missed a turn", palette.BAD),
    "red_light": ("It ran a red light", palette.BAD),
    "stop_sign": ("It ran a stop sign", palette.BAD),
}
_JUMP = 2.0  # [s]
_RATES = 1 / 8, 16.0
_NOTE_SECONDS = 2.5
_LINGER = 1.5  # [s] for which a film shows the ending
_SAME_TIME = 1e-6  # [s]


class Replay(View):
    own_help = (
        ("Space or P", "pause"),
        ("Left, Right", f"{_JUMP:g} seconds back or on"),
        (", and .", "one step back or on"),
        ("Click or drag", "seek on the time line"),
        ("Home or R, End", "go to the start, or the end"),
        ("Up, Down", "faster or slower"),
        ("N or Enter, B", "next or previous episode"),
    )

    def __init__(
        self, episodes: Sequence[Callable[[], Recording]], size: tuple[int, int], start: float = 0.0
    ) -> None:
        """:param episodes: each gives its recording, once that is asked for
        :param start: the seconds at which each begins to play; if negative, before its end
        """
        super().__init__(size)
        self._episodes, self._start, self.rate, self._dragging = episodes, start, 1.0, False
        self._open(0)

    def _open(self, number: int) -> None:
        self.recording, self.number = self._episodes[number](), number
        self._times = [frame.time - self.recording.frames[0].time for frame in self.recording.frames]
        self.duration, self.paused, self._lingered = self._times[-1], False, 0.0
        self.seek(self._start + self.duration * (self._start < 0))

    def _turn_to(self, step: int) -> None:
        """Episodes that cannot be had are reported and passed over."""
        for count in range(1, len(self._episodes) + 1):
            try:
                return self._open((self.number + count * step) % len(self._episodes))
            except (ValueError, OSError) as error:
                print(f"skipping {error}")

    def seek(self, time: float, seconds: float = math.inf) -> None:
        """The camera eases there as if `seconds` had passed."""
        self.time, frames = min(max(time, 0.0), self.duration), self.recording.frames
        after = self._index = bisect_left(self._times, self.time - _SAME_TIME)
        before = max(after - 1, 0)
        share = (
            (self.time - self._times[before]) / (self._times[after] - self._times[before]) if after else 1.0
        )
        self._show(between(frames[before], frames[after], share + _SAME_TIME), seconds)

    def _handle_own(self, event: pygame.event.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION):
            share, is_on_line = Hud(self.renderer.canvas).share_of_time_line(complex(*event.pos))
            if event.type == pygame.MOUSEBUTTONDOWN:
                self._dragging = is_on_line and event.button == pygame.BUTTON_LEFT
            if self._dragging:
                self.seek(share * self.duration)
        elif event.type == pygame.MOUSEBUTTONUP:
            self._dragging = False

    def _press(self, key: int) -> None:
        match key:
            case pygame.K_SPACE:
                self.paused = not self.paused
            case pygame.K_LEFT | pygame.K_RIGHT:
                self.seek(self.time + (_JUMP if key == pygame.K_RIGHT else -_JUMP))
            case pygame.K_COMMA | pygame.K_PERIOD:
                is_on_step = self._times[self._index] - self.time < _SAME_TIME
                index = self._index + (is_on_step if key == pygame.K_PERIOD else -1)
                self.paused = True
                self.seek(self._times[min(max(index, 0), len(self._times) - 1)], 0.0)
            case pygame.K_HOME | pygame.K_r:
                self.seek(0.0)
            case pygame.K_END:
                self.seek(self.duration)
            case pygame.K_UP | pygame.K_DOWN:
                self.rate = min(max(self.rate * (2.0 if key == pygame.K_UP else 0.5), _RATES[0]), _RATES[1])
            case pygame.K_n | pygame.K_RETURN | pygame.K_KP_ENTER:
                self._turn_to(1)
            case pygame.K_b:
                self._turn_to(-1)

    def update(self, seconds: float) -> None:
        self._lingered = self._lingered + seconds if self.time == self.duration else 0.0
        self.running &= self.keyboard or self._lingered < _LINGER
        is_held = self.paused or self.helping or self._dragging
        self.seek(self.time + (0.0 if is_held else self.rate * seconds), seconds)

    @property
    def distance_to_goal(self) -> float:
        has_arrived = self.time == self.duration and self.recording.ending == "arrived"
        return 0.0 if has_arrived else self.recording.distances[self._index]

    def _chips(self) -> list[tuple[str, int]]:
        recent = [
            flag for at, flag in self.recording.events if 0 <= self.time - self._times[at] < _NOTE_SECONDS
        ]
        chips = [
            (self.recording.title, palette.ROUTE),
            (
                f"{self.number + 1} of {len(self._episodes)}" * (len(self._episodes) > 1 and self.keyboard),
                palette.MUTED,
            ),
            ("Paused" if self.paused else f"{self.rate:g} x" * (self.rate != 1), palette.TEXT),
            *((flag.replace("_", " ").capitalize(), palette.CENTRE_PAINT) for flag in dict.fromkeys(recent)),
        ]
        return [chip for chip in chips if chip[0]]

    def _draw_own(self, hud: Hud) -> None:
        hud.time_line(self.time, self.duration, [self._times[at] for at, _ in self.recording.events])
        if self.time == self.duration and self.recording.ending in _ENDINGS:
            hint = "R: again     Left: back" + "     N: next episode" * (len(self._episodes) > 1)
            hud.banner(*_ENDINGS[self.recording.ending], hint * self.keyboard)
