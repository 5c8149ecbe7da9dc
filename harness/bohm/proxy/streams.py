"""A model's stream: passed on event by event, and read on the way."""

from collections.abc import Callable
from typing import Any

import orjson

from bohm.endpoints.faults import Fault
from bohm.endpoints.replies import Reply, parse
from bohm.endpoints.responses import read_response
from bohm.proxy.conversations import REPLY_END

MAX_REPLY_BYTES = 64 << 20  # of a whole reply, or of one event
TOO_LARGE = f"more than {MAX_REPLY_BYTES >> 20} MB in one piece"


class EventReader:
    """Takes a stream's bytes, however they are cut, and gives the whole events that the client is to get."""

    def __init__(self, scrub: Callable[[str], str], wants_usage: bool) -> None:
        self._scrub, self._wants_usage = scrub, wants_usage
        self._rest = bytearray()
        self._text = ""  # its end
        self._call_id: object = None
        self._finish: object = None
        self._usage: dict[str, object] = {}
        self._is_done = False
        self.has_begun = False
        self.error: str | None = None  # the event that ended it

    @property
    def is_finished(self) -> bool:
        return self.error is None and bool(self._finish or self._is_done)

    @property
    def message(self) -> dict[str, Any]:
        """As much of the reply as tells it from others."""
        return {"content": self._text, "tool_calls": [{"id": self._call_id}] if self._call_id else None}

    def feed(self, data: bytes) -> bytes:
        """No data is the stream's end, where the last event may lack its blank line."""
        seen = max(len(self._rest) - 3, 0)
        self._rest += data
        end = max(self._rest.rfind(b"\n\n", seen), self._rest.rfind(b"\n\r\n", seen)) if data else len(self._rest)
        if end < 0:
            if len(self._rest) > MAX_REPLY_BYTES:
                raise Fault("junk", TOO_LARGE)
            return b""
        # Only whole events are scrubbed, so a key cannot slip through in halves.
        text = self._scrub(self._rest[: end + 1].decode("utf-8-sig", errors="replace")).replace("\r\n", "\n")
        del self._rest[: end + 1]
        events = (event.strip("\r\n") for event in text.split("\n\n"))
        return "".join(f"{event}\n\n" for event in events if event and self._passes(event)).encode()

    def outcome(self) -> Reply | Fault:
        """What the stream has come to, by the rules for a whole reply."""
        if self.error is not None:
            return read_response(200, self.error, {})
        if not self.is_finished:
            return Fault("down", "the stream ended before the reply did")
        choice = {"finish_reason": self._finish, "message": {"content": "…"}}
        return read_response(200, orjson.dumps({"choices": [choice], **self._usage}).decode(), {})

    def _passes(self, event: str) -> bool:
        if self.error is not None:
            return False
        data = "\n".join(line[5:] for line in event.split("\n") if line.startswith("data:")).strip()
        if not data:  # a keep-alive must not be the first byte, after which no other model can step in
            return self.has_begun
        if data == "[DONE]":
            self._is_done = self.has_begun
            return self.has_begun
        chunk = parse(data)
        if not isinstance(chunk, dict) or chunk.get("error") or chunk.get("object") == "error":
            self.error = data
            return False
        self.has_begun = True
        if chunk.get("usage"):
            self._usage = {name: chunk.get(name) for name in ("usage", "service_tier")}
        match chunk.get("choices"):
            case [dict(choice), *_]:
                return self._note(choice, data)
            case _:
                return self._wants_usage or not chunk.get("usage")

    def _note(self, choice: dict[str, Any], data: str) -> bool:
        if choice.get("index"):
            return True
        if isinstance(delta := choice.get("delta"), dict):
            if isinstance(content := delta.get("content"), str):
                self._text = (self._text + content)[-2 * REPLY_END :]
            match delta.get("tool_calls"):
                case [{"id": id}, *_]:
                    self._call_id = self._call_id or id
        self._finish = choice.get("finish_reason") or self._finish
        if choice.get("error"):
            self.error = data
        return self.error is None


def as_events(reply: Reply) -> bytes:
    """For a server that answers whole where a stream was asked for."""
    body, message = parse(reply.raw), reply.message
    calls = [call | {"index": index} for index, call in enumerate(message.get("tool_calls") or ())]
    delta = message | {"tool_calls": calls or None}
    choice = {"index": 0, "delta": delta, "finish_reason": body["choices"][0].get("finish_reason") or "stop"}
    return b"data: %b\n\ndata: [DONE]\n\n" % orjson.dumps(
        body | {"object": "chat.completion.chunk", "choices": [choice]}
    )
