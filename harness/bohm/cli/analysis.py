"""`bohm replay`."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bohm.cli.output import Format, FormatOption, emit

commands = typer.Typer()


class Signal(StrEnum):
    GRADER = "grader"
    VERDICT = "verdict"


def _option(help: str, metavar: str = "NAME") -> object:
    return typer.Option(help=help, metavar=metavar, show_default=False)


ETA = 0.05  # as in attribution.settings, which is too slow to import for --help

Database = Annotated[Path, typer.Argument(metavar="DB", help="A trace database.")]
StudyOption = Annotated[str | None, _option("Only this study.")]
DriverOption = Annotated[str | None, _option("Only this driver's cells.")]
BenchmarkOption = Annotated[str | None, _option("Only this benchmark's cells.")]
ContextOption = Annotated[str | None, _option("Only the problems of this context, such as a subject.")]
ByContextOption = Annotated[bool, typer.Option("--by-context", help="Split every cell by context.")]
HierarchyOption = Annotated[Path | None, _option("Replay under this hierarchy: JSON, TOML or a table.", "FILE")]
EtaOption = Annotated[float, typer.Option(metavar="X", help="The learning rate.")]
SeedsOption = Annotated[int | None, _option("Shuffles to average: about 2,000 by default, 20 in the paper.", "N")]
InOrderOption = Annotated[bool, typer.Option("--in-order", help="Replay once, in logged order.")]
SignalOption = Annotated[
    Signal, typer.Option(case_sensitive=False, help="What BOHM learns from: the grade, or the driver's read-back.")
]


@commands.command()
def replay(
    db: Database,
    study: StudyOption = None,
    driver: DriverOption = None,
    benchmark: BenchmarkOption = None,
    context: ContextOption = None,
    by_context: ByContextOption = False,
    details: Annotated[bool, typer.Option("--details", help="Show every cell in full, as one or two are.")] = False,
    hierarchy: HierarchyOption = None,
    eta: EtaOption = ETA,
    seeds: SeedsOption = None,
    in_order: InOrderOption = False,
    signal: SignalOption = Signal.GRADER,
    save: Annotated[str | None, _option("Keep the result in the database under this name, for `bohm query`.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Attribution, intervals and a verdict for each driver, offline."""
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
    )
    if save is not None:
        result.save(db, save)
        logging.getLogger(__name__).info("Saved as %r: see the views saved_replays, saved_cells and saved_tools.", save)
    emit(result.details() if details else result, format)
