"""One HTTP exchange with an endpoint. Importing this is slow, so it waits for the first call."""

import asyncio
from collections.abc import Awaitable, Mapping
from typing import TypeVar

import httpx2
import openai

from bohm.endpoints.address import Address
from bohm.endpoints.connection import connection_fault, http_client
from bohm.endpoints.faults import Fault
from bohm.endpoints.replies import Reply
from bohm.endpoints.responses import read_response
from bohm.endpoints.secrets import Secrets

# Given, since the client would otherwise copy or make its default for each call.
_OPTIONS: openai.RequestOptions = {
    "params": {},
    "headers": {},
    "security": {"bearer_auth": True},
    "idempotency_key": "unsent",
    "max_retries": 0,
    "timeout": None,
}
_HEADERS = {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "bohm"}
_FORWARDED = httpx2.Headers(_HEADERS | {"Accept-Encoding": "gzip"})

_Value = TypeVar("_Value")


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        # The stock headers include OPENAI_* settings from the environment, which are not every server's business.
        return {**_HEADERS}


class Transport:
    """`client` is a whole one, which never retries or times out by itself."""

    def __init__(self, address: Address, secrets: Secrets, timeout: float) -> None:
        self._http = http_client(address)
        self.client = _Client(
            base_url=address.url,
            default_query=address.query,
            api_key="unsent",
            http_client=self._http,
            max_retries=0,
            timeout=None,
        )
        self._url, self._secrets, self._timeout = f"{address.url}/chat/completions", secrets, timeout
        self._whole_url = httpx2.URL(self._url, params=address.query or None)

    async def exchange(self, body: bytes, max_tokens: int) -> Reply:
        """A reply, or a Fault. Neither holds a secret."""
        # One deadline for the whole call: a server that drips whitespace would never trip a read timeout.
        response = await self.by(self.deadline(), self._post(body))
        outcome = self.read(response.status_code, response.content, response.headers, body, max_tokens)
        if isinstance(outcome, Fault):
            raise outcome
        return outcome

    def read(
        self, status: int, content: bytes, headers: Mapping[str, str], request: bytes = b"", max_tokens: int = 0
    ) -> Reply | Fault:
        raw = self._secrets.scrub_reply(content.decode("utf-8-sig", errors="replace"), request)
        outcome = read_response(status, raw, headers, max_tokens)
        if isinstance(outcome, Fault):
            outcome.message = self._secrets.scrub_message(outcome.message)
        return outcome

    async def forward(self, body: bytes) -> httpx2.Response:
        """For a proxy: the response's body is still to come, and closing it cancels the call."""
        # Straight to the client's own HTTP client, since the layer above it would take a third of a proxy's time.
        request = httpx2.Request("POST", self._whole_url, headers=_FORWARDED, content=body)
        return await self._http.send(request, stream=True)

    async def _post(self, body: bytes) -> httpx2.Response:
        try:
            # The bytes that are stored are the bytes that are sent, which `chat.completions.create` would rewrite.
            return await self.client.post(self._url, cast_to=httpx2.Response, content=body, options=_OPTIONS)
        except openai.APIStatusError as error:
            return error.response

    def deadline(self) -> float:
        return asyncio.get_running_loop().time() + self._timeout

    async def by(self, deadline: float, waiting: Awaitable[_Value]) -> _Value:
        """Wait for the server. Whatever goes wrong is a Fault."""
        try:
            async with asyncio.timeout_at(deadline):
                return await waiting
        except TimeoutError:
            advice = "Raise timeout, or lower concurrency."
            raise Fault("stalled", f"no reply within {self._timeout:g} s → {advice}", is_unanswered=True) from None
        except Fault:
            raise
        except openai.APIStatusError as error:
            outcome = self.read(error.status_code, error.response.content, error.response.headers)
            raise outcome if isinstance(outcome, Fault) else Fault("rejected", outcome.raw[:600]) from None
        except Exception as error:  # the client lets through some of what a broken connection raises
            raise connection_fault(error, self._secrets) from None
