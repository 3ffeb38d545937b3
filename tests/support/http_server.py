"""An HTTP server and an OAuth issuer on loopback, and clients for them."""

import json
import threading
import time
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import httpx2
import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from collab.mcp_server.http.app import HttpOptions, HttpServer
from collab.mcp_server.tools import TOOLSET

from support import Agent

AUDIENCE = "https://collab.example/mcp"
PATIENT = {"timeout": 60, "trust_env": False}
"""For httpx, which by itself gives up after five seconds."""


@contextmanager
def serving(path, toolset=TOOLSET, **options):
    """The server on a thread of this process; gives its URL."""
    server = HttpServer(toolset, str(path), HttpOptions(port=0, **options))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server.url
    finally:
        server.should_exit = True
        thread.join()


@asynccontextmanager
async def connect_http(url, token, verify=False, **options):
    streaming = anyio.Event()

    async def notice(response):
        if response.request.method == "GET":
            streaming.set()

    settings = {"headers": {"Authorization": f"Bearer {token}"}, "event_hooks": {"response": [notice]}}
    async with (
        httpx2.AsyncClient(verify=verify, **settings, **PATIENT) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        if options.get("mode") == "legacy":  # Until the client's own stream is open, notifications are dropped.
            with anyio.fail_after(60):
                await streaming.wait()
        yield Agent(client)


def knock(url, token=None, content=None, **headers):
    """The response to a bare `initialize`."""
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    content = content or json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    headers |= {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    return httpx2.post(url, content=content, headers=headers, verify=False, **PATIENT)


@cache
def private_key(name):
    return rsa.generate_private_key(65537, 2048)


class Provider(ThreadingHTTPServer):
    """Publishes OpenID metadata and one key, and signs whatever it is asked to."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Documents)
        self.url = f"http://127.0.0.1:{self.server_port}/realm"
        key = jwt.algorithms.RSAAlgorithm.to_jwk(private_key("provider").public_key(), as_dict=True)
        self.documents = {
            "/realm/.well-known/openid-configuration": {"issuer": self.url, "jwks_uri": f"{self.url}/keys"},
            "/realm/keys": {"keys": [key | {"kid": "one"}]},
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def issue(self, key=None, algorithm="RS256", **claims):
        usual = {"iss": self.url, "aud": AUDIENCE, "sub": "claude", "exp": time.time() + 600, "scope": "collab:write"}
        claims = {name: value for name, value in (usual | claims).items() if value is not None}
        key = None if algorithm == "none" else jwt.Key.load(key or private_key("provider"), algorithm)
        return jwt.encode(claims, key, algorithm, {"kid": "one"})


class _Documents(BaseHTTPRequestHandler):
    def do_GET(self):
        document = self.server.documents.get(self.path)
        self.send_response(200 if document else 404)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *arguments):
        pass
