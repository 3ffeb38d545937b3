"""Notifying clients when a resource changes, by both the older and the newer way that MCP has for it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Any

import anyio
import mcp_types as mcp
from anyio.abc import TaskGroup
from mcp.server import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated
from mcp.shared.exceptions import MCPError

from collab.errors import Refused

from ..server import Context
from .access import access_of, check_still_good
from .host import TokenHost

MAX_SUBSCRIPTIONS = 100
"""For one stream or session. Each is read again after a change."""


class Subscriptions:
    """Give `handlers()` to the server as it is built."""

    _server: Server[Any]
    _tasks: TaskGroup

    def __init__(self, host: TokenHost) -> None:
        self._host = host

    def handlers(self) -> dict[str, Any]:
        return {
            "lifespan": self._running,
            "on_subscriptions_listen": self._listen,
            "on_subscribe_resource": self._subscribe,
            "on_unsubscribe_resource": self._unsubscribe,
        }

    @asynccontextmanager
    async def _running(self, server: Server[Any]) -> AsyncIterator[dict[str, Any]]:
        self._server = server
        async with anyio.create_task_group() as self._tasks:
            self._tasks.start_soon(self._host.changes.run)
            yield {}
            self._tasks.cancel_scope.cancel()

    async def _listen(
        self, ctx: Context, params: mcp.SubscriptionsListenRequestParams
    ) -> mcp.SubscriptionsListenResult:
        uris = set(params.notifications.resource_subscriptions or ())
        _check_count(len(uris))
        # A bus for each stream, because a resource reads differently for each agent.
        stream = ListenHandler(bus := InMemorySubscriptionBus())
        follow = await self._follower(ctx, uris, lambda uri: bus.publish(ResourceUpdated(uri)))

        async def follow_then_close() -> None:
            await follow()
            stream.close()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(follow_then_close)
            result = await stream(ctx, params)
            tasks.cancel_scope.cancel()
        return result

    async def _subscribe(self, ctx: Context, params: mcp.SubscribeRequestParams) -> mcp.EmptyResult:
        await self._unsubscribe(ctx, params)
        scopes = _scopes_of(ctx)
        _check_count(len(scopes) + 1)
        scopes[params.uri] = scope = anyio.CancelScope()
        follow = await self._follower(ctx, [params.uri], ctx.session.send_resource_updated)

        async def follow_until_cancelled() -> None:
            with scope:
                await follow()

        self._tasks.start_soon(follow_until_cancelled)
        return mcp.EmptyResult()

    async def _unsubscribe(
        self, ctx: Context, params: mcp.SubscribeRequestParams | mcp.UnsubscribeRequestParams
    ) -> mcp.EmptyResult:
        if scope := _scopes_of(ctx).pop(params.uri, None):
            scope.cancel()
        return mcp.EmptyResult()

    async def _follower(
        self, ctx: Context, uris: Iterable[str], tell: Callable[[str], Awaitable[None]]
    ) -> Callable[[], Awaitable[None]]:
        """Read the resources now, and return what tells of their changes until the token ends."""
        changes = self._host.changes
        first = changes.version
        known = {uri: await self._read(ctx, uri) for uri in uris}

        async def follow() -> None:
            seen = first
            while True:
                await changes.turn_after(seen)
                seen = changes.version
                present = {uri: await self._read(ctx, uri) for uri in known}
                try:
                    check_still_good(self._host.project(), access_of(ctx))
                except Refused:
                    return
                for uri in [uri for uri in known if known[uri] != present[uri]]:
                    await tell(uri)
                known.update(present)

        return follow

    async def _read(self, ctx: Context, uri: str) -> object:
        """The resource's contents, or why there are none: a record may yet be added, or be deleted."""
        reader = self._server.get_request_handler("resources/read")
        assert reader
        try:
            return await reader.handler(ctx, mcp.ReadResourceRequestParams(uri=uri))
        except MCPError as error:
            return str(error)


def _scopes_of(ctx: Context) -> dict[str, anyio.CancelScope]:
    """The subscriptions that a session made with `resources/subscribe`. They end with the session."""
    connection = ctx.session._connection  # The SDK has no public way yet to hear that a session has ended.
    if __name__ not in connection.state:
        connection.state[__name__] = {}
        connection.exit_stack.callback(lambda: [scope.cancel() for scope in connection.state[__name__].values()])
    scopes: dict[str, anyio.CancelScope] = connection.state[__name__]
    return scopes


def _check_count(count: int) -> None:
    if count > MAX_SUBSCRIPTIONS:
        raise MCPError(
            mcp.INVALID_PARAMS, f"at most {MAX_SUBSCRIPTIONS} subscriptions; collab://log tells of all records"
        )
