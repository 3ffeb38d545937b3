"""Starting the board on loopback, and stopping it."""

import asyncio
import os
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from urllib.parse import urlencode

import uvicorn

from collab.errors import Unavailable
from collab.project import Project
from collab.render.columns import Filters

from .. import output
from .app import build_app
from .change_notifier import ChangeNotifier
from .guard import Guard, Keys


class BoardServer(uvicorn.Server):
    """A board that listens as soon as it is made. `run` answers until `should_exit` is set or a signal comes."""

    def __init__(self, project: Project, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            hint = "give another --port, or none to get a free one"
            raise Unavailable("no-port", f"cannot listen on port {port}: {reason}", hint) from None
        # Headers and body are written separately. Without this, each answer waits 40 ms for an acknowledgement.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = self._socket.getsockname()[1]
        self.keys = Keys()
        reader = project.acting_as(project.caller._replace(passive=True))
        self._notifier = ChangeNotifier(reader)
        app = Guard(build_app(project, reader, self._notifier, self.keys.secret), self.keys)
        # There is no access log: every path holds the secret.
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_level="error", access_log=False, proxy_headers=False
        )
        super().__init__(config)

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}/{self.keys.secret}/"

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._following = asyncio.create_task(self._notifier.follow())
        await super().startup([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # The server waits for every answer to end, and an event stream never ends by itself.
        self._following.cancel()
        self._notifier.stop()
        await super().shutdown([self._socket])


def serve(project: Project, filters: Filters, port: int, *, open_browser: bool) -> None:
    """Print the board's address, and serve it until interrupted."""
    board, name = BoardServer(project, port), project.caller.name
    chosen = {key: value for key, value in filters._asdict().items() if value}
    query = f"?{urlencode({'view': 'board', **chosen})}" if chosen else ""
    address = board.address + query
    output.answer(lambda: {"url": address, "port": board.port, "as": name}, lambda: address)
    sys.stdout.flush()
    sys.stderr.write(f"Whoever has this address acts as {name}. Press Ctrl+C to stop.\n")
    if open_browser and _has_desktop():
        once = f"http://127.0.0.1:{board.port}/{board.keys.ticket}{query}"
        threading.Thread(target=webbrowser.open, args=[once], daemon=True).start()
    with suppress(KeyboardInterrupt):
        board.run()


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal, which cannot show the page."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
