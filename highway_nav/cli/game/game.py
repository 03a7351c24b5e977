"""`Game`: trips under a player or an autopilot."""

import copy
import math
from collections.abc import Callable
from typing import Any

import pygame

from highway_nav.cli.game.controls import DRIVING_KEYS
from highway_nav.cli.game.hud import Hud
from highway_nav.cli.game.trip import ARRIVED, Trip
from highway_nav.cli.game.view import View
from highway_nav.render.art import palette

_ENDING_SECONDS = 2.0  # before the autopilot starts another trip


class Game(View):
    own_help = (
        ("Arrows or WASD", "drive; hold the brake to reverse"),
        ("Click", "set a goal, on the road or the minimap"),
        ("Space", "autopilot"),
        ("P", "pause"),
        ("R", "restart this trip"),
        ("Enter", "next trip"),
        ("N", "new map"),
    )

    def __init__(
        self, env: Any, size: tuple[int, int], seed: int = 0, policy: Callable[[Any], Any] | None = None
    ) -> None:
        super().__init__(size)
        self.env, self._policy = env, policy
        self.autopilot = policy is not None
        self._held: set[int] = set()
        self._start(seed, 0)

    def _start(self, seed: int, map_number: int) -> None:
        self.trip = Trip(self.env, seed, map_number, self._policy)
        self.started, self.paused, self._since_ending = False, False, 0.0
        self._show(self.trip.frame)

    def run_unattended(self) -> None:
        super().run_unattended()
        self.autopilot = True

    def warm_up(self) -> None:
        super().warm_up()
        self.env.expert_action()
        trial = Trip(copy.deepcopy(self.env), self.trip.seed, self.trip.map_number, self._policy)
        trial.advance(0.01, None)
        trial.go_to(0j)

    def _handle_own(self, event: pygame.event.Event) -> None:
        if event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.KEYUP:
            self._held.discard(event.key)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            pixel = complex(*event.pos)
            on_minimap = self.minimap.point_at(pixel)
            self.trip.go_to(self.chase.camera.to_world(pixel) if on_minimap is None else on_minimap)

    def _press(self, key: int) -> None:
        if key in DRIVING_KEYS:
            self._held.add(key)
            self.started, self.helping = True, False
            self._set_autopilot(False)
        match key:
            case pygame.K_SPACE:
                self._set_autopilot(not self.autopilot)
            case pygame.K_r:
                self._start(self.trip.seed, self.trip.map_number)
            case pygame.K_RETURN | pygame.K_KP_ENTER:
                self._start(self.trip.seed + 1, self.trip.map_number)
            case pygame.K_n:
                self._next_map()

    def _set_autopilot(self, on: bool) -> None:
        if on or self.trip.steerable:
            self.autopilot = on
        else:
            self.trip.tell("Keys cannot give this policy's type of action")

    def _next_map(self) -> None:
        """Maps that cannot be loaded are reported and passed over. At worst, the current one comes round."""
        count = self.env.settings.source.size or math.inf
        number = self.trip.map_number
        while True:
            number = number + 1 if number + 1 < count else 0
            try:
                return self._start(self.trip.seed + 1, number)
            except (ValueError, OSError) as error:
                if number == self.trip.map_number:
                    raise
                print(f"skipping {error}")

    def update(self, seconds: float) -> None:
        self.started |= self.autopilot or bool(self._held)
        if self.started and not self.paused and not self.helping:
            self.trip.advance(seconds, None if self.autopilot else self._held)
            self._since_ending = self._since_ending + seconds if self.trip.ending else 0.0
            if self.autopilot and self._since_ending > _ENDING_SECONDS:
                self._start(self.trip.seed + 1, self.trip.map_number)
        self._show(self.trip.frame, seconds)

    @property
    def distance_to_goal(self) -> float:
        return 0.0 if self.trip.ending == ARRIVED else self.trip.info["distance_to_goal"]

    def _chips(self) -> list[tuple[str, int]]:
        chips = [("Policy" if self._policy else "Autopilot", palette.ROUTE)] * self.autopilot
        return chips + [(self.trip.note, palette.CENTRE_PAINT)] * bool(self.trip.note)

    def _draw_own(self, hud: Hud) -> None:
        if ending := self.trip.ending:
            hint = "R: try again     Enter: next trip     N: new map" if self.keyboard else ""
            hud.banner(ending, palette.GOOD if ending == ARRIVED else palette.BAD, hint)
        elif self.paused:
            hud.banner("Paused", palette.TEXT, "P: carry on")
        elif not self.started:
            hud.banner("Follow the arrows", palette.TEXT, "Arrow keys or WASD: drive     Space: autopilot")
