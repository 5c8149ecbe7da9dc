"""`bohm replay`."""

import logging
from typing import Annotated

import typer

from bohm.attribution.settings import ETA
from bohm.cli import options
from bohm.cli.output import Format, FormatOption, emit

commands = typer.Typer()


@commands.command()
def replay(
    db: options.Database,
    study: options.StudyOption = None,
    driver: options.DriversOption = None,
    benchmark: options.BenchmarksOption = None,
    context: options.ContextOption = None,
    by_context: options.ByContextOption = False,
    since: options.SinceOption = None,
    until: options.UntilOption = None,
    details: options.DetailsOption = False,
    hierarchy: options.HierarchyOption = None,
    eta: options.EtaOption = ETA,
    seeds: options.SeedsOption = None,
    in_order: options.InOrderOption = False,
    signal: options.SignalOption = options.Signal.GRADER,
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
        checks=details or save is not None or format is not Format.TABLE,
    )
    if save is not None:
        result.save(db, save)
        logging.getLogger(__name__).info("Saved as %r: see the views saved_replays, saved_cells and saved_tools.", save)
    emit(result.details() if details else result, format)
