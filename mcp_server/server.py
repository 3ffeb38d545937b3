"""A toolset and a host as an MCP server."""

import logging
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

import mcp_types as mcp
from anyio import to_thread
from mcp.server import Server
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

import collab
from collab.errors import CollabError, Invalid, Unavailable
from collab.project import Project
from collab.render.plain import indented

from .arguments import is_blank_name
from .host import Host, IncomingCall
from .toolkit import NEWS_ROOM, REPLY_LIMIT, ROOM, UNREAD_ROOM, Resource, Tool, Toolset, news_lines

Context = ServerRequestContext[Any, Any]

_ADDED_BY_CLIENTS = ("wait_for_previous",)
"""Gemini CLI adds this to every schema, and passes it on."""

_log = logging.getLogger(__name__)


class _Result(NamedTuple):
    text: str
    failed: bool


def build_server(toolset: Toolset, host: Host, **more_handlers: Any) -> Server[Any]:
    handlers = _Handlers(toolset, host)
    prompts: dict[str, Any] = {"on_list_prompts": handlers.list_prompts, "on_get_prompt": handlers.get_prompt}
    return Server(
        toolset.name,
        version=collab.__version__,
        instructions=toolset.instructions,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        **prompts,
        **more_handlers,
    )


def describe_tools(toolset: Toolset, host: Host) -> list[mcp.Tool]:
    shared = {toolset.agent_argument: {"type": "string"}, **host.arguments}
    return [tool.describe(shared) for tool in toolset.tools]


