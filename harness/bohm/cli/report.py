"""`bohm report`."""

from pathlib import Path
from typing import Annotated

import typer

from bohm.cli import analysis as shared
from bohm.cli.output import Format, FormatOption, emit

commands = typer.Typer()


@commands.command()
def report(
    db: shared.Database,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The page.")] = Path("report.html"),
    export: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write figures as SVG, and tables as CSV and LaTeX.")
    ] = None,
    no_text: Annotated[bool, typer.Option("--no-text", help="Quote no problem, reply or error message.")] = False,
    study: shared.StudyOption = None,
    driver: shared.DriverOption = None,
    benchmark: shared.BenchmarkOption = None,
    context: shared.ContextOption = None,
    by_context: shared.ByContextOption = False,
    hierarchy: shared.HierarchyOption = None,
    eta: shared.EtaOption = shared.ETA,
    seeds: shared.SeedsOption = None,
    in_order: shared.InOrderOption = False,
    signal: shared.SignalOption = shared.Signal.GRADER,
    format: FormatOption = Format.TABLE,
) -> None:
    """Write the findings as one HTML file, which opens offline and prints."""
    from bohm.report import write_report

    written = write_report(
        db,
        output,
        study,
        export=export,
        text=not no_text,
        driver=driver,
        benchmark=benchmark,
        context=context,
        by_context=by_context,
        hierarchy=hierarchy,
        eta=eta,
        seeds=seeds,
        in_order=in_order,
        signal=signal.value,
    )
    emit(written, format)
