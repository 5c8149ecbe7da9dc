"""`bohm learn`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bohm.cli.options import ForceOption, StudyOption
from bohm.cli.output import Format, FormatOption, emit

commands = typer.Typer()


@commands.command()
def learn(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE", help="A trace database, or a table of problem, text, model, passed and perhaps cost."
        ),
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Where to write the policy, such as policy.json.")
    ] = None,
    allow: Annotated[
        float | None,
        Option(metavar="POINTS", help="Learn the cheapest policy that loses at most this to the best single tool."),
    ] = None,
    figure: Annotated[Path | None, Option(metavar="FILE", help="Also draw cost against quality, as SVG.")] = None,
    study: StudyOption = None,
    benchmark: Annotated[str | None, Option(metavar="NAME", help="Only this benchmark's problems.")] = None,
    column: Annotated[
        list[str] | None, Option(metavar="FIELD=NAME", help="The table's own name for a column. May be repeated.")
    ] = None,
    threshold: Annotated[float | None, Option(metavar="X", help="The lowest score that counts as a pass.")] = None,
    force: ForceOption = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Learn which tool to send each problem to, offline.

    The result is a policy: a router that reads a problem's text and picks a tool, with no model call.
    """
    from bohm.policy import learning
    from bohm.tables import parse_columns

    learnt = learning.learn(
        source,
        output,
        allow=allow,
        study=study,
        benchmark=benchmark,
        columns=parse_columns(column or ()),
        threshold=threshold,
        figure=figure,
        force=force,
    )
    emit(learnt, format)
    typer.echo(f"Wrote {output}." if output else "To keep the policy, add -o policy.json.", err=True)
    if learnt.curve and not figure:
        typer.echo("To draw cost against quality, add --figure cost.svg.", err=True)
