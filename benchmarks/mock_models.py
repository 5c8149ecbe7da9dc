"""Simulated models, cheap enough to stand behind a proxy that is being timed. Prints its base URL.

    python benchmarks/mock_models.py

Asked for a sum, a model with "large" in its name is right 9 times in 10, and any other 4. A stream has 100 chunks.
"""

import asyncio
import json
import random
import re
import socket

from aiohttp import web

CHUNKS = 100
USAGE = {"prompt_tokens": 150, "completion_tokens": CHUNKS, "total_tokens": 150 + CHUNKS}
HEAD = {"id": "chatcmpl-mock", "created": 1700000000, "model": "mock", "object": "chat.completion"}


def event(**fields):
    return f"data: {json.dumps(HEAD | {'object': 'chat.completion.chunk'} | fields)}\n\n".encode()


WORDS = [event(choices=[{"index": 0, "delta": {"content": f" w{n}"}, "finish_reason": None}]) for n in range(CHUNKS)]
STOP = event(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}])


async def answer(request):
    if request.method != "POST":
        return web.Response(status=404)
    body = json.loads(await request.content.read())
    if not body.get("stream"):
        total = sum(map(int, re.findall(r"\b\d+\b", body["messages"][-1]["content"])[:2]))
        is_right = random.random() < (0.9 if "large" in body["model"] else 0.4)
        message = {"role": "assistant", "content": str(total if is_right else total + 1)}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        return web.json_response(HEAD | {"model": body["model"], "choices": choices, "usage": USAGE})
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for word in WORDS:
        await response.write(word)
        await asyncio.sleep(float(body.get("user", 0)))  # a field that every proxy passes on
    usage = event(choices=[], usage=USAGE) if body.get("stream_options") else b""
    await response.write_eof(STOP + usage + b"data: [DONE]\n\n")
    return response


async def main():
    runner = web.ServerRunner(web.Server(answer, access_log=None, handler_cancellation=True))
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, backlog=1024).start()
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
