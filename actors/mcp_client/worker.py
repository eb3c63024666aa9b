"""A client for one MCP server, in its own process so that a flood or hang harms nothing else.

It reads a Launch, then answers each input line with one line, and exits on any error.
"""

import logging
import os
import queue
import sys
import threading
import time
from contextlib import AsyncExitStack
from typing import NoReturn

import anyio
import httpx2
import msgspec
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from launcher import process
from protocol.completion import ToolSpec
from protocol.mcp import MAX_RESULT_CHARACTERS, MAX_TOOLS, Launch, Listed, ToolCall, ToolResult

_MAX_MEMORY_BYTES = 512 * 1024 * 1024
_WATCH_SECONDS = 1.0
#: This many consecutive busy checks with no request pending mean the server is flooding.
_FLOODED = 3
_LAST_WORDS = 400


class Worker:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._is_idle = False
        #: The end of what the server wrote to its standard error.
        self._said = b""

    def run(self) -> NoReturn:
        for work in (self._read_orders, self._watch):
            threading.Thread(target=work, daemon=True).start()
        try:
            anyio.run(self._serve)
        except Exception as error:  # The SDK's, the transport's and pydantic's, in groups.
            _reply(Listed(trouble=self._explained(error)))
        _end()

    async def _serve(self) -> None:
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(await self._client(stack))
            while True:
                self._is_idle = True
                line = await anyio.to_thread.run_sync(self._orders.get, abandon_on_cancel=True)
                self._is_idle = False
                call = msgspec.json.decode(line, type=ToolCall | None)
                _reply(await (_call(client, call) if call else _list(client)))

    async def _client(self, stack: AsyncExitStack) -> Client:
        """Build a client with no sampling, roots or elicitation, so the server can only answer."""
        endpoint, secrets = self._launch.endpoint, self._launch.secrets
        if endpoint.url:
            http = httpx2.AsyncClient(headers=secrets.headers, timeout=None)
            await stack.enter_async_context(http)
            transport = streamable_http_client(endpoint.url, http_client=http)
        else:
            program, *arguments = endpoint.command
            env = {**os.environ, "PATH": endpoint.path, **secrets.env, **process.own_mark()}
            server = StdioServerParameters(
                command=program, args=arguments, env=env, cwd=endpoint.folder
            )
            errors, errlog = os.pipe()
            threading.Thread(target=self._keep_last_words, args=(errors,), daemon=True).start()
            transport = stdio_client(server, stack.enter_context(os.fdopen(errlog, "w")))
        return Client(transport, cache=None, validate_tool_results=False)

    def _keep_last_words(self, errors: int) -> None:
        while chunk := os.read(errors, 65536):
            self._said = (self._said + chunk)[-_LAST_WORDS:]

    def _explained(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        last = self._said.decode(errors="replace").strip().rpartition("\n")[2]
        cause = str(error)[:_LAST_WORDS].rstrip(".") or type(error).__name__
        return f"{cause}." + f" Its last words: {last}" * bool(last)

    def _read_orders(self) -> None:
        """Queue input lines, and exit on EOF, which comes however the model-agent ends."""
        for line in sys.stdin.buffer:
            self._orders.put(line)
        _end()

    def _watch(self) -> None:
        busy = 0
        while busy < _FLOODED and process.memory_bytes(os.getpid()) < _MAX_MEMORY_BYTES:
            before = time.process_time()
            time.sleep(_WATCH_SECONDS)
            is_busy = self._is_idle and time.process_time() - before > _WATCH_SECONDS / 10
            busy = busy + 1 if is_busy else 0
        _end()


async def _list(client: Client) -> Listed:
    tools, cursor = list[ToolSpec](), None
    while len(tools) <= MAX_TOOLS:
        page = await client.list_tools(cursor=cursor)
        tools += (ToolSpec(it.name, it.description or "", it.input_schema) for it in page.tools)
        if not (cursor := page.next_cursor):
            break
    return Listed(tuple(tools))


async def _call(client: Client, call: ToolCall) -> ToolResult:
    try:
        # The client's own method would send the call again for a server that wants more input.
        result = await client.session.call_tool(call.tool, call.arguments)
    except (ConnectionClosedError, RequestTimeoutError):
        raise
    except MCPError as error:
        # Any other code may be the transport's, after the server has acted.
        if error.code not in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
            raise
        return ToolResult("failed", error.message[:MAX_RESULT_CHARACTERS])
    text = "\n".join(map(_as_text, result.content))
    if not text and result.structured_content is not None:
        text = msgspec.json.encode(result.structured_content).decode()
    cut = "\n(The rest is left out: it is too long.)" * (len(text) > MAX_RESULT_CHARACTERS)
    return ToolResult("failed" if result.is_error else "done", text[:MAX_RESULT_CHARACTERS] + cut)


def _as_text(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent():
            return part.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.ResourceLink():
            return f"{part.name}: {part.uri}"
    return f"({part.type}, which Hiro does not show)"


def _reply(message: Listed | ToolResult) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
    sys.stdout.buffer.flush()


def _end() -> NoReturn:
    process.sweep(*process.own_mark().values())
    os._exit(0)


if __name__ == "__main__":
    logging.disable()
    Worker(msgspec.json.decode(sys.stdin.buffer.readline(), type=Launch)).run()
