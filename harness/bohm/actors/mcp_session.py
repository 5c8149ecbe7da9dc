"""A connection to an MCP server, through the official SDK. It is opened on first use, and again after a break."""

import asyncio
import logging
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple, TextIO

import httpx2
import mcp
import orjson
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from bohm.actors.backends import Body
from bohm.endpoints.connection import is_loopback, keep_out_of_logs
from bohm.endpoints.faults import UnknownOutcome
from bohm.endpoints.replies import ReplyStatus

START_SECONDS = 60
PROBE_SECONDS = 10
MAX_TOOLS = 1000
FAILED_STARTS = 3  # in a row, before the server is given up on for this run

# The SDK gives a server a process group of its own. This leads it, and ends all of it when the server or bohm ends.
_KEEPER = """
import os, signal, subprocess, sys
parent = os.getppid()
try:
    server = subprocess.Popen(sys.argv[1:])
except OSError as error:
    sys.exit(str(error))
os.close(0), os.close(1)
while os.getppid() == parent and server.poll() is None:
    try:
        server.wait(0.2)
    except subprocess.TimeoutExpired:
        pass
os.killpg(os.getpid(), signal.SIGKILL)
"""

# What the SDK has to say reaches the user through the errors below. Its own records may hold an address with a key.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Launch(NamedTuple):
    command: list[str]
    env: dict[str, str]  # the SDK adds only the few variables that any program needs, such as PATH
    folder: Path

    async def transport(self, stack: AsyncExitStack, complaints: TextIO) -> Any:
        keeper = [] if sys.platform == "win32" else [sys.executable, "-ISc", _KEEPER]  # there, a job object does that
        program, *arguments = *keeper, *self.command
        server = mcp.StdioServerParameters(command=program, args=arguments, env=self.env, cwd=self.folder)
        return mcp.stdio_client(server, complaints)


class Remote(NamedTuple):
    url: str
    headers: dict[str, str]

    async def transport(self, stack: AsyncExitStack, complaints: TextIO) -> Any:
        async def outage_is_no_result(response: httpx2.Response) -> None:
            if response.status_code in (401, 403, 408, 429) or response.status_code >= 500:
                raise httpx2.TransportError(f"HTTP {response.status_code}")

        keep_out_of_logs(url := httpx2.URL(self.url))
        hooks, proxied = {"response": [outage_is_no_result]}, not is_loopback(url.host)
        http = httpx2.AsyncClient(headers=self.headers, timeout=None, trust_env=proxied, event_hooks=hooks)
        await stack.enter_async_context(http)
        return streamable_http_client(self.url, http_client=http, keep_open_on_network_error=True)


class McpSession:
    def __init__(self, name: str, target: Launch | Remote, timeout: float) -> None:
        self._name, self._target, self._timeout = name, target, timeout
        self._link: _Link | None = None
        self._failed_starts = 0
        self._linking = asyncio.Lock()

    async def list_tools(self) -> list[mcp.Tool]:
        link, tools, cursor = await self._linked(), [], None
        try:
            async with asyncio.timeout(START_SECONDS):
                while (page := await link.client.list_tools(cursor=cursor)).tools:
                    tools += page.tools
                    if not (cursor := page.next_cursor) or len(tools) > MAX_TOOLS:
                        break
        except Exception as error:
            raise await self._broken(link, error) from None
        if len(tools) > MAX_TOOLS:
            raise UnknownOutcome(f"the MCP server {self._name} has over {MAX_TOOLS:,} tools.")
        return tools

    async def invoke(self, body: Body) -> tuple[str, ReplyStatus]:
        link = await self._linked()
        try:
            result = await link.client.call_tool(body["function"], body["keywords"], self._timeout)
        except Exception as error:
            # It is the tool's own error if the server is there to own it.
            if await link.is_sound(error):
                return str(error), "error"
            raise await self._broken(link, error) from None
        parts = [getattr(getattr(block, "resource", block), "text", f"[{block.type}]") for block in result.content]
        if not parts and result.structured_content is not None:
            parts = [orjson.dumps(result.structured_content).decode()]
        return "\n".join(parts), "error" if result.is_error else "ok"

    async def close(self) -> None:
        if link := self._link:
            self._link = None
            await link.close()

    async def _linked(self) -> "_Link":
        async with self._linking:
            if self._link is None:
                if self._failed_starts >= FAILED_STARTS:
                    raise UnknownOutcome(f"the MCP server {self._name} keeps failing to start.")
                self._link = link = _Link(self._target)
                try:
                    await asyncio.wait_for(asyncio.shield(link.ready), START_SECONDS)
                except Exception as error:
                    self._failed_starts += 1
                    raise await self._broken(link, error) from None
                self._failed_starts = 0
            return self._link

    async def _broken(self, link: "_Link", error: BaseException) -> UnknownOutcome:
        if link is self._link:
            await self.close()
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = link.last_words or str(error) or type(error).__name__
        return UnknownOutcome(f"the MCP server {self._name} is not answering ({cause}) → Check its `mcp` setting.")


class _Link:
    """The SDK's client must be entered and left by one task, so it gets its own."""

    def __init__(self, target: Launch | Remote) -> None:
        self.ready: asyncio.Future[mcp.Client] = asyncio.Future()
        self.last_words = ""
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._hold(target))

    @property
    def client(self) -> mcp.Client:
        return self.ready.result()

    async def is_sound(self, error: Exception) -> bool:
        with suppress(Exception):
            if not isinstance(error, ConnectionClosedError):
                return bool(await asyncio.wait_for(self.client.session.list_tools(), PROBE_SECONDS))
        return False

    async def close(self) -> None:
        self._closing.set()
        if not self.ready.done():
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _hold(self, target: Launch | Remote) -> None:
        with TemporaryFile("w+", errors="replace") as complaints:
            try:
                async with AsyncExitStack() as stack:
                    transport = await target.transport(stack, complaints)
                    self.ready.set_result(await stack.enter_async_context(mcp.Client(transport)))
                    await self._closing.wait()
            except Exception as error:
                if not self.ready.done():
                    self.ready.set_exception(error)
            finally:
                complaints.seek(max(complaints.seek(0, 2) - 300, 0))
                self.last_words = complaints.read().strip().rpartition("\n")[2]
