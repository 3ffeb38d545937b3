"""Who a bearer token says the caller is, and keeping tokens out of the ledger and the log."""

import json
import logging
import time
from typing import Any

import mcp_types as mcp
from anyio import to_thread
from mcp.server.auth.provider import AccessToken
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.shared.exceptions import MCPError

from collab.errors import Refused
from collab.project import Project
from collab.render.outcomes import error_text
from collab.serving.remote import READ, WRITE, refuse_quoted_tokens, without_tokens

from .issuer import Issuer


class Verifier:
    """Accepts Collab's own tokens, and those of the issuer if there is one. `subject` is the agent's name."""

    def __init__(self, project: Project, issuer: Issuer | None) -> None:
        self._project, self._issuer = project, issuer

    async def verify_token(self, token: str) -> AccessToken | None:
        if own := self._project.verify_token(token):
            scopes = [READ] if own.read_only else [READ, WRITE]
            return AccessToken(token=token, client_id=own.id, scopes=scopes, subject=own.agent)
        return await to_thread.run_sync(self._issuer.verify, token) if self._issuer else None


def access_of(ctx: ServerRequestContext[Any, Any]) -> AccessToken:
    assert ctx.request
    access: AccessToken = ctx.request.user.access_token
    return access


def check_still_good(project: Project, access: AccessToken) -> None:
    """Raise Refused if the token has expired or been revoked during a long wait or stream."""
    if not (access.expires_at > time.time() if access.expires_at else project.verify_token(access.token)):
        raise Refused("token-ended", "your token has been revoked or has expired", "connect again with a new one")


async def keep_tokens_out(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
    """Refuse a request that quotes a token, before it is stored. The library cannot detect an issuer's tokens."""
    text = json.dumps({key: value for key, value in (ctx.params or {}).items() if key != "_meta"})
    try:
        refuse_quoted_tokens(text, access_of(ctx).token)
    except Refused as error:
        refusal = error_text(error)
    else:
        return await call_next(ctx)
    if ctx.method != "tools/call":
        raise MCPError(mcp.INVALID_PARAMS, refusal)
    return mcp.CallToolResult(content=[mcp.TextContent(type="text", text=refusal)], is_error=True)


class WithoutTokens(logging.Formatter):
    """A log formatter that removes tokens, because the libraries below us quote bad requests."""

    def format(self, record: logging.LogRecord) -> str:
        return without_tokens(super().format(record))
