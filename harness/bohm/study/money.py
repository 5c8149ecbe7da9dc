"""A study's prices, and its budget as earlier runs and proxies have left it."""

from collections import defaultdict
from dataclasses import asdict
from itertools import count
from secrets import token_hex

from bohm.endpoints.budget import Budget, Spend
from bohm.endpoints.prices import Tariffs, tariff_of
from bohm.errors import BohmError
from bohm.records import Hold, Keep
from bohm.store.collected import Collected
from bohm.study.settings import Study


def tariffs_of(study: Study) -> Tariffs:
    tariffs = {(at, model): tariff_of(at, study.endpoints[at], model, own) for (at, model), own in study.prices.items()}
    for field, model in study.models.items():
        if study.budget.money is not None and not tariffs[model.endpoint, model.model].price:
            raise BohmError(f"{field}.price: budget.money needs every price. Add {{ input = …, output = … }}.")
    return tariffs


def price_sources(tariffs: Tariffs) -> list[str]:
    by_source = defaultdict(list)
    for (_, model), tariff in tariffs.items():
        if tariff.price:
            by_source[tariff.source].append(f"{model} {tariff.rates}")
    return [f"Prices {source}: {'; '.join(models)}." for source, models in by_source.items()]


def budget_of(study: Study, tariffs: Tariffs, stored: Collected, keep: Keep) -> Budget | None:
    if not study.budget.model_dump(exclude_none=True):
        return None
    spent = Spend(*stored.charged_by_proxies()) + Spend(money=stored.reported_cost())
    for paid in stored.paid():
        tariff = tariffs.get((paid.endpoint, paid.model))
        cost = tariff.cost(paid.billed) if tariff and tariff.price else paid.cost
        spent += Spend(paid.attempts, paid.tokens, cost or 0)
    holder, sequence = token_hex(8), count()

    def note(unsettled: Spend) -> None:
        keep(Hold(study=study.name, holder=holder, sequence=next(sequence), **asdict(unsettled)))

    return Budget(study.budget, spent, Spend(*stored.in_doubt()), Spend(*stored.in_batches()), note)
