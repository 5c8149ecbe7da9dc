"""The client itself: what it sends, and by which way. Every connection here ends on loopback."""

import asyncio
import shutil
import socket
import ssl
import subprocess

import pytest
from aiohttp import web

from bohm.endpoints.client import Endpoint, Request
from bohm.endpoints.faults import UnknownOutcome
from bohm.endpoints.prices import Tariff
from bohm.endpoints.settings import EndpointSettings
from bohm.simulated.server import serving
from scripted import says


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


async def ask(url, times=1):
    endpoint = Endpoint("main", EndpointSettings(base_url=url, retries=0, concurrency=times, timeout=60))
    try:
        requests = [Request("a", b"{}", 10, Tariff()) for _ in range(times)]
        return (await asyncio.gather(*map(endpoint.complete, requests)))[0].text
    finally:
        await endpoint.close()


def answering(text):
    async def handle(request):
        return says(text)

    return handle


async def on_a_server(handle, use, tls=None):
    runner = web.ServerRunner(web.Server(handle))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls, backlog=512).start()
    try:
        return await use(runner.addresses[0][1])
    finally:
        await runner.cleanup()


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer mine"}])
def test_whole_client_works_and_sends_only_the_endpoints_credentials(monkeypatch, headers):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: ambient\nAuthorization: ambient")
    seen = []

    async def handle(request):
        seen.append((request.path_qs, dict(request.headers), await request.read()))
        return web.json_response({"id": "file-1", "data": [{"id": "batch-1"}]})

    async def use(port):
        settings = EndpointSettings(base_url=f"http://127.0.0.1:{port}/v1?v=2", headers=headers)
        async with Endpoint("main", settings).transport.client as client:
            listed = await client.with_options(timeout=60).batches.list()
            return listed.data[0].id, (await client.files.create(file=b"a line", purpose="batch")).id

    assert asyncio.run(on_a_server(handle, use)) == ("batch-1", "file-1")
    assert [path for path, *_ in seen] == ["/v1/batches?v=2", "/v1/files?v=2"] and b"a line" in seen[1][2]
    assert "ambient" not in str(seen)
    assert {sent.get("Authorization") for _, sent, _ in seen} == {headers.get("Authorization")}


def test_hundreds_of_calls_are_in_flight_at_once():
    together = asyncio.Barrier(150)

    async def handle(request):
        await together.wait()
        return says("all here")

    assert asyncio.run(on_a_server(handle, lambda port: ask(f"http://127.0.0.1:{port}", 150))) == "all here"


@pytest.mark.parametrize(
    ("host", "no_proxy", "way"),
    [
        ("models.test", "", "proxied"),
        ("models.test", "other.test,models.test:{port}", "direct"),
        ("models.test", "models.test:1", "proxied"),
        ("models.test", ".test", "direct"),
        ("127.0.0.1", "", "direct"),
        ("localhost", "[::1],fd00::/8", "direct"),
    ],
)
def test_proxy_is_used_unless_the_host_is_exempt_or_this_machine(monkeypatch, host, no_proxy, way):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **options: resolve("127.0.0.1", *rest, **options))

    async def use(port):
        monkeypatch.setenv("NO_PROXY", no_proxy.format(port=port))
        return await ask(f"http://{host}:{port}/v1")

    with serving(answering("proxied")) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.removesuffix("/v1"))
        assert asyncio.run(on_a_server(answering("direct"), use)) == way


@pytest.mark.parametrize(("no_proxy", "way"), [("127.0.0.0/8", "direct"), ("10.0.0.0/8", "proxied")])
def test_range_of_addresses_can_be_exempt_from_the_proxy(monkeypatch, no_proxy, way):
    monkeypatch.setattr("bohm.endpoints.connection.is_loopback", lambda host: False)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    with serving(answering("proxied")) as proxy, serving(answering("direct")) as url:
        monkeypatch.setenv("HTTP_PROXY", proxy.removesuffix("/v1"))
        assert asyncio.run(ask(url)) == way


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_certificate_is_trusted_by_the_systems_store_or_the_environment_and_not_otherwise(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    def call():
        return asyncio.run(on_a_server(answering("safe"), lambda port: ask(f"https://127.0.0.1:{port}"), tls))

    with pytest.raises(UnknownOutcome, match="SSL_CERT_FILE"):
        call()
    with monkeypatch.context() as patch:
        store = ssl.get_default_verify_paths()._replace(openssl_cafile=str(certificate))
        patch.setattr(ssl, "get_default_verify_paths", lambda: store)
        assert call() == "safe"
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert call() == "safe"
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone"))
    with pytest.raises(UnknownOutcome, match="No connection can be set up"):
        call()
