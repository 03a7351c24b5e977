"""`Game`: turns events and passing time into pictures. It needs no window."""

import math
from collections.abc import Callable
from typing import Any

import pygame

from highway_nav.cli.game.chase import ChaseCamera
from highway_nav.cli.game.controls import DRIVING_KEYS
from highway_nav.cli.game.hud import Hud
from highway_nav.cli.game.minimap import Minimap
from highway_nav.cli.game.trip import ARRIVED, Trip
from highway_nav.render.art import palette
from highway_nav.render.canvas import Canvas
from highway_nav.render.overlays import Overlay, draw_legend
from highway_nav.render.renderer import Renderer
from highway_nav.render.window import ZOOM_KEYS

HELP = [
    ("Arrows or WASD", "drive; hold the brake to reverse"),
    ("Click", "set a goal, on the road or the minimap"),
    ("Space", "autopilot"),
    ("P", "pause"),
    ("L", "colour lanes by time left in them"),
    ("I", "lidar"),
    ("C", "camera turns with the car"),
    ("+, - or wheel", "zoom"),
    ("R", "restart this trip"),
    ("Enter", "next trip"),
    ("N", "new map"),
    ("H", "this help"),
    ("Esc", "quit"),
]
_ENDING_SECONDS = 2.0  # before the autopilot starts another trip
_MINIMAP, _MARGIN = 210, 20  # [pixels] in a window of 1200 x 700


class Game:
    def __init__(
        self, env: Any, size: tuple[int, int], seed: int = 0, policy: Callable[[Any], Any] | None = None
    ) -> None:
        self.env, self._policy = env, policy
        self.renderer, self.minimap = Renderer(*size), Minimap()
        self.renderer.legend = False  # The game draws it, at the size of its other panels.
        self.chase = ChaseCamera(scale=8.0 * Hud(self.renderer.canvas).size)
        self.running, self.paused, self.helping = True, False, False
        self.autopilot = policy is not None
        self.keyboard = True  # Somebody is there to press keys.
        self._held: set[int] = set()
        self._start(seed, 0)

    def _start(self, seed: int, map_number: int) -> None:
        self.trip = Trip(self.env, seed, map_number, self._policy)
        self.started, self.paused, self._since_ending = False, False, 0.0
        self._frame = self.trip.frame
        self.chase.follow(self._frame, self.renderer.canvas, math.inf)

    def handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.QUIT:
            self.running = False
        elif event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.KEYUP:
            self._held.discard(event.key)
        elif event.type == pygame.MOUSEWHEEL:
            self.chase.zoom(event.y)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            pixel = complex(*event.pos)
            on_minimap = self.minimap.point_at(pixel)
            self.trip.go_to(self.chase.camera.to_world(pixel) if on_minimap is None else on_minimap)
        elif event.type == pygame.WINDOWSIZECHANGED:
            self.renderer.canvas = Canvas(max(event.x, 1), max(event.y, 1))

    def _press(self, key: int) -> None:
        trip, renderer = self.trip, self.renderer
        if key in DRIVING_KEYS:
            self._held.add(key)
            self.started, self.helping = True, False
            self._set_autopilot(False)
        elif key in ZOOM_KEYS:
            self.chase.zoom(ZOOM_KEYS[key])
        match key:
            case pygame.K_SPACE:
                self._set_autopilot(not self.autopilot)
            case pygame.K_p:
                self.paused = not self.paused
            case pygame.K_l:
                renderer.overlay = renderer.overlay.following()
            case pygame.K_i:
                renderer.lidar = not renderer.lidar
            case pygame.K_c:
                self.chase.rotating = not self.chase.rotating
            case pygame.K_r:
                self._start(trip.seed, trip.map_number)
            case pygame.K_RETURN | pygame.K_KP_ENTER:
                self._start(trip.seed + 1, trip.map_number)
            case pygame.K_n:
                self._next_map()
            case pygame.K_h | pygame.K_F1:
                self.helping = not self.helping
            case pygame.K_ESCAPE:
                self.running, self.helping = self.helping, False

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
        self._frame = self.trip.frame
        self.chase.follow(self._frame, self.renderer.canvas, seconds)

    def draw(self) -> Canvas:
        """The picture as of the last `update`."""
        frame = self._frame
        canvas = self.renderer.draw(frame, self.chase.camera)
        hud = Hud(canvas)
        hud.dashboard(frame, 0.0 if self.trip.ending == ARRIVED else self.trip.info["distance_to_goal"])
        hud.road_signs(frame)
        side, reach = max(round(_MINIMAP * hud.size), 1), round((_MINIMAP + _MARGIN) * hud.size)
        self.minimap.draw(canvas, frame, side, complex(canvas.width - reach, canvas.height - reach))
        if self.renderer.overlay is not Overlay.OFF and frame.route is not None:
            draw_legend(canvas, frame.route.graph.horizon, canvas.width + (-14 + 14j) * hud.size, hud.size)
        chips = [("H for help", palette.MUTED)] * self.keyboard
        chips += [("Policy" if self._policy else "Autopilot", palette.ROUTE)] * self.autopilot
        hud.chips(chips + [(self.trip.note, palette.CENTRE_PAINT)] * bool(self.trip.note))
        self._draw_message(hud)
        return canvas

    def _draw_message(self, hud: Hud) -> None:
        if self.helping:
            hud.help(HELP)
        elif ending := self.trip.ending:
            hint = "R: try again     Enter: next trip     N: new map" if self.keyboard else ""
            hud.banner(ending, palette.GOOD if ending == ARRIVED else palette.BAD, hint)
        elif self.paused:
            hud.banner("Paused", palette.TEXT, "P: carry on")
        elif not self.started:
            hud.banner("Follow the arrows", palette.TEXT, "Arrow keys or WASD: drive     Space: autopilot")
