"""MCP clients of the other systems' tool sets."""

import json
from contextlib import asynccontextmanager

from collab.mcp_server.compat import toolset
from collab.mcp_server.toolkit import REPLY_LIMIT

from support import Agent, connect


class Decoding(Agent):
    """Gives a JSON reply as its value, and checks every reply against the limit."""

    async def call(self, tool, /, **arguments):
        failed, text = await super().call(tool, **arguments)
        assert len(text) < REPLY_LIMIT or text.endswith("}")
        return failed, json.loads(text) if text.startswith("{") else text

    async def read(self, uri):
        (content,) = (await self.client.read_resource(uri)).contents
        return json.loads(content.text) if content.mime_type == "application/json" else content.text


@asynccontextmanager
async def speaking(tools, path=None, name=None, host=None):
    async with connect(path, name, toolset(tools), host) as agent:
        yield Decoding(agent.client)
