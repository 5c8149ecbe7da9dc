"""The models behind the proxy: which they are, how each is called, and when one is left to rest."""

import logging
import time
from dataclasses import dataclass

from bohm.actors.tools.model import ModelTool
from bohm.endpoints.address import Address
from bohm.endpoints.faults import Fault
from bohm.endpoints.gate import Gate
from bohm.endpoints.prices import Tariff
from bohm.endpoints.responses import LONGEST_WAIT
from bohm.endpoints.secrets import Secrets
from bohm.endpoints.settings import MAX_CONCURRENCY, EndpointSettings
from bohm.endpoints.transport import Transport
from bohm.errors import BohmError
from bohm.identity import digest

FIRST_REST = 1.0
_LIMITS = {"concurrency", "requests_per_minute", "tokens_per_minute"}

log = logging.getLogger(__name__)


class Upstream:
    """An endpoint as the proxy uses it. Nothing is retried, since another model is quicker than a second try."""

    def __init__(self, name: str, settings: EndpointSettings, secrets: Secrets) -> None:
        self.settings = settings
        address = Address(name, settings)
        if address.missing:
            raise BohmError("\n".join(address.missing))
        try:
            self.transport = Transport(address, secrets, settings.timeout)
        except Fault as fault:
            raise BohmError(f"endpoints.{name}: {fault.message}") from None
        # The default concurrency suits a study, which can wait. Live traffic is held back only by what the file says.
        limits = settings.model_fields_set & _LIMITS
        unless_set = {} if "concurrency" in limits else {"concurrency": MAX_CONCURRENCY}
        self.gate = Gate(settings.model_copy(update=unless_set)) if limits else None


@dataclass
class ServedModel:
    tool: ModelTool
    id: str
    upstream: Upstream
    tariff: Tariff
    counts_streams: bool = True  # until its server refuses to
    _rest: float = 0
    _rests_until: float = 0

    @property
    def is_resting(self) -> bool:
        return time.monotonic() < self._rests_until

    def failed(self, fault: Fault) -> None:
        """It gets no new conversation for a while, which doubles as long as the outage lasts."""
        if not self._rest:
            log.warning(f"{self.tool.name} is failing, so other models stand in. {fault.message}")
        if not self.is_resting:
            self._rest = min(2 * self._rest or FIRST_REST, LONGEST_WAIT)
            self._rests_until = time.monotonic() + (fault.wait or self._rest)

    def answered(self) -> None:
        if self._rest:
            log.info(f"{self.tool.name} answers again.")
        self._rest = self._rests_until = 0


def tool_id(tool: ModelTool, secrets: Secrets) -> str:
    """Changes when its replies could. The address is left out, as each of several proxies may have its own."""
    return digest(tool.name, secrets.scrub(repr(tool.body(""))))
