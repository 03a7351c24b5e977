"""A pygame window that shows a `Canvas`. Importing this module imports pygame."""

import pygame

from highway_nav.render.canvas import Canvas


def as_surface(canvas: Canvas) -> pygame.Surface:
    """A surface that shares the canvas's pixels."""
    surface = pygame.image.frombuffer(canvas.pixels.data, (canvas.width, canvas.height), "BGRA")
    surface.set_alpha(None)  # The fourth byte is padding.
    return surface


def open_window(width: int, height: int, resizable: bool = False) -> pygame.Surface:
    pygame.display.init()
    pygame.display.set_caption("highway-nav")
    return pygame.display.set_mode((width, height), pygame.RESIZABLE * resizable)


def show(canvas: Canvas, window: pygame.Surface) -> None:
    window.blit(as_surface(canvas), (0, 0))
    pygame.display.flip()
