"""The HTTP application, and running it."""

import logging
import socket
import ssl
import sys
from collections.abc import Sequence
from typing import NamedTuple

import uvicorn
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from collab.errors import Invalid, Unavailable
from collab.serving.remote import READ, WRITE

from ..server import build_server
from ..toolkit import Toolset
from .access import Verifier, WithoutTokens, keep_tokens_out
from .address import PATH, check_url, listen, own_url, permitted
from .host import TokenHost
from .issuer import Issuer
from .subscriptions import Subscriptions

MAX_REQUEST_BYTES = 4 * 1024 * 1024
MAX_SESSIONS = 2000


class HttpOptions(NamedTuple):
    host: str = "127.0.0.1"
    port: int = 8765
    url: Sequence[str] = ()
    """The URLs at which clients reach the server, if they differ from `host`."""
    tls_cert: str | None = None
    tls_key: str | None = None
    behind_proxy: bool = False
    issuer: str | None = None
    audience: str | None = None
    agent_claim: str = "sub"


class HttpServer(uvicorn.Server):
    """A server that listens as soon as it is created. That raises CollabError for wrong or unsafe options."""

    def __init__(self, toolset: Toolset, file: str | None, options: HttpOptions) -> None:
        if bool(options.issuer) != bool(options.audience):
            raise Invalid("bad-option", "--issuer and --audience go together", "give both, or neither")
        if options.tls_key and not options.tls_cert:
            raise Invalid("bad-option", "--tls-key has no certificate", "give --tls-cert too")
        public = [check_url(url, "--url") for url in options.url]
        if options.audience and options.audience.startswith(("https://", "http://")):
            public.append(check_url(options.audience, "--audience"))
        self._host = TokenHost(file)
        self._issuer = Issuer(options.issuer, options.audience or "", options.agent_claim) if options.issuer else None
        self._listener = listen(options.host, options.port, encrypted=bool(options.tls_cert) or options.behind_proxy)
        self.url = own_url(options.host, self._listener.getsockname()[1], tls=bool(options.tls_cert))
        config = uvicorn.Config(
            _application(toolset, self._host, self._issuer, [*public, self.url]),
            ssl_certfile=options.tls_cert,
            ssl_keyfile=options.tls_key,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            # Longer than clients keep an idle connection, so that we never close one that is about to be used.
            timeout_keep_alive=120,
            timeout_graceful_shutdown=2,
        )
        try:
            config.load()
        except (OSError, ssl.SSLError) as error:
            self._listener.close()
            message = f"cannot use the certificate {options.tls_cert} and its key: {error.strerror or error}"
            raise Invalid("bad-certificate", message, "both must be in PEM form") from None
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            super().run([self._listener])
        finally:
            self._host.close()

    def greeting(self) -> str:
        project = self._host.project()
        hint = "" if self._issuer or project.tokens() else "\nLet an agent in with `collab token create @NAME`."
        return f"Serving {project.path} at {self.url}{hint}"


def serve(toolset: Toolset, file: str | None, options: HttpOptions) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(WithoutTokens("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    server = HttpServer(toolset, file, options)
    print(server.greeting(), file=sys.stderr, flush=True)
    server.run()


def _application(toolset: Toolset, host: TokenHost, issuer: Issuer | None, urls: Sequence[str]) -> Starlette:
    # No argument is mirrored in a header. Without being told so, the SDK lists every tool at every call.
    server = build_server(toolset, host, get_tool_input_schema=lambda name: None, **Subscriptions(host).handlers())
    server.middleware.append(keep_tokens_out)
    auth = {
        "issuer_url": issuer.url if issuer else urls[0],
        "resource_server_url": urls[0] if issuer else None,
        "required_scopes": [READ],
        "scopes_supported": [READ, WRITE] if issuer else None,
        "validate_token_resource": False,  # Issuer checks the audience, which need not be a URL.
    }
    security = permitted(urls)
    app = server.streamable_http_app(
        streamable_http_path=PATH,
        auth=AuthSettings.model_validate(auth),
        token_verifier=Verifier(host.project(), issuer),
        transport_security=security,
        max_request_body_size=MAX_REQUEST_BYTES,
        max_sessions=MAX_SESSIONS,
    )
    app.add_middleware(_Gate, security)
    return app


class _Gate:
    """Checks Host and Origin on every path and before any token; the SDK does so on one path, and afterwards."""

    def __init__(self, app: ASGIApp, security: TransportSecuritySettings) -> None:
        self._app, self._guard = app, TransportSecurityMiddleware(security)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await self._guard.validate_request(Request(scope)) if scope["type"] == "http" else None
        try:
            await (refusal or self._app)(scope, receive, send)
        except Unavailable as error:  # A 401 would make the client throw a good token away.
            await JSONResponse(error.to_json(), 503, {"Retry-After": "5"})(scope, receive, send)
