"""Who is let in, and how much of the proxy they may take up."""

import asyncio
import ipaddress
import socket
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from hmac import compare_digest
from typing import Any

from aiohttp import web

from bohm.endpoints.replies import parse
from bohm.errors import BohmError
from bohm.proxy.refusal import Refusal, invalid

KEY_VARIABLE = "BOHM_API_KEY"
CLIENT_SECONDS = 60  # to send a request, or to take what waits for it
BODIES_AT_ONCE = 16  # of the largest size


def listen(host: str, port: int, has_key: bool) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 if it has both
        if not (has_key or _is_loopback(str(address[0]))):
            raise BohmError(
                f"On {host}, anyone who can reach this machine could spend through the proxy. "
                f"Set a key that clients must send (export {KEY_VARIABLE}=…), or leave out --host."
            )
        return socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        raise BohmError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Door:
    def __init__(self, key: str | None, max_requests: int, max_body_bytes: int) -> None:
        self._key = key.encode() if key else None
        self._max_requests, self._max_bytes = max_requests, max_body_bytes
        self._requests = self._bytes = 0

    def check(self, request: web.BaseRequest) -> None:
        headers = request.headers
        if "Origin" in headers or headers.get("Sec-Fetch-Site", "none") != "none":
            raise Refusal(403, "from_a_browser", "Web pages may not use the proxy. Call it from your server.")
        if self._key:
            scheme, _, given = headers.get("Authorization", "").partition(" ")
            if not (scheme.lower() == "bearer" and compare_digest(given.strip().encode(errors="replace"), self._key)):
                message = f"Send the proxy's own key, the value of {KEY_VARIABLE}, as the API key."
                raise Refusal(401, "invalid_api_key", message, {"WWW-Authenticate": "Bearer"})
        # A page whose own name has been pointed at this machine is not cross-site, but its Host gives it away.
        elif not _is_loopback(_without_port(headers.get("Host", ""))):
            raise Refusal(403, "unknown_host", f"Call 127.0.0.1 or localhost. Any other name needs {KEY_VARIABLE}.")

    @asynccontextmanager
    async def admitted(self, request: web.BaseRequest) -> AsyncIterator[dict[str, Any]]:
        """The request's JSON. It takes up room until the block ends."""
        # A form cannot send this type, and a script has to ask first.
        if request.content_type != "application/json":
            raise Refusal(415, "not_json", "Send JSON, with the header Content-Type: application/json.")
        self._check_size(request.content_length or 0)
        if self._requests >= self._max_requests:
            raise self._full()
        self._requests += 1
        size = 0
        try:
            data = bytearray()
            async with _in_time():
                while piece := await request.content.readany():
                    size, self._bytes = size + len(piece), self._bytes + len(piece)
                    self._check_size(size)
                    if self._bytes > BODIES_AT_ONCE * self._max_bytes:
                        raise self._full()
                    data += piece
            body = _object_in(data)
            del data
            yield body
        finally:
            self._requests, self._bytes = self._requests - 1, self._bytes - size

    def _full(self) -> Refusal:
        message = f"The proxy is full, with {self._requests:,} requests in flight. Try again in a moment."
        return Refusal(429, "rate_limit_exceeded", message, {"Retry-After": "1"})

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            message = f"A request may be {self._max_bytes:,} bytes at most. Send less, or raise --max-body-mb."
            raise Refusal(413, "request_too_large", message)


@asynccontextmanager
async def _in_time() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(CLIENT_SECONDS):
            yield
    except (TimeoutError, web.RequestPayloadError):
        raise Refusal(408, "request_timeout", f"No whole request arrived within {CLIENT_SECONDS} s.") from None


def _object_in(data: bytearray) -> dict[str, Any]:
    with suppress(UnicodeDecodeError):
        if isinstance(body := parse(data.decode("utf-8-sig")), dict):
            return body
    raise invalid("The body must be one JSON object: UTF-8, not compressed, and nested at most 250 deep.")


async def deliver(request: web.BaseRequest, writing: Awaitable[object]) -> None:
    """Wait for the client to take what is written, so that nothing piles up. One that does not is cut off."""
    try:
        async with asyncio.timeout(CLIENT_SECONDS):
            await writing
    except (TimeoutError, ConnectionError):
        if request.transport:
            request.transport.abort()
        raise asyncio.CancelledError from None  # as when a client hangs up


def _without_port(host: str) -> str:
    """
    >>> _without_port("LocalHost:80"), _without_port("[::1]:80"), _without_port("[::1]")
    ('localhost', '::1', '::1')
    """
    name, _, port = host.rpartition(":")
    return (name if name and port.isdigit() else host).strip("[]").lower()
