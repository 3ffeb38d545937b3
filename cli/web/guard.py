"""Who may talk to the board: only a browser on this machine that was given its address."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    # The address holds the secret, so it must never travel with a link.
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}
_LOOPBACK = ("127.0.0.1", "localhost")


class Keys:
    """The secret that every path starts with, and a ticket that can be traded for it once.

    The secret is in the path, not in a cookie, because a browser sends cookies to every port of a host.
    The ticket is for starting the browser, whose command line other users of the machine can read.
    """

    def __init__(self) -> None:
        self.secret = secrets.token_urlsafe(24)
        self.ticket = secrets.token_urlsafe(24)

    def admits(self, given: str) -> bool:
        return _same(given, self.secret)

    def redeem(self, given: str) -> bool:
        if fits := _same(given, self.ticket):
            self.ticket = secrets.token_urlsafe(24)
        return fits


def _same(given: str, known: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), known.encode())


class Guard:
    """Refuses a foreign Host, a foreign Origin and a missing secret, and sets the headers of every answer."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("cache-control", "no-store")
            await send(message)

        await (self._intercept(scope) or self._app)(scope, receive, send_guarded)

    def _intercept(self, scope: Scope) -> Response | None:
        """Return the refusal or redirect to send in place of the app's answer, if any."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        name, _, port = host.partition(":")
        # Any port passes, so that the board can be reached through an SSH tunnel.
        if name not in _LOOPBACK or (port and not port.isdecimal()):
            return PlainTextResponse("The board answers only as 127.0.0.1 or localhost.\n", 421)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The board answers only to its own page.\n", 403)
        given = scope["path"].removeprefix("/").partition("/")[0]
        if self._keys.redeem(given):
            query = scope["query_string"].decode("latin-1")
            return RedirectResponse(f"/{self._keys.secret}/{'?' * bool(query)}{query}", 303)
        if not self._keys.admits(given):
            return PlainTextResponse("Open the whole address that `collab board --web` printed.\n", 403)
        return None
