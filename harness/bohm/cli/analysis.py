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


@commands.command()
def replay(
    db: Annotated[Path, typer.Argument(metavar="DB", help="The trace database.")],
    study: Annotated[str | None, _option("Only this study.")] = None,
    driver: Annotated[str | None, _option("Only this driver's cells.")] = None,
    benchmark: Annotated[str | None, _option("Only this benchmark's cells.")] = None,
    context: Annotated[str | None, _option("Only the problems of this context, such as a subject.")] = None,
    by_context: Annotated[bool, typer.Option("--by-context", help="Split every cell by context.")] = False,
    details: Annotated[bool, typer.Option("--details", help="Show every cell in full, as one or two are.")] = False,
    hierarchy: Annotated[Path | None, _option("Replay under this hierarchy: JSON, TOML or a table.", "FILE")] = None,
    eta: Annotated[float, typer.Option(metavar="X", help="The learning rate.")] = 0.05,
    seeds: Annotated[int | None, _option("Shuffles to average; the paper has 20.  [default: 2000]", "N")] = None,
    in_order: Annotated[bool, typer.Option("--in-order", help="Replay once, in logged order.")] = False,
    signal: Annotated[
        Signal, typer.Option(case_sensitive=False, help="What BOHM learns from: the grade, or the driver's read-back.")
    ] = Signal.GRADER,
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
