"""One HTTP exchange with an endpoint. Importing this is slow, so it waits for the first call."""

import asyncio

import httpx2
import openai

from bohm.endpoints.address import Address
from bohm.endpoints.connection import connect, connection_fault
from bohm.endpoints.faults import Fault
from bohm.endpoints.replies import Reply
from bohm.endpoints.responses import read_response
from bohm.endpoints.secrets import Secrets

# Given, since the client would otherwise copy or make its default for each call.
_OPTIONS: openai.RequestOptions = {"params": {}, "security": {"bearer_auth": True}, "idempotency_key": "unsent"}


class Transport:
    def __init__(self, address: Address, secrets: Secrets, timeout: float) -> None:
        self.client = connect(address)
        self._url, self._secrets, self._timeout = f"{address.url}/chat/completions", secrets, timeout

    async def exchange(self, body: bytes, max_tokens: int) -> Reply:
        """A reply, or a Fault. Neither holds a secret."""
        response = await self._post(body)
        raw = self._secrets.scrub_reply(response.content.decode("utf-8-sig", errors="replace"), body)
        outcome = read_response(response.status_code, raw, response.headers, max_tokens)
        if isinstance(outcome, Fault):
            outcome.message = self._secrets.scrub_message(outcome.message)
            raise outcome
        return outcome

    async def _post(self, body: bytes) -> httpx2.Response:
        try:
            # One deadline for the whole call: a server that drips whitespace would never trip a read timeout.
            async with asyncio.timeout(self._timeout):
                # The bytes that are stored are the bytes that are sent, which `chat.completions.create` would rewrite.
                return await self.client.post(self._url, cast_to=httpx2.Response, content=body, options=_OPTIONS)
        except openai.APIStatusError as error:
            return error.response
        except TimeoutError:
            advice = "Raise timeout, or lower concurrency."
            raise Fault("stalled", f"no reply within {self._timeout:g} s → {advice}") from None
        except Exception as error:  # the client lets through some of what a broken connection raises
            raise connection_fault(error, self._secrets) from None
