"""`bohm report`."""

from pathlib import Path
from typing import Annotated

import typer

from bohm.attribution.settings import ETA
from bohm.cli import options
from bohm.cli.output import Format, FormatOption, emit

commands = typer.Typer()


@commands.command()
def report(
    db: options.Database,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The page.")] = Path("report.html"),
    export: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write figures as SVG, and tables as CSV and LaTeX.")
    ] = None,
    no_text: Annotated[
        bool, typer.Option("--no-text", help="Quote no problem, reply, tool call or error message.")
    ] = False,
    learn: Annotated[
        bool, typer.Option("--learn", help="Add what a router learnt as by `bohm learn` would pass at each cost.")
    ] = False,
    force: options.ForceOption = False,
    study: options.StudyOption = None,
    driver: options.DriversOption = None,
    benchmark: options.BenchmarksOption = None,
    context: options.ContextOption = None,
    by_context: options.ByContextOption = False,
    since: options.SinceOption = None,
    until: options.UntilOption = None,
    hierarchy: options.HierarchyOption = None,
    eta: options.EtaOption = ETA,
    seeds: options.SeedsOption = None,
    in_order: options.InOrderOption = False,
    signal: options.SignalOption = options.Signal.GRADER,
    format: FormatOption = Format.TABLE,
) -> None:
    """Write the findings as one HTML file, which opens offline."""
    from bohm.report import write_report

    written = write_report(
        db,
        output,
        study,
        export=export,
        text=not no_text,
        learn=learn,
        force=force,
        driver=driver,
        benchmark=benchmark,
        context=context,
        by_context=by_context,
        since=since,
        until=until,
        hierarchy=hierarchy,
        eta=eta,
        seeds=seeds,
        in_order=in_order,
        signal=signal.value,
    )
    emit(written, format)
