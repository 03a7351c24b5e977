"""Where a `View` is shown: in a window, in a browser, or only in a film."""

import argparse
import math
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol

import pygame

from highway_nav import checks
from highway_nav.cli.game.browser import Browser
from highway_nav.cli.game.view import View
from highway_nav.render.canvas import Canvas
from highway_nav.render.film import Film
from highway_nav.render.overlays import Overlay
from highway_nav.render.window import has_display, open_window, show

FRAME_RATE = 60
"""[1/s] at most."""

_LONGEST_FRAME = 0.1  # [s] After a stall, the view slows down rather than jumps.


class Screen(Protocol):
    def events(self) -> list[pygame.event.Event]:
        """Those since the last picture. It waits until another picture is wanted."""

    def show(self, canvas: Canvas) -> None: ...


class Window:
    """pygame's, once it is open."""

    def events(self) -> list[pygame.event.Event]:
        return pygame.event.get()

    def show(self, canvas: Canvas) -> None:
        show(canvas)


def add_screen_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--lanes", action="store_true", help="start with lanes coloured by the time left in them")
    add("--lidar", action="store_true", help="start with lidar rays shown")
    add("--size", type=_size, default=(1200, 700), metavar="WxH", help="in pixels (default: 1200x700)")
    add("--record", type=Path, metavar="FILE", help="save a .gif or .mp4; it needs no display")
    add("--seconds", type=float, metavar="S", help="stop after this long")
    add("--port", type=int, metavar="N", help="for --browser (default: any that is free)")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--browser", action="store_true", help="serve a page on this machine, in place of a window")
    add("--no-window", action="store_true", help="only record, as fast as possible")


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)x(\d+)", text)
    if not match or not all(200 <= int(side) <= 8192 for side in match.groups()):
        raise argparse.ArgumentTypeError(f"expected a size such as 1200x700, from 200 to 8192, not {text!r}")
    return int(match[1]), int(match[2])


def set_overlays(view: View, arguments: argparse.Namespace) -> None:
    view.renderer.lidar = arguments.lidar
    view.renderer.overlay = Overlay.ROUTE if arguments.lanes else Overlay.OFF


def present(
    new_view: Callable[[], View], arguments: argparse.Namespace, film_seconds: float = math.inf
) -> None:
    """The view is made last, so that a bad option is told at once.

    :param film_seconds: the default length of a film that nobody watches being made
    """
    is_watched = arguments.browser or (not arguments.no_window and has_display())
    if not is_watched and arguments.record is None:
        cause = "--no-window shows nothing" if arguments.no_window else "there is no display for a window"
        raise OSError(f"{cause}; add --record {arguments.command}.gif for a film, or use --browser")
    if arguments.port is not None and not arguments.browser:
        raise ValueError("--port is for --browser")
    seconds = math.inf if is_watched else film_seconds
    if arguments.seconds is not None:
        seconds = checks.real("--seconds", arguments.seconds, 0.1)
    with ExitStack() as stack:
        film = stack.enter_context(Film(arguments.record)) if arguments.record else None
        stack.callback(pygame.display.quit)
        port = checks.integer("--port", arguments.port or 0, 0, 65_535)
        browser = stack.enter_context(Browser(port)) if arguments.browser else None
        view = new_view()
        with suppress(KeyboardInterrupt):  # Like closing the window, it ends the film.
            if film is not None and not is_watched:
                record(view, film, seconds)
            else:
                view.warm_up()
                if browser is None:
                    open_window(arguments.size[0], arguments.size[1], resizable=film is None)
                else:
                    print(browser.invitation, flush=True)
                play(view, browser or Window(), film, seconds)
    if film is not None and film.count:
        print(f"saved {film.count / film.fps:.1f} s to {film.path}")


def play(view: View, screen: Screen, film: Film | None = None, seconds: float = math.inf) -> None:
    """In real time."""
    clock, played = pygame.time.Clock(), 0.0
    while view.running and played < seconds:
        passed = min(clock.tick(FRAME_RATE) / 1000, _LONGEST_FRAME)
        played += passed
        canvas = show_next(view, passed, screen)
        while film is not None and film.count < played * film.fps:
            film.add(canvas.to_rgb())


def show_next(view: View, seconds: float, screen: Screen) -> Canvas:
    """One turn of the loop."""
    for event in screen.events():
        view.handle(event)
    view.update(seconds)
    canvas = view.draw()
    screen.show(canvas)
    return canvas


def record(view: View, film: Film, seconds: float) -> None:
    """With no screen."""
    view.run_unattended()
    while view.running and film.count + 0.5 < seconds * film.fps:
        view.update(1 / film.fps)
        film.add(view.draw().to_rgb())
