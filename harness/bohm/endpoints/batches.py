"""An endpoint's Batch API: a file of requests goes in, and within a day files of results come out."""

import time
from collections.abc import Awaitable, Callable, Iterator
from typing import IO, Final, NamedTuple, TypeVar

import openai
import orjson
from openai.types import Batch

from bohm.endpoints.client import Endpoint
from bohm.endpoints.faults import Fault, UnknownOutcome
from bohm.endpoints.replies import parse

MAX_LINES, MAX_BYTES = 50_000, 200_000_000  # of a file
ENDED = ("completed", "failed", "expired", "cancelled")
# How long a request to create a batch may still be at work in the server, after its sender has lost sight of it.
CREATION_SECONDS = 20.0
_PATH: Final = "/v1/chat/completions"

_Value = TypeVar("_Value")


class ResultLine(NamedTuple):
    call_id: str
    status: int  # HTTP's, or 0 for a request that was never run
    body: bytes


def request_line(call_id: str, body: bytes) -> bytes:
    return orjson.dumps({"custom_id": call_id, "method": "POST", "url": _PATH, "body": orjson.Fragment(body)}) + b"\n"


def result_lines(file: IO[bytes]) -> Iterator[ResultLine]:
    for text in file:
        match parse(text.decode("utf-8-sig", errors="replace")):
            case {"custom_id": str(id), "response": {"status_code": int(status), "body": body}} if body:
                yield ResultLine(id, status, body.encode() if isinstance(body, str) else orjson.dumps(body))
            case {"custom_id": str(id), "error": error}:
                yield ResultLine(id, 0, orjson.dumps({"error": error}))


def is_refusal(fault: Fault) -> bool:
    """Whether the server surely did not do what was asked."""
    return fault.kind in ("fatal", "rejected") or fault.status == 429


def batch_trouble(fault: Fault) -> str:
    if fault.status in (404, 405, 501) or fault.kind == "junk":
        return f"{fault.message.partition(' → ')[0]} → The server seems to have no Batch API. Remove batch = true."
    return fault.message


class BatchApi:
    """Each step is retried as a call is, and raises the last Fault."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    @property
    def _client(self) -> openai.AsyncOpenAI:
        return self.endpoint.transport.client

    async def check(self) -> None:
        if not isinstance(getattr(await self._retried(lambda: self._client.batches.list(limit=1)), "data", 0), list):
            raise Fault("junk", "the reply is no list of batches")

    async def upload(self, name: str, lines: IO[bytes]) -> str:
        async def send() -> str:
            lines.seek(0)
            return _with_id(await self._client.files.create(file=(f"bohm-{name}.jsonl", lines), purpose="batch")).id

        return await self._retried(send)

    async def create(self, name: str, file_id: str) -> str:
        """At most once: after a request with no clear outcome, the batch is looked for before it is asked for again."""
        look_until: float | None = None

        async def send() -> str:
            batch = await self._client.batches.create(
                input_file_id=file_id,
                endpoint=_PATH,
                completion_window="24h",
                metadata={"bohm": name},
                extra_headers={"Idempotency-Key": name},
            )
            return _with_id(batch).id

        async def attempt() -> str:
            nonlocal look_until
            if look_until and (found := await self.find(file_id, look_until)):
                return found
            try:
                return await self._once(send)
            except Fault as fault:
                lag = CREATION_SECONDS if fault.is_unanswered or fault.status in (502, 504) else 0
                look_until = None if is_refusal(fault) else time.time() + lag
                raise

        return await self.endpoint.retried(attempt)

    async def find(self, file_id: str, until: float) -> str | None:
        """The batch of this file, if the server has one by that time. Raises UnknownOutcome if it does not say."""

        async def look() -> str | None:
            async for batch in self._client.batches.list(limit=100):
                if batch.input_file_id == file_id:
                    return batch.id
            return None

        try:
            while True:
                is_last = time.time() >= until
                if (found := await self._retried(look)) or is_last:
                    return found
                await self.endpoint.pause(min(until - time.time(), 2))
        except Fault as fault:
            raise UnknownOutcome(f"Its list of batches cannot be read. {fault.message}") from None

    async def retrieve(self, batch_id: str) -> Batch:
        async def ask() -> Batch:
            return _with_id(await self._client.batches.retrieve(batch_id))

        return await self._retried(ask)

    async def download(self, file_id: str, target: IO[bytes]) -> bool:
        """False if the server no longer has the file."""

        async def copy() -> None:
            target.seek(0)
            target.truncate()
            async with self._client.files.with_streaming_response.content(file_id) as response:
                async for piece in response.iter_bytes():
                    target.write(piece)
            target.seek(0)

        try:
            await self._retried(copy)
        except Fault as fault:
            if fault.status != 404:
                raise
            return False
        return True

    async def _retried(self, step: Callable[[], Awaitable[_Value]]) -> _Value:
        return await self.endpoint.retried(lambda: self._once(step))

    async def _once(self, step: Callable[[], Awaitable[_Value]]) -> _Value:
        transport = self.endpoint.transport
        return await transport.by(transport.deadline(), step())


def _with_id(answer: _Value) -> _Value:
    """The client hands on whatever a server sends."""
    if not isinstance(getattr(answer, "id", None), str):
        raise Fault("junk", "the reply is not one of a Batch API")
    return answer
