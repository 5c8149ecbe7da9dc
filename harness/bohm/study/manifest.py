"""The rows that say what a study is: written before any of its work."""

import logging
from datetime import timedelta
from importlib import metadata
from secrets import token_hex
from typing import Any

import orjson

from bohm.endpoints.settings import ModelSettings
from bohm.errors import BohmError
from bohm.records import CellState, DrawnProblem, Keep, PriceQuote, RunStart, now
from bohm.store.collected import Collected
from bohm.study.design import Design, StudyCell
from bohm.study.file import with_paths_changed

log = logging.getLogger(__name__)


def stored_settings(design: Design) -> dict[str, Any]:
    """The study's settings, fit to be shared: of an address only the host is kept, and of a path only its end."""
    settings = with_paths_changed(design.study.model_dump(exclude={"endpoints"}), lambda path: path.name)
    settings["endpoints"] = {
        name: endpoint.settings.model_dump(exclude={"base_url", "headers", "query", "same_as"})
        | {"host": endpoint.address.origin, "identity": endpoint.address.identity}
        | {"headers": sorted(endpoint.address.headers), "query": sorted(endpoint.address.query)}
        for name, endpoint in design.members.wiring.endpoints.items()
    }
    text = orjson.dumps(settings, default=lambda value: getattr(value, "__qualname__", type(value).__name__)).decode()
    return dict(orjson.loads(design.members.wiring.secrets.scrub(text)))


def warn_before_spending(design: Design, stored: Collected) -> None:
    """Say so before money goes on work that the user may think is done, or that may mislead."""
    _, before = stored.last_run or (None, {})
    for name, endpoint in design.members.wiring.endpoints.items():
        if (old := before.get("endpoints", {}).get(name)) and old["identity"] != endpoint.address.identity:
            log.warning(
                f"Endpoint {name!r} has another address or headers than in the last run ({old['host']}), so that run's "
                'replies are not reused. If the same server has only moved, set same_as = "its old base_url".'
            )
    for cell in (cell for cells in design.cells.values() for cell in cells if cell.learnt_from):
        log.warning(
            f"{cell.driver.name} learnt from {cell.learnt_from} of the {len(design.samples[cell.benchmark].problems)} "
            f"problems of {cell.benchmark}, so its results there flatter it. For a fair score, give it other problems, "
            "or go by the held-out figure of `bohm learn`."
        )
    most = max((repeats for *_, repeats in stored.cells), default=0)
    if most > design.study.repeats:
        log.warning(
            f"The database holds {most} repeats of this study. Results use them all again with repeats = {most}."
        )


def record_manifest(design: Design, stored: Collected, keep: Keep) -> str:
    """Make this design the study's current one. Gives the run's id."""
    study = design.study
    current = {(cell.driver.name, benchmark): cell for benchmark, cells in design.cells.items() for cell in cells}
    for _, driver, benchmark, origin, _ in stored.cells:
        if origin != "study" and (driver, benchmark) in current:
            raise BohmError(
                f"The database has imported routes for {driver} on {benchmark} in this study. Rename the study."
            )

    # The newest row decides what is current, so time must move on even if the clock was set back.
    last, _ = stored.last_run or (None, None)
    time = max(now(), last + timedelta(microseconds=1)) if last else now()
    run: dict[str, Any] = {"run_id": (run_id := token_hex(8)), "study": study.name, "time": time}
    keep(RunStart(**run, version=metadata.version("bohm-harness"), settings=stored_settings(design)))
    for (endpoint, model), tariff in design.members.wiring.tariffs.items():
        rates, provider = dict(tariff.price or {}), tariff.listing.provider.id if tariff.listing else None
        keep(PriceQuote(**run, endpoint=endpoint, model=model, provider=provider, **rates))
    known = stored.problem_keys()
    for trial in (trial for trial in design.trials if not trial.repeat and trial.key not in known):
        problem = trial.problem
        place: dict[str, Any] = {"problem_key": trial.key, "benchmark": trial.benchmark, "problem": problem.id}
        keep(DrawnProblem(**place, first_id=trial.first_id, context=problem.context, statement=problem.statement))
    for cell in current.values():
        keep(_state(design, cell, run))
    for config_id, driver, benchmark, origin, _ in stored.cells:
        if origin == "study" and (driver, benchmark) not in current:
            keep(CellState(**run, config_id=config_id, driver=driver, benchmark=benchmark, active=False))
    return run_id


def _state(design: Design, cell: StudyCell, run: dict[str, Any]) -> CellState:
    study, driver, sample = design.study, cell.driver, design.samples[cell.benchmark]
    involved = (driver.actor, *study.tools.values(), study.benchmarks[cell.benchmark].judge)
    tool_ids, families = design.tool_ids[cell.benchmark], {name: tool.family for name, tool in study.tools.items()}
    return CellState(
        **run,
        config_id=cell.config_id,
        driver=driver.name,
        benchmark=cell.benchmark,
        simulated=any(study.endpoints[a.endpoint].simulated for a in involved if isinstance(a, ModelSettings)),
        is_agent=cell.is_agent,
        repeats=study.repeats,
        learnt_from=cell.learnt_from,
        coalitions=cell.coalitions,
        in_order=driver.actor.in_order,
        endpoint=driver.backend.endpoint if driver.backend else None,
        model=driver.backend.model if driver.backend else None,
        family=driver.actor.family,
        tools=[
            {"name": name, "tool_id": tool_ids.get(name), "family": families.get(name)}
            for name in (study.tools if tool_ids else design.members.hierarchy.leaves)
        ],
        hierarchy=design.members.hierarchy.to_nested(),
        sample=list(sample.problems),
        left_out=[{"problem": problem, "reason": reason} for problem, reason in sample.left_out.items()],
    )
