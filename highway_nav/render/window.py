"""A pygame window that shows a `Canvas`. Importing this module imports pygame."""

import os

import pygame

from highway_nav.render.canvas import Canvas

ZOOM_KEYS = {
    pygame.K_PLUS: 1,
    pygame.K_EQUALS: 1,
    pygame.K_KP_PLUS: 1,
    pygame.K_MINUS: -1,
    pygame.K_KP_MINUS: -1,
}


def as_surface(canvas: Canvas) -> pygame.Surface:
    """A surface that shares the canvas's pixels."""
    surface = pygame.image.frombuffer(canvas.pixels.data, (canvas.width, canvas.height), "BGRA")
    surface.set_alpha(None)  # The fourth byte is padding.
    return surface


def has_display() -> bool:
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in ("dummy", "offscreen")


def open_window(width: int, height: int, resizable: bool = False) -> None:
    pygame.display.init()
    if pygame.display.get_driver() == "x11":  # SDL would go through OpenGL, which is slow without a GPU.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    pygame.display.set_caption("highway-nav")
    pygame.display.set_mode((width, height), pygame.RESIZABLE * resizable)


def show(canvas: Canvas) -> None:
    window = pygame.display.get_surface()
    assert window is not None, "open_window comes first"
    window.blit(as_surface(canvas), (0, 0))
    pygame.display.flip()
