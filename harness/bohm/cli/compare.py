"""`bohm compare`."""

from typing import Annotated

import typer

from bohm.cli.options import BenchmarksOption, Database, SinceOption, StudyOption, UntilOption
from bohm.cli.output import Format, FormatOption, emit

commands = typer.Typer()


@commands.command()
def compare(
    db: Database,
    a: Annotated[str, typer.Argument(metavar="A", help="A driver, STUDY/DRIVER, or a study.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The one to set it against.")],
    study: StudyOption = None,
    benchmark: BenchmarksOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    details: Annotated[bool, typer.Option("--details", help="List every problem on which they differ.")] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Say whether driver A is better than driver B, offline.

    Compares pass rate, cost and time, on the problems that both have.
    """
    from bohm.analysis.comparing import compare

    result = compare(db, a, b, study, benchmark=benchmark, since=since, until=until)
    emit(result.details() if details else result, format)