class _Handlers:
    def __init__(self, toolset: Toolset, host: Host) -> None:
        self._toolset, self._host = toolset, host
        self._tools = {tool.name: tool for tool in toolset.tools}

    async def list_tools(self, ctx: Context, params: object) -> mcp.ListToolsResult:
        return mcp.ListToolsResult(tools=describe_tools(self._toolset, self._host))

    async def call_tool(self, ctx: Context, params: mcp.CallToolRequestParams) -> mcp.CallToolResult:
        try:
            text, failed = await self._call(ctx, params.name, dict(params.arguments or {}))
        except CollabError as error:
            text, failed = self._toolset.word_error(error), True
        except Exception as error:
            _log.exception("%s failed", params.name)
            fault = Unavailable(
                "internal", f"{type(error).__name__}: {error}", "this is a fault in Collab; please report it"
            )
            text, failed = self._toolset.word_error(fault), True
        return mcp.CallToolResult(content=[mcp.TextContent(type="text", text=text[:REPLY_LIMIT])], is_error=failed)

    async def _call(self, ctx: Context, name: str, arguments: dict[str, Any]) -> _Result:
        tool = self._tools.get(name)
        if tool is None or not tool.is_async:
            # One trip to a worker thread for all of it: each costs as much as a small read.
            return await to_thread.run_sync(self._call_sync, ctx, name, arguments)
        project, notices, typed = await to_thread.run_sync(self._prepare, ctx, name, arguments)
        try:
            return _Result(self._with_news(project, notices, await tool.function(project, **typed)), failed=False)
        except CollabError as error:
            return self._refusal(project, notices, error)

    def _call_sync(self, ctx: Context, name: str, arguments: dict[str, Any]) -> _Result:
        project, notices, typed = self._prepare(ctx, name, arguments)
        try:
            return _Result(
                self._with_news(project, notices, self._tools[name].function(project, **typed)), failed=False
            )
        except CollabError as error:
            return self._refusal(project, notices, error)

    def _refusal(self, project: Project, notices: list[str], error: CollabError) -> _Result:
        """Word a refusal. Its cause comes first, and any news after it."""
        text = self._toolset.word_error(error)
        news = [*notices, *map(indented, project.news(NEWS_ROOM, reply=text))]
        return _Result("\n".join([text, *news_lines(news)]), failed=True)

    def _prepare(self, ctx: Context, name: str, arguments: dict[str, Any]) -> tuple[Project, list[str], dict[str, Any]]:
        tool, agent_argument = self._tools.get(name), self._toolset.agent_argument
        named = {
            key: arguments[key]
            for key in (agent_argument, *self._host.arguments)
            if not is_blank_name(arguments.get(key))
        }
        agent = named.get(agent_argument)
        request = IncomingCall(
            ctx, str(agent) if agent else None, {key: named.get(key) for key in self._host.arguments}, tool
        )
        try:
            if tool is None:
                raise Invalid(
                    "unknown-tool", f"there is no tool {name[:60]!r}", f"the tools are {', '.join(self._tools)}"
                )
            typed = tool.checked(self._tool_arguments(tool, arguments))
            enter = self._toolset.enter
            project, notices = enter(self._host, request) if enter else self._host.acting(request)
            return project.replying(UNREAD_ROOM), notices, typed
        except CollabError as error:
            with suppress(CollabError):
                caller = self._host.project(request).acting_as(self._host.caller(request))
                id = arguments.get("id") or arguments.get("taskId") or arguments.get("task_id")
                caller.note_refusal(name, str(id or ""), error)
            raise

    def _tool_arguments(self, tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
        shared = {self._toolset.agent_argument, *self._host.arguments, *_ADDED_BY_CLIENTS} - tool.parameters.keys()
        return {key: value for key, value in arguments.items() if key not in shared}

    def _with_news(self, project: Project, notices: list[str], reply: str) -> str:
        news = [*notices, *map(indented, project.news(NEWS_ROOM, reply=reply[:ROOM]))]
        return self._toolset.add_news(reply, news) if news else reply

    async def list_resources(self, ctx: Context, params: object) -> mcp.ListResourcesResult:
        fixed = (each for each in self._toolset.resources if "{" not in each.uri)
        return mcp.ListResourcesResult(resources=[mcp.Resource(uri=each.uri, **_about(each)) for each in fixed])

    async def list_templates(self, ctx: Context, params: object) -> mcp.ListResourceTemplatesResult:
        templates = (each for each in self._toolset.resources if "{" in each.uri)
        found = [mcp.ResourceTemplate(uri_template=each.uri, **_about(each)) for each in templates]
        return mcp.ListResourceTemplatesResult(resource_templates=found)

    async def read_resource(self, ctx: Context, params: mcp.ReadResourceRequestParams) -> mcp.ReadResourceResult:
        uri, _, query = str(params.uri).partition("?")
        request = IncomingCall(ctx, extra=dict(parse_qsl(query)))
        for resource in self._toolset.resources:
            start, brace, _ = resource.uri.partition("{")
            if uri.startswith(start) if brace else uri == start:
                text = await self._read(request, resource.read, *([unquote(uri[len(start) :])] if brace else []))
                return mcp.ReadResourceResult(
                    contents=[mcp.TextResourceContents(uri=str(params.uri), text=text, mime_type=resource.mime_type)]
                )
        raise MCPError(mcp.INVALID_PARAMS, f"there is no resource {uri[:200]}")

    async def list_prompts(self, ctx: Context, params: object) -> mcp.ListPromptsResult:
        arguments = [mcp.PromptArgument(name=name) for name in self._host.arguments] or None
        prompts = self._toolset.prompts
        return mcp.ListPromptsResult(
            prompts=[mcp.Prompt(name=each.name, description=each.description, arguments=arguments) for each in prompts]
        )

    async def get_prompt(self, ctx: Context, params: mcp.GetPromptRequestParams) -> mcp.GetPromptResult:
        prompt = next((each for each in self._toolset.prompts if each.name == params.name), None)
        if prompt is None:
            raise MCPError(mcp.INVALID_PARAMS, f"there is no prompt {params.name[:200]}")
        request = IncomingCall(ctx, extra=params.arguments or {})
        content = mcp.TextContent(type="text", text=await self._read(request, prompt.text))
        return mcp.GetPromptResult(
            description=prompt.description, messages=[mcp.PromptMessage(role="user", content=content)]
        )

    async def _read(self, request: IncomingCall, read: Any, *arguments: str) -> str:
        try:
            project, _ = await to_thread.run_sync(self._host.acting, request)
            # Clients fetch resources without showing them to the model, so nothing in one counts as read.
            text: str = await to_thread.run_sync(partial(read, project.replying(UNREAD_ROOM), *arguments))
        except CollabError as error:
            raise MCPError(mcp.INVALID_PARAMS, self._toolset.word_error(error)) from None
        return text[:REPLY_LIMIT]


def _about(resource: Resource) -> dict[str, Any]:
    return {"name": resource.name, "description": resource.description, "mime_type": resource.mime_type}
