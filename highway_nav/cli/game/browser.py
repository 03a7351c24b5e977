"""`Browser`: a screen that is a page, served on loopback to whoever holds its token.

The page keeps a few requests for pictures waiting, and each picture answers one. So the network's delay does
not lower the rate, a slow link builds up no backlog, and the view stands still while nobody looks.
"""

import io
import json
import secrets
import threading
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import parse_qs, urlsplit

import pygame
from PIL import Image

from highway_nav import checks
from highway_nav.render.canvas import Canvas

_ADDRESS = "127.0.0.1"
_HOSTS = (_ADDRESS, "localhost", "::1")  # A tunnel may end at any of them, and on any port.
_MOST_BYTES = 1 << 16  # of one message of events
_QUALITY = 85  # of JPEG
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# A key that types a character has that character's code in pygame.
_NAMED_KEYS = {
    "ArrowUp": pygame.K_UP,
    "ArrowDown": pygame.K_DOWN,
    "ArrowLeft": pygame.K_LEFT,
    "ArrowRight": pygame.K_RIGHT,
    "Enter": pygame.K_RETURN,
    "Escape": pygame.K_ESCAPE,
    "Home": pygame.K_HOME,
    "End": pygame.K_END,
    "F1": pygame.K_F1,
}
_KEY_EVENTS = {"keydown": pygame.KEYDOWN, "keyup": pygame.KEYUP}
_MOUSE_EVENTS = {
    "pointerdown": pygame.MOUSEBUTTONDOWN,
    "pointermove": pygame.MOUSEMOTION,
    "pointerup": pygame.MOUSEBUTTONUP,
}

Picture = tuple[int, Image.Image]  # with its number, since answers may overtake each other


class Browser(ThreadingHTTPServer):
    """A context manager, which serves until the end of its block."""

    def __init__(self, port: int = 0) -> None:
        try:
            super().__init__((_ADDRESS, port), _Handler)
        except OSError as error:
            raise OSError(f"cannot listen on port {port}: {error.strerror}") from None
        self.token = secrets.token_urlsafe(24)
        self.url = f"http://{_ADDRESS}:{self.server_port}/?token={self.token}"
        self.inbox: SimpleQueue[pygame.event.Event] = SimpleQueue()
        self.requests: SimpleQueue[Future[Picture | None]] = SimpleQueue()
        self._request: Future[Picture | None] | None = None
        self._shown = 0

    @property
    def invitation(self) -> str:
        port = self.server_port
        return (
            f"Open {self.url}\n"
            f"From another machine, first run: ssh -L {port}:{_ADDRESS}:{port} THIS_MACHINE\n"
            "Ctrl-C ends it."
        )

    def __enter__(self) -> "Browser":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        for request in filter(None, [self._request, *_drained(self.requests)]):
            request.set_result(None)

    def events(self) -> list[pygame.event.Event]:
        while self._request is None:
            with suppress(Empty):  # On Windows, Ctrl-C cannot end a wait with no timeout.
                self._request = self.requests.get(timeout=0.2)
        return _drained(self.inbox)

    def show(self, canvas: Canvas) -> None:
        """The request's own thread encodes the picture, while the next is drawn."""
        request, self._request, self._shown = self._request, None, self._shown + 1
        assert request is not None, "events comes first"
        image = Image.frombytes("RGB", (canvas.width, canvas.height), canvas.pixels.data, "raw", "BGRX")
        request.set_result((self._shown, image))


def _drained(queue: SimpleQueue) -> list[Any]:
    return [queue.get() for _ in range(queue.qsize())]


class _Handler(BaseHTTPRequestHandler):
    server: Browser
    protocol_version, disable_nagle_algorithm, timeout = "HTTP/1.1", True, 60

    def handle(self) -> None:
        with suppress(ConnectionError):  # The tab was closed.
            super().handle()

    def log_message(self, *_: Any) -> None:
        """A log would be a flood, with the token in every line."""

    def parse_request(self) -> bool:
        """Whatever its method and path, a request gets no further unless it is welcome."""
        if not super().parse_request():
            return False
        with suppress(ValueError):
            if self._is_welcome():
                return True
        self.send_error(HTTPStatus.FORBIDDEN, explain="Open the whole address that highway-nav printed")
        return False

    def _is_welcome(self) -> bool:
        """Another site could reach loopback under a name of its own, so the host is checked too."""
        host, token = self.headers.get("Host", ""), parse_qs(urlsplit(self.path).query).get("token", [""])[0]
        is_link = self.headers.get("Sec-Fetch-Dest") == "document" and urlsplit(self.path).path == "/"
        return (
            secrets.compare_digest(token.encode(), self.server.token.encode())
            and urlsplit(f"//{host}").hostname in _HOSTS
            and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
            and (is_link or self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin"))
        )

    def do_GET(self) -> None:
        match urlsplit(self.path).path:
            case "/":
                page = resources.files("highway_nav.cli.game").joinpath("page.html").read_bytes()
                self._answer(page, "text/html; charset=utf-8")
            case "/picture":
                self._send_picture()
            case _:
                self.send_error(HTTPStatus.NOT_FOUND)

    def _send_picture(self) -> None:
        request: Future[Picture | None] = Future()
        self.server.requests.put(request)
        if (picture := request.result()) is None:
            self.send_error(HTTPStatus.GONE)
            return
        picture[1].save(encoded := io.BytesIO(), "JPEG", quality=_QUALITY)
        self._answer(encoded.getvalue(), "image/jpeg", Picture=str(picture[0]))

    def do_POST(self) -> None:
        if urlsplit(self.path).path != "/events":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        try:
            size = checks.integer("Content-Length", int(self.headers["Content-Length"]), 0, _MOST_BYTES)
            events = [_event(**message) for message in json.loads(self.rfile.read(size))]
        except (ValueError, TypeError, OverflowError, RecursionError):
            self.send_error(HTTPStatus.BAD_REQUEST)
            return
        for event in events:
            self.server.inbox.put(event)
        self._answer(b"", "text/plain")

    def _answer(self, body: bytes, kind: str, **headers: str) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in (
            _HEADERS | headers | {"Content-Type": kind, "Content-Length": str(len(body))}
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _event(kind: str, key: str = "", x: float = 0.0, y: float = 0.0) -> pygame.event.Event:
    """What a window would have told of one of the page's events."""
    x, y = (checks.real("a coordinate", value, -1e5, 1e5) for value in (x, y))
    if kind in _KEY_EVENTS:
        code = _NAMED_KEYS.get(key) or (ord(key) if len(key) == 1 else pygame.K_UNKNOWN)
        return pygame.event.Event(_KEY_EVENTS[kind], key=code)
    if kind == "wheel":
        return pygame.event.Event(pygame.MOUSEWHEEL, y=min(max(y, -3.0), 3.0))
    kind = checks.one_of("event", kind, _MOUSE_EVENTS)
    return pygame.event.Event(_MOUSE_EVENTS[kind], button=pygame.BUTTON_LEFT, pos=(x, y))
