"""The rows that say what a study is: written before any of its work."""

import logging
from datetime import timedelta
from importlib import metadata
from secrets import token_hex
from typing import Any

import orjson

from bohm.actors.drivers import RouterDriver
from bohm.endpoints.settings import ModelSettings
from bohm.errors import BohmError
from bohm.store.collected import Collected
from bohm.study.caller import now
from bohm.study.design import Cell, Design
from bohm.study.file import with_paths_changed
from bohm.study.sample import Record

log = logging.getLogger(__name__)


def stored_settings(design: Design) -> dict[str, Any]:
    """The study's settings, fit to be shared: of an address only the host is kept, and of a path only its end."""
    settings = with_paths_changed(design.study.model_dump(exclude={"endpoints"}), lambda path: path.name)
    settings["endpoints"] = {
        name: endpoint.settings.model_dump(exclude={"base_url", "headers", "query", "same_as"})
        | {"host": endpoint.address.origin, "identity": endpoint.address.identity}
        | {"headers": sorted(endpoint.address.headers), "query": sorted(endpoint.address.query)}
        for name, endpoint in design.cast.endpoints.items()
    }
    text = orjson.dumps(settings, default=lambda value: getattr(value, "__qualname__", None) or str(value)).decode()
    return dict(orjson.loads(design.cast.secrets.scrub(text)))


def warn_of_changes(design: Design, stored: Collected) -> None:
    """Say so before money goes on work that the user may think is done."""
    _, before = stored.last_run(design.study.name) or (None, {})
    for name, endpoint in design.cast.endpoints.items():
        if (old := before.get("endpoints", {}).get(name)) and old["identity"] != endpoint.address.identity:
            log.warning(
                f"Endpoint {name!r} has another address or headers than in the last run ({old['host']}), so that run's "
                'replies are not reused. If the same server has only moved, set same_as = "its old base_url".'
            )


def record_manifest(design: Design, stored: Collected, record: Record) -> str:
    """Make this design the study's current one. Gives the run's id."""
    study = design.study
    current = {(cell.driver.name, benchmark): cell for benchmark, cells in design.cells.items() for cell in cells}
    earlier = stored.cells(study.name)
    for _, driver, benchmark, imported in earlier:
        if imported and (driver, benchmark) in current:
            raise BohmError(
                f"The database has imported routes for {driver} on {benchmark} in this study. Rename the study."
            )

    # The newest row decides what is current, so time must move on even if the clock was set back.
    last, _ = stored.last_run(study.name) or (None, None)
    time = max(now(), last + timedelta(microseconds=1)) if last else now()
    run = {"run_id": (run_id := token_hex(8)), "study": study.name, "time": time}
    record("runs", run | {"version": metadata.version("bohm-harness"), "settings": stored_settings(design)})
    for (endpoint, model), price in study.prices.items():
        record("price_log", run | {"endpoint": endpoint, "model": model} | (price.model_dump() if price else {}))
    known = stored.problem_keys()
    for task in design.tasks:
        if task.key not in known:
            place = {"problem_key": task.key, "benchmark": task.benchmark, "problem": task.problem.id}
            record("problem_log", place | {"context": task.problem.context, "statement": task.problem.statement})
    for cell in current.values():
        record("cell_log", run | _describe(design, cell))
    for config_id, driver, benchmark, imported in earlier:
        if not imported and (driver, benchmark) not in current:
            gone = {"config_id": config_id, "driver": driver, "benchmark": benchmark}
            record("cell_log", run | gone | {"active": False, "simulated": False})
    return run_id


def _describe(design: Design, cell: Cell) -> dict[str, object]:
    study, driver, sample = design.study, cell.driver, design.samples[cell.benchmark]
    tool_ids = dict(zip(design.names, design.tool_ids[cell.benchmark], strict=True))
    models = [actor for actor in (driver.actor, *study.tools.values()) if isinstance(actor, ModelSettings)]
    return {
        "config_id": cell.config_id,
        "driver": driver.name,
        "benchmark": cell.benchmark,
        "active": True,
        "simulated": any(study.endpoints[model.endpoint].simulated for model in models),
        "coalitions": cell.coalitions,
        "in_order": isinstance(driver.actor, RouterDriver),
        "endpoint": driver.backend and driver.backend.endpoint,
        "model": driver.backend and driver.backend.model,
        "family": driver.actor.family,
        "tools": [
            {"name": name, "tool_id": tool_ids[name], "family": tool.family} for name, tool in study.tools.items()
        ],
        "hierarchy": study.hierarchy.to_nested(),
        "sample": list(sample.problems),
        "left_out": [{"problem": problem, "reason": reason} for problem, reason in sample.left_out.items()],
    }
