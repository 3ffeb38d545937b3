"""Where the server listens, and the names under which it may be asked."""

import ipaddress
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from mcp.server.transport_security import TransportSecuritySettings

from collab.errors import Invalid, Unavailable

PATH = "/mcp"
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_url(url: str, what: str) -> str:
    """Raise Invalid unless what is sent to `url` is safe on its way: it has TLS, or stays on this machine."""
    try:
        parts = urlsplit(url)
        safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))
        if safe and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise Invalid("bad-url", f"{what} {url[:200]!r} is not an https URL", "plain http is for loopback only")


def listen(host: str, port: int, *, encrypted: bool) -> socket.socket:
    """Bind. Any address but loopback must be `encrypted`, by us or by a proxy."""
    if not is_loopback(host) and not encrypted:
        hint = "give --tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS"
        raise Invalid("needs-tls", f"on {host or 'every address'}, tokens would cross the network in the clear", hint)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise Unavailable(
            "cannot-listen", f"cannot listen on {host}:{port}: {cause}", "see --host and --port"
        ) from None
    # Connections inherit this. Without it a reply's body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _as_in_url(host: str) -> str:
    """Put an IPv6 address in brackets."""
    return f"[{host}]" if ":" in host else host


def own_url(host: str, port: int, *, tls: bool) -> str:
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else _as_in_url(host)
    return f"{'https' if tls else 'http'}://{name}:{port}{PATH}"


def permitted(urls: Sequence[str]) -> TransportSecuritySettings:
    """The Host and Origin headers that requests may carry: those of loopback, and of these URLs."""
    parts = [urlsplit(url) for url in urls]
    names = [*_LOOPBACK, *(_as_in_url(each.hostname or "") for each in parts)]
    local = [f"{scheme}://{name}:*" for scheme in ("http", "https") for name in _LOOPBACK]
    return TransportSecuritySettings(
        allowed_hosts=[*names, *(f"{name}:*" for name in names)],
        allowed_origins=[*local, *(f"{each.scheme}://{each.netloc}" for each in parts)],
    )
