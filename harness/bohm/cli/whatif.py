"""`bohm whatif`."""

from typing import Annotated

import typer

from bohm.cli.options import BenchmarksOption, Database, DriversOption, SinceOption, StudyOption, UntilOption
from bohm.cli.output import Format, FormatOption, emit
from bohm.errors import BohmError

commands = typer.Typer()


@commands.command()
def whatif(
    db: Database,
    without: Annotated[
        list[str] | None, typer.Option(metavar="TOOL", help="Take this tool or group away. May be repeated.")
    ] = None,
    share: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL=0.2", help="Send this share of the requests to the tool. May be repeated."),
    ] = None,
    uniform: Annotated[
        bool, typer.Option("--uniform", help="Pick at random among the tools that no other option names.")
    ] = False,
    study: StudyOption = None,
    driver: DriversOption = None,
    benchmark: BenchmarksOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Forecast the pass rate and cost of another routing, offline."""
    from bohm.analysis import whatif as analysis

    result = analysis.whatif(
        db,
        study,
        without=without,
        share=_shares(share or []),
        uniform=uniform,
        driver=driver,
        benchmark=benchmark,
        since=since,
        until=until,
    )
    emit(result, format)


def _shares(given: list[str]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for text in given:
        tool, _, number = (part.strip() for part in text.rpartition("="))
        if tool in shares:
            raise BohmError(f"--share names {tool!r} twice. Give each tool one share.")
        try:
            shares[tool] = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            tool = ""
        if not tool:
            raise BohmError(f"--share {text!r} is not a tool and a share. Write it as TOOL=0.2 or TOOL=20%.")
    return shares
