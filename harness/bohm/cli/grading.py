"""`bohm grade`."""

from pathlib import Path
from typing import Annotated

import typer

from bohm.cli.output import Format, FormatOption, emit
from bohm.errors import BohmError

commands = typer.Typer()
_GRADERS = "For custom: exact, number, choice, math, includes, regex, python, or a function as FILE.py:NAME."


@commands.command()
def grade(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="The benchmark, such as mmlu, math, mbpp, livecodebench or custom.")
    ],
    answers: Annotated[
        Path, typer.Option(metavar="FILE", help="JSON lines, or any table, of `problem` and `response`.")
    ],
    problems: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A local file of the problems, in place of the Hugging Face hub."),
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="NAME", help="The benchmark's variant, such as release_v6 or full.")
    ] = None,
    python: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The interpreter that has the solutions' libraries.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="X", help="CPU time for a run, in place of the benchmark's.")
    ] = None,
    memory_mb: Annotated[int | None, typer.Option(metavar="N", help="Memory for a run.  [default: 4096]")] = None,
    grader: Annotated[str | None, typer.Option(metavar="NAME", help=_GRADERS)] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="FIELD=NAME", help="For custom: a column's name.")] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Grade as this study's benchmark KIND does.")
    ] = None,
    db: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where --study keeps its judge's calls, if not beside it.")
    ] = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Grade on this Dask cluster.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Grade a file of answers, running any code in the sandbox."""
    from bohm.problems.answers import grade
    from bohm.tables import parse_columns

    given = {"config": config, "python": python, "seconds": seconds, "memory_mb": memory_mb, "grader": grader}
    settings = {name: value for name, value in given.items() if value is not None}
    if study:
        from bohm.study.outside_answers import grade_by_study

        if settings or problems or column:
            raise BohmError("With --study, its file says how to grade. Remove the other options, or --study.")
        graded = grade_by_study(study, kind, answers, db, cluster=cluster)
    else:
        columns = parse_columns(column or ())
        graded = grade(kind, answers, problems=problems, cluster=cluster, columns=columns, **settings)
    emit(graded, format)
    if unknown := [row for row in graded.rows if row.status == "unknown"]:
        raise BohmError(f"{len(unknown)} answers have no grade. {unknown[0].reason} Run the command again.")
    if all(row.passed is None for row in graded.rows):
        causes = (f"Problem {row.problem}: {row.reason}." for row in graded.rows)
        raise BohmError(f"Nothing could be graded. {next(causes, f'{answers} holds no answers.')}")
