"""One HTTP exchange with an endpoint. Importing this is slow, so it waits for the first call."""

import asyncio
import re
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx
import openai
from httpx_aiohttp import AiohttpTransport

from bohm.endpoints.address import Address
from bohm.endpoints.faults import Fault
from bohm.endpoints.replies import Reply
from bohm.endpoints.responses import read_response
from bohm.endpoints.secrets import Secrets


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        # The stock headers include OPENAI_* settings from the environment, which are not every server's business.
        return {"Content-Type": "application/json", "Accept": "application/json", "User-Agent": "bohm"}


def _proxy_for(url: httpx.URL) -> httpx.Proxy | None:
    """The environment's proxy, which never stands in for this machine."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or re.fullmatch(r"localhost|127\.[\d.]+|::1", url.host) or proxy_bypass(url.host):
        return None
    if proxy.startswith("socks"):
        raise ValueError("only HTTP proxies are supported")
    return httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}")


class _Http(httpx.AsyncClient):
    """httpx on aiohttp's pool: its own takes time in proportion to its size, for every request.

    Every request goes to one URL, with no cookies or redirects. The general path would take a third of a call's time,
    and would log that URL, which may hold a key.
    """

    def __init__(self, url: httpx.URL) -> None:
        # Idle connections go before a server drops them, which uvicorn does after 5 s.
        limits = httpx.Limits(max_connections=None, keepalive_expiry=4)
        self._url, self._pool = url, AiohttpTransport(limits=limits, proxy=_proxy_for(url))
        super().__init__(transport=self._pool)

    def build_request(self, method: str, url: httpx.URL | str, **parts: Any) -> httpx.Request:
        return httpx.Request(method, self._url, headers=parts["headers"], content=parts["content"])

    async def send(self, request: httpx.Request, **_: Any) -> httpx.Response:
        response = await self._pool.handle_async_request(request)
        try:
            await response.aread()
        finally:
            await response.aclose()
        return response


class Transport:
    def __init__(self, address: Address, secrets: Secrets, timeout: float) -> None:
        self._secrets, self._timeout = secrets, timeout
        self._url = f"{address.url}/chat/completions"
        try:
            http = _Http(httpx.URL(self._url, params=address.query or None))
        except (OSError, ValueError, httpx.InvalidURL) as error:
            advice = "Check base_url, and HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE in the environment."
            raise Fault("fatal", f"No connection can be set up ({type(error).__name__}) → {advice}") from None
        # The client takes an httpx client as well as one from httpx2, though its types do not say so.
        self._client = _Client(base_url=address.url, api_key="unused", http_client=http)  # type: ignore[arg-type]
        unsent = dict.fromkeys(("Authorization", "X-Stainless-Retry-Count"), openai.omit)
        # Every option is given, since the client would copy or make its default for each call.
        self._options: openai.RequestOptions = {
            "headers": {**unsent, **address.headers},
            "params": {},
            "security": {"bearer_auth": False},
            "max_retries": 0,
            "idempotency_key": "unsent",
            "timeout": None,
        }

    async def exchange(self, body: bytes, max_tokens: int) -> Reply:
        """A reply, or a Fault. Neither holds a secret."""
        secrets = self._secrets
        try:
            # One deadline for the whole call: a server that drips whitespace would never trip a read timeout.
            async with asyncio.timeout(self._timeout):
                # `chat.completions.create` would spend longer on checking the body than on sending it.
                response = await self._client.post(
                    self._url, cast_to=httpx.Response, content=body, options=self._options
                )
        except openai.APIStatusError as error:
            response = error.response  # type: ignore[assignment]
        except TimeoutError:
            raise Fault(
                "stalled", f"no reply within {self._timeout:g} s → Raise timeout, or lower concurrency."
            ) from None
        except Exception as error:  # the transports have no common base for what a broken connection raises
            cause = error.__cause__ or error
            message = f"{str(cause) or type(cause).__name__} → Check base_url, and that the server is running."
            raise Fault("down", secrets.scrub_message(message)) from None
        raw = secrets.scrub_reply(response.content.decode(errors="replace"), body)
        outcome = read_response(response.status_code, raw, response.headers, max_tokens)
        if isinstance(outcome, Fault):
            outcome.message = secrets.scrub_message(outcome.message)
            raise outcome
        return outcome

    async def close(self) -> None:
        await self._client.close()
