"""The proxy's errors, in the form that OpenAI's clients read."""

from dataclasses import dataclass, field

import orjson
from aiohttp import web


@dataclass
class Refusal(Exception):
    status: int
    code: str
    message: str
    headers: dict[str, str] = field(default_factory=dict)

    def body(self) -> bytes:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return orjson.dumps({"error": {"message": self.message, "type": kind, "param": None, "code": self.code}})

    def response(self) -> web.Response:
        return web.Response(body=self.body(), status=self.status, headers=self.headers, content_type="application/json")


def invalid(message: str) -> Refusal:
    return Refusal(400, "invalid_request", message)
