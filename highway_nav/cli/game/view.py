"""`View`: what the game and the replay share. It turns events and passing time into pictures."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import pygame

from highway_nav.cli.game.chase import ChaseCamera
from highway_nav.cli.game.hud import Hud
from highway_nav.cli.game.minimap import Minimap
from highway_nav.render.art import palette
from highway_nav.render.canvas import Canvas
from highway_nav.render.frame import Frame
from highway_nav.render.overlays import Overlay, draw_legend
from highway_nav.render.renderer import Renderer
from highway_nav.render.window import ZOOM_KEYS

_HELP = [
    ("L", "colour lanes by time left in them"),
    ("I", "lidar"),
    ("C", "camera turns with the car"),
    ("+, - or wheel", "zoom"),
    ("H", "this help"),
    ("Esc", "quit"),
]
_MINIMAP, _MARGIN = 210, 20  # [pixels] in a window of 1200 x 700


class View(ABC):
    """It needs no window."""

    own_help: ClassVar[Sequence[tuple[str, str]]]
    frame: Frame  # as of the last `update`

    def __init__(self, size: tuple[int, int]) -> None:
        self.renderer, self.minimap = Renderer(*size), Minimap()
        self.renderer.legend = False  # The view draws it, at the size of its other panels.
        self.chase = ChaseCamera(scale=8.0 * Hud(self.renderer.canvas).size)
        self.running, self.paused, self.helping = True, False, False
        self.keyboard = True  # Somebody is there to press keys.

    @property
    @abstractmethod
    def distance_to_goal(self) -> float: ...

    @abstractmethod
    def update(self, seconds: float) -> None: ...

    @abstractmethod
    def _handle_own(self, event: pygame.event.Event) -> None: ...

    @abstractmethod
    def _chips(self) -> list[tuple[str, int]]: ...

    @abstractmethod
    def _draw_own(self, hud: Hud) -> None: ...

    def run_unattended(self) -> None:
        """For a film with no window."""
        self.keyboard = False

    def warm_up(self) -> None:
        """Compile what would otherwise freeze the picture at its first use."""
        self.draw()

    def _show(self, frame: Frame, seconds: float = math.inf) -> None:
        """By default the camera cuts to the frame."""
        self.frame = frame
        self.chase.follow(frame, self.renderer.canvas, seconds)

    def handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.QUIT:
            self.running = False
        elif event.type == pygame.KEYDOWN:
            self._change_view(event.key)
        elif event.type == pygame.MOUSEWHEEL:
            self.chase.zoom(event.y)
        elif event.type == pygame.WINDOWSIZECHANGED:
            self.renderer.canvas = Canvas(max(event.x, 1), max(event.y, 1))
        self._handle_own(event)

    def _change_view(self, key: int) -> None:
        renderer = self.renderer
        self.chase.zoom(ZOOM_KEYS.get(key, 0))
        match key:
            case pygame.K_p:
                self.paused = not self.paused
            case pygame.K_l:
                renderer.overlay = renderer.overlay.following()
            case pygame.K_i:
                renderer.lidar = not renderer.lidar
            case pygame.K_c:
                self.chase.rotating = not self.chase.rotating
            case pygame.K_h | pygame.K_F1:
                self.helping = not self.helping
            case pygame.K_ESCAPE:
                self.running, self.helping = self.helping, False

    def draw(self) -> Canvas:
        frame = self.frame
        canvas = self.renderer.draw(frame, self.chase.camera)
        hud = Hud(canvas)
        hud.dashboard(frame, self.distance_to_goal)
        hud.road_signs(frame)
        side, reach = max(round(_MINIMAP * hud.size), 1), round((_MINIMAP + _MARGIN) * hud.size)
        self.minimap.draw(canvas, frame, side, complex(canvas.width - reach, canvas.height - reach))
        if self.renderer.overlay is not Overlay.OFF and frame.route is not None:
            draw_legend(canvas, frame.route.graph.horizon, canvas.width + (-14 + 14j) * hud.size, hud.size)
        hud.chips([("H for help", palette.MUTED)] * self.keyboard + self._chips())
        if self.helping:
            hud.help([*self.own_help, *_HELP])
        else:
            self._draw_own(hud)
        return canvas
