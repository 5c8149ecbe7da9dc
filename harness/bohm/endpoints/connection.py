"""The HTTP client for an address. Importing this is slow, so it waits for the first call."""

import ipaddress
import logging
import ssl
from urllib.request import getproxies

import aiohttp
import httpx2
import openai

from bohm.endpoints.address import Address
from bohm.endpoints.faults import Fault
from bohm.endpoints.secrets import Secrets
from bohm.endpoints.settings import MAX_CONCURRENCY

# Idle connections go before a server drops them, which uvicorn does after 5 s.
_LIMITS = httpx2.Limits(max_connections=MAX_CONCURRENCY, keepalive_expiry=4)
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError, httpx2.ProxyError, ConnectionRefusedError)
_hosts_called: set[str] = set()


def http_client(address: Address) -> httpx2.AsyncClient:
    """It sends only the address's credentials, and follows no redirect."""

    async def sign(request: httpx2.Request) -> None:
        request.headers.pop("Authorization", None)  # the client insists on a key, where a server may want none
        request.headers.update(address.headers)

    try:
        url = httpx2.URL(address.url)
        keep_out_of_logs(url)
        proxies = {} if is_loopback(url.host) else getproxies()
        # The client's default pool takes time in proportion to its size, for every request, but only it speaks SOCKS.
        by_socks = proxies.get(url.scheme, proxies.get("all", "")).startswith("socks")
        return (openai.DefaultAsyncHttpxClient if by_socks else openai.DefaultAioHttpClient)(
            # Loading the authorities takes 25 ms, and without any no server is trusted.
            verify=httpx2.create_ssl_context()
            if url.scheme == "https" or proxies
            else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=bool(proxies),
            limits=_LIMITS,
            follow_redirects=False,
            event_hooks={"request": [sign]},
        )
    except ImportError:
        raise Fault("fatal", "A SOCKS proxy is set → Install what it needs: pip install socksio") from None
    except (OSError, ValueError, httpx2.InvalidURL) as error:
        advice = "Check base_url, and HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE in the environment."
        raise Fault("fatal", f"No connection can be set up ({type(error).__name__}) → {advice}") from None


def connection_fault(error: BaseException, secrets: Secrets) -> Fault:
    """The meaning of an exchange that ended before its response was whole."""
    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    if distrust := next((cause for cause in causes if isinstance(cause, ssl.SSLCertVerificationError)), None):
        advice = "Add the server's authority to the system's store, or name its file in SSL_CERT_FILE."
        return Fault("fatal", secrets.scrub_message(f"{distrust} → {advice}"))
    said = next((str(cause) for cause in causes[1:] if str(cause)), str(error) or type(error).__name__)
    message = secrets.scrub_message(f"{said} → Check base_url, and that the server is running.")
    return Fault("down", message, is_unanswered=not any(isinstance(cause, _NOT_CONNECTED) for cause in causes))


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified  # servers print 0.0.0.0 as their address


def keep_out_of_logs(url: httpx2.URL) -> None:
    _hosts_called.add(url.host)


def _without_paths(record: logging.LogRecord) -> bool:
    """The HTTP library logs every URL, and an endpoint's may hold a key."""
    if isinstance(record.args, tuple):
        record.args = tuple(
            part.copy_with(raw_path=b"/") if isinstance(part, httpx2.URL) and part.host in _hosts_called else part
            for part in record.args
        )
    return True


logging.getLogger("httpx2").addFilter(_without_paths)
