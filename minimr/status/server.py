"""Serves the live page and its data, read-only, to this machine alone."""

import errno
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from minimr.errors import UsageError
from minimr.status.page import as_html, as_json
from minimr.status.snapshot import Snapshot

_ADDRESS = "127.0.0.1"
# Any other name could be one that a web page has pointed here. Any port will do, for the sake of tunnels.
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_LONGEST_WAIT = 10.0  # seconds, for the next snapshot
_FAREWELL = 0.25  # seconds, for open pages to get the last one


class Server(ThreadingTCPServer):
    """`/status.json` is the latest snapshot. With `?after=` and its `seconds`, the answer waits for a later one."""

    delay, interval = 0.2, 1.0
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, port: int, snapshot: Snapshot) -> None:
        try:
            super().__init__((_ADDRESS, port), _Handler)
        except OSError as error:
            cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
            raise UsageError(
                f"Cannot serve the status page on port {port}: {cause}. Choose another, or use ui=True (--ui) "
                "for any free one."
            ) from None
        self.url = f"http://{_ADDRESS}:{self.server_address[1]}/"
        self.snapshot = snapshot
        self._changed = threading.Condition()
        self._followers = 0  # requests that wait for a later snapshot
        self._followed = False
        self._told_the_end = False
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="minimr status page", daemon=True)
        self._thread.start()

    def show(self, snapshot: Snapshot) -> None:
        with self._changed:
            self.snapshot = snapshot
            self._changed.notify_all()

    def close(self, snapshot: Snapshot) -> None:
        self.show(snapshot)
        with self._changed:
            if self._followed:
                self._changed.wait_for(lambda: self._told_the_end and not self._followers, _FAREWELL)
        self._closed = True
        with suppress(OSError):
            socket.create_connection((_ADDRESS, self.server_address[1]), 1).close()  # which wakes the thread
        self._thread.join(1)
        self.server_close()

    @contextmanager
    def later_than(self, seconds: float) -> Iterator[Snapshot]:
        """Wait for a later snapshot. The server stays open while it is being sent."""
        with self._changed:
            self._followed = True
            self._followers += 1
            self._changed.wait_for(lambda: self.snapshot.seconds > seconds, _LONGEST_WAIT)
            snapshot = self.snapshot
        try:
            yield snapshot
        finally:
            with self._changed:
                self._followers -= 1
                self._told_the_end |= snapshot.state != "running"
                self._changed.notify_all()

    def _serve(self) -> None:
        while not self._closed:
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = _LONGEST_WAIT

    def handle(self) -> None:
        with suppress(ConnectionError):  # the page was closed
            super().handle()

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if not _OUR_HOST.fullmatch(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, explain="This page answers only to 127.0.0.1 and localhost")
        elif path == "/":
            self._send("text/html", as_html(None))
        elif path != "/status.json":
            self.send_error(HTTPStatus.NOT_FOUND)
        elif after := re.fullmatch(r"after=(\d+(\.\d+)?)", query):
            with self.server.later_than(float(after[1])) as snapshot:
                self._send("application/json", as_json(snapshot))
        else:
            self._send("application/json", as_json(self.server.snapshot))

    def _send(self, kind: str, text: str) -> None:
        body = text.encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not events of the job."""
