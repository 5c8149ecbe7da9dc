"""The proxy's paths, and its life on an event loop."""

import asyncio
import logging
import socket
from collections.abc import Callable

from aiohttp import web

from bohm.background import GRACE_SECONDS
from bohm.proxy import MODEL
from bohm.proxy.chat import Chat
from bohm.proxy.door import Door
from bohm.proxy.refusal import Refusal
from bohm.proxy.relay import Relay
from bohm.proxy.service import Service
from bohm.store.journal import Journal

_PATHS = "POST /v1/chat/completions, POST /v1/feedback and GET /v1/models"
_IDLE_SECONDS = 75

log = logging.getLogger(__name__)
# aiohttp would print a malformed request, with the client's key in it.
_unheard = logging.Logger("bohm.proxy.http", logging.CRITICAL)


class ProxyServer:
    def __init__(self, service: Service, door: Door, journal: Journal) -> None:
        self._service, self._door, self._journal = service, door, journal

    async def run(self, listener: socket.socket, should_stop: Callable[[], bool]) -> None:
        """Serve until told to stop, or until routes cannot be stored. Replies on their way get time to finish."""
        application = web.Application()
        application.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(
            application,
            access_log=None,
            logger=_unheard,
            handler_cancellation=True,
            auto_decompress=False,
            keepalive_timeout=_IDLE_SECONDS,
            shutdown_timeout=GRACE_SECONDS,
        )
        correcting = asyncio.create_task(self._service.learner.keep_correcting())
        await runner.setup()
        try:
            await web.SockSite(runner, listener, backlog=1024).start()
            while not (should_stop() or self._journal.fault):
                await asyncio.sleep(0.05)
        finally:
            correcting.cancel()
            await runner.cleanup()
            for upstream in {model.upstream for model in self._service.models.values()}:
                await upstream.transport.client.close()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        try:
            self._door.check(request)
            return await self._answer(request)
        except Refusal as refusal:
            return refusal.response()
        except Exception as error:
            log.error(self._service.secrets.scrub_message(f"A request failed inside the proxy: {error!r}"))
            raise

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        names = [MODEL, *self._service.models]
        match request.method, request.path.removeprefix("/v1").strip("/").split("/", 1):
            case "POST", ["chat", "completions"]:
                async with self._door.admitted(request) as body:
                    return await Relay(self._service, request, Chat.read(body, request.headers)).carry_out()
            case "POST", ["feedback"]:
                async with self._door.admitted(request) as body:
                    return web.json_response(self._service.take_feedback(body))
            case "GET", ["models"]:
                return web.json_response({"object": "list", "data": list(map(_described, names))})
            case "GET", ["models", name] if name in names:
                return web.json_response(_described(name))
        raise Refusal(404, "not_found", f"The proxy has {_PATHS}.")


def _described(name: str) -> dict[str, object]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "bohm"}
