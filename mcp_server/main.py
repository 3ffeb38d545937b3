"""The `collab-mcp` command."""

import argparse
import gc
import sys
from contextlib import suppress
from typing import Any

import collab
from collab.errors import CollabError


def parser() -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(prog="collab-mcp", description="Serve a COLLAB.md to agents over MCP.")
    options.add_argument(
        "--file", metavar="PATH", help="the ledger; default: COLLAB_FILE, else the nearest COLLAB.md upward"
    )
    options.add_argument(
        "--agent", metavar="@NAME", help="who calls, unless COLLAB_AGENT or the call says; default: the client's name"
    )
    options.add_argument(
        "--tools",
        choices=("collab", "tick", "ai-collab", "bridge"),
        default="collab",
        help="serve the tools of Tick, AI Collaboration or the KTV bridge in place of Collab's own",
    )
    options.add_argument("--projects", metavar="DIR", help="serve each ledger under DIR; tools take `project`")
    options.add_argument("--version", action="version", version=f"collab-mcp {collab.__version__}")
    options.add_argument("--http", action="store_true", help="serve Streamable HTTP at /mcp instead of stdio")

    # Those that are left out are absent from the result, and so take the defaults of http.app.HttpOptions.
    http = options.add_argument_group("with --http", argument_default=argparse.SUPPRESS)
    http.add_argument("--host", metavar="H", help="the address to listen on; default: 127.0.0.1")
    http.add_argument("--port", metavar="N", type=int, help="default: 8765; 0 takes any free one")
    http.add_argument("--url", action="append", help="a URL under which clients reach the server; may be repeated")
    http.add_argument("--tls-cert", metavar="PEM", help="a certificate chain; any address but loopback needs TLS")
    http.add_argument("--tls-key", metavar="PEM", help="its private key")
    http.add_argument("--behind-proxy", action="store_true", help="a proxy in front provides TLS")
    http.add_argument("--issuer", metavar="URL", help="also accept access tokens of this OAuth 2.1 provider")
    http.add_argument("--audience", metavar="AUD", help="what those must be issued for: usually this server's URL")
    http.add_argument("--agent-claim", metavar="CLAIM", help="the claim that names the agent; default: sub")
    return options


def main() -> None:
    options = parser()
    arguments = options.parse_args()
    for_http = {name: value for name, value in vars(arguments).items() if _is_for_http(options, name)}
    if for_http and not arguments.http:
        options.error(f"--{next(iter(for_http)).replace('_', '-')} needs --http")
    if arguments.http and arguments.agent:
        options.error("over HTTP the token names the agent, so --agent has no meaning")
    if arguments.projects and (arguments.file or arguments.http):
        options.error("--projects serves a folder over stdio, so it cannot go with --file or --http")
    _keep_memory_flat()
    try:
        with suppress(KeyboardInterrupt):
            if arguments.http:
                _serve_http(arguments, for_http)
            else:
                _serve_stdio(arguments)
    except CollabError as error:
        from collab.render.outcomes import error_text

        sys.exit(error_text(error))


def _keep_memory_flat() -> None:
    # A parsed ledger is long-lived, and the collector would stall calls if it walked it often.
    gc.set_threshold(20_000)
    if sys.platform == "linux":
        import ctypes

        # glibc gives each worker thread a heap of its own, and each would keep the peak of its largest call.
        most_heaps = -8
        with suppress(AttributeError):  # Other C libraries have neither this behaviour nor the setting.
            ctypes.CDLL(None).mallopt(most_heaps, 1)


def _is_for_http(options: argparse.ArgumentParser, name: str) -> bool:
    return options.get_default(name) is argparse.SUPPRESS


def _serve_stdio(arguments: argparse.Namespace) -> None:
    import anyio

    from .compat import toolset
    from .host import Host
    from .projects import ProjectsHost
    from .server import build_server
    from .stdio import serve

    host = (
        ProjectsHost(arguments.projects, arguments.agent)
        if arguments.projects
        else Host(arguments.file, arguments.agent)
    )
    tools = toolset(arguments.tools)
    gc.freeze()  # The SDK's objects stay, and walking them would stall a call.
    try:
        anyio.run(serve, build_server(tools, host))
    finally:
        host.close()


def _serve_http(arguments: argparse.Namespace, options: dict[str, Any]) -> None:
    from .compat import toolset
    from .http.app import HttpOptions, serve

    tools = toolset(arguments.tools)
    gc.freeze()  # The SDK's objects stay, and walking them would stall a call.
    serve(tools, arguments.file, HttpOptions(**options))
