"""An MCP server for the tests, over stdio or, given a port, over HTTP."""

import os
import subprocess
import sys
import time
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server, notes, reads = MCPServer("notes"), [], ToolAnnotations(read_only_hint=True)


@server.tool(name="notes.count", annotations=reads)
def count() -> int:
    """How many notes there are."""
    return len(notes)


@server.tool()
def write(text: str) -> str:
    notes.append(text)
    return "Written."


@server.tool(annotations=reads)
def variables() -> str:
    return " ".join(f"{name}={value}" for name, value in os.environ.items() if "KEY" in name)


@server.tool(annotations=reads)
def linger() -> str:
    return f"{os.getpid()} {subprocess.Popen(['sleep', '600'], stdout=subprocess.DEVNULL).pid}"


@server.tool(annotations=reads)
def stall() -> str:
    time.sleep(600)
    return ""


@server.tool(annotations=reads)
def crash() -> str:
    if not Path("mended").exists():
        os._exit(1)
    return "Fine."


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
