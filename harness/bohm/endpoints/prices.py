"""What a model's calls cost: by the study's price, or else by its provider's list in `genai-prices`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, lru_cache, partial
from itertools import product
from typing import TYPE_CHECKING

from bohm.endpoints.address import Address
from bohm.endpoints.budget import Spend
from bohm.endpoints.replies import Reply
from bohm.endpoints.settings import EndpointSettings, Price
from bohm.errors import BohmError, suggest
from bohm.records import Billed

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

BATCH_SHARE = 0.5
# Room for what a server's chat template adds to a prompt.
TEMPLATE_TOKENS = 128
_SIZE_STEP = 256  # bytes. Requests of about one size hold the same, as the list is slow to ask.
# Its users run their own servers at its addresses, and pay for them by the hour.
_HOSTS_OF_OWN_SERVERS = ("modal",)


@dataclass(frozen=True, eq=False)
class Listing:
    """A model in its provider's list, whose rates may depend on the date, the hour and the length of the prompt."""

    provider: "Provider"
    model: "ModelInfo"

    def cost(self, reply: Reply, batch: bool, time: datetime | None = None) -> float:
        from genai_prices import Usage

        usage = Usage(
            input_tokens=reply.prompt_tokens,
            cache_read_tokens=reply.cached_tokens,
            cache_write_tokens=reply.cache_write_tokens,
            output_tokens=reply.completion_tokens,
        )
        context = {"processing": "batch"} if batch else {"service_tier": reply.service_tier or "default"}
        bill = self.model.calc_price(usage, self.provider, genai_request_timestamp=time, price_context=context)
        return float(bill.total_price)

    def price(self, batch: bool) -> Price | None:
        """Today's, for a short prompt. None if the list lacks a rate, which may or may not mean that it is free."""
        is_own = any(model is self.model for model in self.provider.models)  # a reseller has no known discounts
        rates = self.model.get_prices(datetime.now(UTC), {"processing": "batch"} if batch and is_own else None)
        given = {"input": rates.input_mtok, "output": rates.output_mtok}
        if None in given.values():
            return None
        given |= {"cached_input": rates.cache_read_mtok, "cache_write": rates.cache_write_mtok}
        return Price.model_validate({name: getattr(rate, "base", rate) for name, rate in given.items()})


@lru_cache(1024)
def _most(listing: Listing, sent: int, cap: int, service_tier: str, batch: bool, today: date) -> float:
    """At the dearest hour, with or without writing to the cache, and also if the server falls back from the tier."""
    largest = Reply("", prompt_tokens=sent, completion_tokens=cap)
    return max(
        listing.cost(replace(largest, cache_write_tokens=written, service_tier=tier), batch, time)
        for written, tier, time in product((0, sent), (service_tier, None), (None, _dearest_hour(listing, today)))
    )


@lru_cache(256)
def _dearest_hour(listing: Listing, today: date) -> datetime:
    """Of today and tomorrow, by when a batch is back."""
    midnight, call = datetime(today.year, today.month, today.day), Reply("", prompt_tokens=1, completion_tokens=1)
    return max((midnight + timedelta(hours=hour) for hour in range(48)), key=partial(listing.cost, call, False))


