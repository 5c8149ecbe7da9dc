"""Simulated models, cheap enough to stand behind whatever is being timed. As a script, it prints its base URL.

A model's skill is the number that ends its name, or 50. That is about the percentage of sums that it gets right, and
of menus from which it picks the last name. Given tools, it makes three calls and then answers, rightly if one of them
was `add`. A stream has 100 chunks. Any GET gives the number of requests so far.
"""

import asyncio
import json
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from zlib import crc32

CHUNKS, TOOL_CALLS = 100, 3
USAGE = {"prompt_tokens": 150, "completion_tokens": 10, "total_tokens": 160}
HEAD = {"id": "chatcmpl-mock", "created": 1700000000, "model": "mock", "object": "chat.completion"}


@contextmanager
def mock():
    """Serve from a process of its own, and give the base URL."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def luck(*things):
    """From 0 to 99, and the same for the same things."""
    return crc32(repr(things).encode()) * 2654435761 % 2**32 * 100 >> 32


def message(body):
    model, messages = body["model"], body["messages"]
    skill = int(re.search(r"\d*$", model)[0] or 50)
    found = re.search(r"(\d+) \+ (\d+)", " ".join(str(message.get("content")) for message in messages))
    a, b = map(int, found.groups()) if found else (0, 0)
    if schema := body.get("response_format", {}).get("json_schema"):
        [(field, choices)] = schema["schema"]["properties"].items()
        menu = sorted(choices["enum"])
        pick = menu[-1] if luck(model, a, b, menu) < skill else menu[luck(menu, a) % len(menu)]
        return {"content": json.dumps({field: pick})}
    tools = [tool["function"]["name"] for tool in body.get("tools", ())]
    if tools and (done := sum(message["role"] == "tool" for message in messages)) < TOOL_CALLS:
        function = {"name": tools[(a + done) % len(tools)], "arguments": json.dumps({"a": a, "b": b})}
        return {"content": None, "tool_calls": [{"id": f"call{done}", "type": "function", "function": function}]}
    called = {call["function"]["name"] for message in messages for call in message.get("tool_calls") or ()}
    is_right = "add" in called or 0.7 * luck(a, b) + 0.3 * luck(model, a, b) < skill  # hard sums are hard for all
    return {"content": f"Answer: {a + b if is_right else a + b + 1}"}


def event(**fields):
    return f"data: {json.dumps(HEAD | {'object': 'chat.completion.chunk'} | fields)}\n\n".encode()


async def serve():
    from aiohttp import web  # here, to keep small the processes that only start the mock

    words = [
        event(choices=[{"index": 0, "delta": {"content": f" w{n}"}, "finish_reason": None}]) for n in range(CHUNKS)
    ]
    stop, requests = event(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}]), 0

    async def answer(request):
        nonlocal requests
        if request.method != "POST":
            return web.json_response({"requests": requests})
        body, requests = json.loads(await request.content.read()), requests + 1
        if not body.get("stream"):
            said = {"role": "assistant"} | message(body)
            choice = {"index": 0, "message": said, "finish_reason": "tool_calls" if "tool_calls" in said else "stop"}
            return web.json_response(HEAD | {"model": body["model"], "choices": [choice], "usage": USAGE})
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for word in words:
            await response.write(word)
            await asyncio.sleep(float(body.get("user", 0)))  # a field that every proxy passes on
        usage = event(choices=[], usage=USAGE) if body.get("stream_options") else b""
        await response.write_eof(stop + usage + b"data: [DONE]\n\n")
        return response

    runner = web.ServerRunner(web.Server(answer, access_log=None, handler_cancellation=True))
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, backlog=1024).start()
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve())
