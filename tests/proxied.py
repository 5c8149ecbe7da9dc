"""A proxy's client, and streams for the scripted endpoint to send."""

import json
import socket
import time
from urllib.parse import urlsplit

import httpx2
import openai
from aiohttp import web


def models_at(url, tools="ab", endpoint=None):
    """A study with no drivers or benchmarks. `tools` are names, or names with further settings."""
    tools = tools if isinstance(tools, dict) else {name: {} for name in tools}
    usual = {"endpoint": "main", "price": {"input": 1, "output": 2}}
    return {
        "name": "shop",
        "endpoints": {"main": {"base_url": url, **(endpoint or {})}},
        "tools": {name: usual | {"model": name} | own for name, own in tools.items()},
    }


def said(*texts):
    return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]


class Client(httpx2.Client):
    def __init__(self, url, proxy=None):
        super().__init__(base_url=url, trust_env=False, timeout=30, verify=False)
        self.url, self.proxy = url, proxy
        self.sdk = openai.OpenAI(base_url=url, api_key="the-client's-own", max_retries=0, http_client=self)

    def ask(self, *texts, headers=None, **fields):
        body = {"model": "bohm", "messages": said(*texts or ["Hello"])} | fields
        return self.post("chat/completions", json=body, headers=headers)

    def rate(self, reply, **outcome):
        return self.post("feedback", json={"route_id": reply.headers["x-bohm-route-id"], **outcome})

    def shares(self, requests=60):
        tools = [tool_of(self.ask()) for _ in range(requests)]
        return {tool: tools.count(tool) / requests for tool in self.proxy.tools}

    def without_reading(self, **fields):
        """A socket that has sent a request."""
        body = json.dumps({"model": "bohm", "messages": said("Hello")} | fields).encode()
        head = b"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        connection = socket.create_connection(("127.0.0.1", urlsplit(self.url).port))
        connection.sendall(head + b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        return connection


def tool_of(reply):
    assert reply.status_code == 200, reply.text
    return reply.headers["x-bohm-tool"]


def event(finish_reason=None, **delta):
    return sse({"id": "c", "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


def sse(chunk):
    return f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode()


END = [event("stop"), sse({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}), b"data: [DONE]\n\n"]


async def streamed(request, pieces):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for piece in pieces:
        await (piece() if callable(piece) else response.write(piece))
    return response


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