@dataclass(frozen=True)
class Tariff:
    """`price` is None where it is unknown. With a `listing`, it is only the usual one."""

    price: Price | None = None
    listing: Listing | None = None
    in_batches: bool = False  # whether a run sends this model's calls so

    @cached_property
    def in_a_run(self) -> Price | None:
        """For estimates."""
        if not (self.price and self.in_batches):
            return self.price
        halved = {name: rate * BATCH_SHARE for name, rate in self.price if rate is not None}
        return self.listing.price(batch=True) if self.listing else Price(**halved)

    @property
    def rates(self) -> str:
        if not (price := self.in_a_run):
            return "unknown"
        cache = {"read from the cache": price.cached_input, "written to the cache": price.cache_write}
        others = ", ".join(f"{rate:g} {use}" for use, rate in cache.items() if rate is not None)
        return f"{price.input:g} in{f' ({others})' if others else ''} and {price.output:g} out"

    @property
    def source(self) -> str:
        if not self.price:
            return "as neither the study nor a provider's list has one"
        whose = f"{self.listing.provider.name}'s list in genai-prices, in US dollars" if self.listing else "the study"
        batches = ", with no known discount for batches" if self.in_a_run == self.price else ", at the batch rate"
        return f"for a million tokens, from {whose}{batches if self.in_batches else ''}"

    def billed(self, reply: Reply, batch: bool = False) -> Reply:
        """Fills in `billed`, if the reply's plain counts do not tell its cost."""
        sent, received = reply.prompt_tokens, reply.completion_tokens
        cached, written = reply.cached_tokens, reply.cache_write_tokens
        if sent and received is not None and (cached or written or batch or self.listing):
            share = BATCH_SHARE if batch else 1
            parts = (share * part for part in (sent - cached - written, cached, written, received))
            reply.billed = replace(Billed(*parts), listed=self.listing.cost(reply, batch) if self.listing else None)
        return reply

    def cost(self, bill: Billed | None) -> float | None:
        if bill and bill.listed is not None and (self.listing or not self.price):
            return bill.listed
        return self.price.of_bill(bill) if bill and self.price else None

    def most(self, size: int, cap: int, service_tier: object = None, batch: bool = False) -> Spend:
        """Of a request of `size` bytes. No token is shorter than a byte."""
        sent, money = size + TEMPLATE_TOKENS, 0.0
        if self.listing:
            rounded_up = -(-sent // _SIZE_STEP) * _SIZE_STEP
            money = _most(self.listing, rounded_up, cap, str(service_tier), batch, datetime.now(UTC).date())
        elif price := self.price:
            dearest = max(price.input, price.cached_input or 0, price.cache_write or 0)
            money = (sent * dearest + cap * price.output) / 1e6 * (BATCH_SHARE if batch else 1)
        return Spend(1, sent + cap, money)

    def charge(self, reply: Reply, size: int, bound: int) -> Spend:
        """What a budget counts. The request's `size` and the reply's `bound` stand in for counts that are missing."""
        sent = size if reply.prompt_tokens is None else reply.prompt_tokens
        received = bound if reply.completion_tokens is None else reply.completion_tokens
        return Spend(1, sent + received, self.cost(reply.billed or Billed(sent, 0, 0, received)) or 0)


Tariffs = Mapping[tuple[str, str], Tariff]  # by endpoint and model


def tariff_of(endpoint: str, settings: EndpointSettings, model: str, given: Price | None) -> Tariff:
    listing = None if given else _listing(endpoint, settings, model)
    price = listing.price(batch=False) if listing else given
    return Tariff(price, listing if price else None, settings.batch)


def _listing(endpoint: str, settings: EndpointSettings, model: str) -> Listing | None:
    """The provider is known by its address or the study's word, never by the model's name: any server can use that."""
    address = Address(endpoint, settings)
    if not (settings.provider or address.url.startswith("https:")):
        return None
    from genai_prices.data import providers  # the bundled list, which takes a third of a second to load

    known = {provider.id: provider for provider in providers}
    if not settings.provider:
        provider = next((provider for provider in providers if _is_at(provider, address)), None)
    elif not (provider := known.get(settings.provider.lower())):
        hint = suggest(settings.provider, known)
        raise BohmError(f"endpoints.{endpoint}.provider: no prices are known of {settings.provider!r}. {hint}")
    found = provider and provider.find_model(model, all_providers=providers)
    return Listing(provider, found) if provider and found else None


def _is_at(provider: "Provider", address: Address) -> bool:
    if provider.id in _HOSTS_OF_OWN_SERVERS or not (match := re.match(provider.api_pattern, address.url)):
        return False
    # The patterns are open at their end, and another host's name may begin like a provider's.
    rest_of_host = address.origin.removesuffix(":443")[match.end() :]
    return not rest_of_host or (match[0].endswith(".") and rest_of_host.isalpha())
