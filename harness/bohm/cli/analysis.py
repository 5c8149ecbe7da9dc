"""`bohm replay`."""

import logging
from typing import Annotated

import typer

from bohm.attribution.settings import ETA
from bohm.cli.options import (
    BenchmarksOption,
    ByContextOption,
    ContextOption,
    Database,
    DetailsOption,
    DriversOption,
    EtaOption,
    HierarchyOption,
    InOrderOption,
    SeedsOption,
    Signal,
    SignalOption,
    SinceOption,
    StudyOption,
    UntilOption,
)
from bohm.cli.output import Format, FormatOption, emit

commands = typer.Typer()


@commands.command()
def replay(
    db: Database,
    study: StudyOption = None,
    driver: DriversOption = None,
    benchmark: BenchmarksOption = None,
    context: ContextOption = None,
    by_context: ByContextOption = False,
    since: SinceOption = None,
    until: UntilOption = None,
    details: DetailsOption = False,
    hierarchy: HierarchyOption = None,
    eta: EtaOption = ETA,
    seeds: SeedsOption = None,
    in_order: InOrderOption = False,
    signal: SignalOption = Signal.GRADER,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Keep the result in the database, for SQL.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Say which driver to use and what to change, offline.

    The evidence follows: pass rates, the trust that each tool earned (BOHM) and what it adds (its Shapley value).
    """
    from bohm import analysis

    result = analysis.replay(
        db,
        study,
        hierarchy=hierarchy,
        eta=eta,
        seeds=seeds,
        in_order=in_order,
        signal=signal.value,
        driver=driver,
        benchmark=benchmark,
        context=context,
        by_context=by_context,
        since=since,
        until=until,
    )
    if save is not None:
        result.save(db, save)
        logging.getLogger(__name__).info("Saved as %r: see the views saved_replays, saved_cells and saved_tools.", save)
    emit(result.details() if details else result, format)
