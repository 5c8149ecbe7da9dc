"""Starting and stopping a proxy."""

import asyncio
import atexit
import logging
import os
import socket
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event
from typing import Self

from bohm.actors.tools.model import ModelTool
from bohm.background import in_background
from bohm.endpoints.address import secrets_of
from bohm.endpoints.prices import Tariffs
from bohm.endpoints.secrets import Secrets
from bohm.errors import BohmError
from bohm.policy.live import Policy
from bohm.present import SIMULATED, Result, Table, listed
from bohm.proxy import HOST, MAX_BODY_MB, MAX_REQUESTS, MODEL, PORT
from bohm.proxy.door import KEY_VARIABLE, Door, listen
from bohm.proxy.learner import Learner
from bohm.proxy.ledger import ROUTED
from bohm.proxy.models import ServedModel, Upstream, tool_id
from bohm.proxy.server import ProxyServer
from bohm.proxy.service import Service
from bohm.proxy.settings import StudyToServe, model_tools
from bohm.store.access import reading
from bohm.store.collected import Collected
from bohm.store.journal import journalling
from bohm.study.file import StudySource, database_for, load_study
from bohm.study.money import budget_of, tariffs_of
from bohm.study.settings import Study

log = logging.getLogger(__name__)


class Proxy(Result):
    """A proxy that is serving, on a thread of its own. As a context manager, it stops at the end of the block."""

    def __init__(self, url: str, db: Path, service: Service, run: Callable[[Callable[[], bool]], None]) -> None:
        self.url, self.db, self.tools = url, db, tuple(service.learner.tools)
        self._is_simulated = service.cells[ROUTED].simulated
        self._stopping = Event()
        self._running = in_background(lambda: run(self._stopping.is_set))
        atexit.register(self.close)

    def wait(self) -> None:
        """Serve until Ctrl-C."""
        sys.stdout.flush()
        try:
            while not wait([self._running], timeout=0.2).done:
                pass
        except KeyboardInterrupt:
            log.info("Stopping, once the replies on their way have arrived. Press Ctrl-C again to drop them.")
        self.close()

    def close(self) -> None:
        """Take no more requests, let those in flight finish, and put every route in the database."""
        self._stopping.set()
        atexit.unregister(self.close)
        self._running.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def tables(self) -> Sequence[Table]:
        notes = [
            f"Ask for the model {MODEL!r}, which picks among {listed(self.tools)}.",
            f"Say how a reply did with POST {self.url}/feedback, and see what that shows with: bohm replay {self.db}",
        ]
        return [Table(f"Serving at {self.url}", notes=notes, marks=[SIMULATED] if self._is_simulated else [])]

    def main_table(self) -> Table:
        return Table("Proxy", ["url", "db", "tool"], [[self.url, str(self.db), tool] for tool in self.tools])

    def to_json(self) -> object:
        return {"url": self.url, "db": str(self.db), "tools": list(self.tools), "simulated": self._is_simulated}


def serve(
    study: StudySource,
    policy: str | Path | Policy | None = None,
    db: str | Path | None = None,
    *,
    port: int = PORT,
    host: str = HOST,
    key: str | None = None,
    store_text: bool = False,
    explore: bool = True,
    at_random: float | None = None,
    max_requests: int = MAX_REQUESTS,
    max_body_mb: float = MAX_BODY_MB,
    wait: bool = True,
) -> Proxy:
    """Serve a study's model tools as one OpenAI-compatible model, `bohm`, which learns from feedback.

    It serves until Ctrl-C. With `wait=False` it returns at once: call the result's `url`, and `close` it.
    Clients must send `key`, by default the value of BOHM_API_KEY. Only on loopback may there be none.
    """
    if not (0 <= port < 2**16 and max_requests >= 1 and 0 < max_body_mb < 2**20):
        raise BohmError("Give a port from 0 to 65535, and limits on requests and on their size that are above 0.")
    if at_random is not None and not (explore and 0 < at_random <= 1):
        raise BohmError("--at-random is a share above 0 and at most 1, such as 0.1, and does not go with --no-explore.")
    key = (key or os.environ.get(KEY_VARIABLE, "")).strip()
    settings = load_study(study, StudyToServe)
    database, tools = database_for(study, settings, db), model_tools(settings)
    secrets = secrets_of(settings.endpoints, tools.values())
    tariffs = tariffs_of(settings)
    models = _connected(settings, tariffs, tools, secrets)
    learner = _learner(policy, models, explore, at_random)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, port, bool(key)))
        journal = stack.enter_context(journalling(database))
        with reading(database) as stored:
            stored.execute("SET threads = 1")  # each thread would hold its own buffers
            budget = budget_of(settings, tariffs, Collected(stored, settings.name), journal.add)
            service = Service(settings, models, learner, budget, secrets, store_text, stored, journal.add)
        stack.enter_context(closing(service.conversations))
        server = ProxyServer(service, Door(key, max_requests, int(max_body_mb * 2**20)), journal)
        resources = stack.pop_all()

    def run(should_stop: Callable[[], bool]) -> None:
        with resources:
            asyncio.run(server.run(listener, should_stop))
        if journal.fault:
            raise BohmError(f"The proxy stopped, as it could not store its routes. {journal.fault}")

    proxy = Proxy(_url(listener), database, service, run)
    if wait:
        proxy.print(sys.stderr)
        proxy.wait()
    return proxy


def _connected(study: Study, tariffs: Tariffs, tools: dict[str, ModelTool], secrets: Secrets) -> dict[str, ServedModel]:
    used = dict.fromkeys(tool.endpoint for tool in tools.values())
    upstreams = {name: Upstream(name, study.endpoints[name], secrets) for name in used}
    return {
        name: ServedModel(tool, tool_id(tool, secrets), upstreams[tool.endpoint], tariffs[tool.endpoint, tool.model])
        for name, tool in tools.items()
    }


def _learner(
    policy: str | Path | Policy | None, models: dict[str, ServedModel], explore: bool, at_random: float | None
) -> Learner:
    start = policy if isinstance(policy, Policy | None) else Policy.load(Path(policy).expanduser())
    learner = Learner(
        start.to_bytes() if start else None, {name: model.id for name, model in models.items()}, explore, at_random
    )
    if not learner.tools:
        raise BohmError(
            f"The policy picks among {listed(learner.absent)}, but the study's models are {listed(list(models))}. "
            "Name the tools as they were when it was learnt."
        )
    if learner.absent:
        log.warning(f"The study has no model for the policy's {listed(learner.absent)}, so others are picked.")
    if unknown := [name for name in models if name not in learner.tools]:
        log.warning(f"The policy does not know {listed(unknown)}, so only requests that name it are sent there.")
    return learner


def _url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"
