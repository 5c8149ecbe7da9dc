"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Signal(StrEnum):
    GRADER = "grader"
    VERDICT = "verdict"


def _option(help: str, metavar: str = "NAME") -> object:
    return typer.Option(help=help, metavar=metavar, show_default=False)


Database = Annotated[
    Path, typer.Argument(metavar="DB", help="A trace database, as `bohm run` or `bohm import` writes it.")
]
StudyOption = Annotated[str | None, _option("Only this study.")]
ContextOption = Annotated[str | None, _option("Only the problems of this context, such as a subject.")]
ByContextOption = Annotated[bool, typer.Option("--by-context", help="Give each context its own result.")]
HierarchyOption = Annotated[Path | None, _option("Other groups for the tools, as JSON, TOML or a table.", "FILE")]
EtaOption = Annotated[float, typer.Option(metavar="X", help="How far one outcome moves BOHM's weights.")]
SeedsOption = Annotated[
    int | None,
    _option("Orders of the routes that BOHM is averaged over: about 2,000 by default, 20 in the paper.", "N"),
]
InOrderOption = Annotated[bool, typer.Option("--in-order", help="Give BOHM the routes once, in logged order.")]
SignalOption = Annotated[
    Signal,
    typer.Option(
        metavar="grader|verdict",
        case_sensitive=False,
        help="What BOHM learns from: the grade, or the driver's own judgement (read_back in the study file).",
    ),
]
SinceOption = Annotated[str | None, _option("Only the routes from this time on, such as 2026-03-01 (UTC).", "TIME")]
UntilOption = Annotated[str | None, _option("Only the routes up to this time. A date counts in full.", "TIME")]
DriversOption = Annotated[list[str] | None, _option("Only this driver. May be repeated.")]
BenchmarksOption = Annotated[list[str] | None, _option("Only this benchmark. May be repeated.")]
DetailsOption = Annotated[bool, typer.Option("--details", help="Show all the evidence.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace files that bohm did not write.")]
