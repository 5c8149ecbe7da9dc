"""The commands that put traces in, take them out and look at them."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from bohm.cli.options import Database, ForceOption, StudyOption
from bohm.cli.output import Format, FormatOption, emit
from bohm.errors import BohmError

commands = Typer()
_name, _file = partial(Option, metavar="NAME"), partial(Option, metavar="FILE")


@commands.command("query")
def query_command(
    db: Database,
    sql: Annotated[str | None, Argument(metavar="SQL", help="One SELECT. Leave it out to list the views.")] = None,
    file: Annotated[Path | None, _file("--file", "-f", help="Read the SQL from this file.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Run read-only SQL on a trace database, also during a run."""
    from bohm.store.query import query

    if sql is not None and file is not None:
        raise BohmError("Give SQL or --file, not both.")
    emit(query(db, file.read_text("utf-8-sig", errors="replace") if file else sql), format)


@commands.command("show")
def show_command(
    db: Database,
    route: Annotated[str | None, Argument(metavar="ROUTE", help="A route_id, or the start of one.")] = None,
    study: StudyOption = None,
    driver: Annotated[str | None, _name(help="Only this driver.")] = None,
    benchmark: Annotated[str | None, _name(help="Only this benchmark.")] = None,
    problem: Annotated[str | None, _name(help="Only this problem.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show one route, from the driver's prompt to the grade."""
    from bohm.store.show import show_route

    emit(show_route(db, route, study=study, driver=driver, benchmark=benchmark, problem=problem), format)


@commands.command("import")
def import_command(
    db: Annotated[Path, _file(help="The trace database to add to. It is made if need be.")],
    files: Annotated[
        list[Path] | None,
        Argument(metavar="FILE", help="Logs of agents, routers or evals; tables of outcomes; or trace databases."),
    ] = None,
    outcomes: Annotated[Path | None, _file(help="A table of trace or session ids and their outcomes.")] = None,
    text: Annotated[bool, Option("--text", help="Also store requests, and tool calls' arguments and results.")] = False,
    hierarchy: Annotated[Path | None, _file(help="The tools' groups, as JSON, TOML or a table.")] = None,
    column: Annotated[
        list[str] | None, Option(metavar="FIELD=NAME", help="Your name for a field, as in passed=ok. Repeatable.")
    ] = None,
    threshold: Annotated[float | None, Option(metavar="X", help="The lowest score that counts as a pass.")] = None,
    study: Annotated[str | None, _name(help="The study to file the rows under.")] = None,
    driver: Annotated[str | None, _name(help="The router or agent whose routes these are.")] = None,
    benchmark: Annotated[str | None, _name(help="The benchmark to file the rows under.")] = None,
    tool: Annotated[str | None, _name(help="A name for the one model whose outcomes these are.")] = None,
    read_as: Annotated[str | None, _name("--as", help="The format, such as routes, if its content misleads.")] = None,
    append: Annotated[bool, Option("--append", help="The log only looks like an earlier one: add every row.")] = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Add logs that you have to a trace database.

    An import is all or nothing, and adds nothing twice.
    """
    from bohm.ingest.importing import import_files
    from bohm.tables import parse_columns

    imported = import_files(
        files or (),
        db,
        outcomes=outcomes,
        text=text,
        hierarchy=hierarchy,
        columns=parse_columns(column or ()),
        threshold=threshold,
        study=study,
        driver=driver,
        benchmark=benchmark,
        tool=tool,
        format=read_as,
        append=append,
    )
    emit(imported, format)


@commands.command("export")
def export_command(
    db: Database,
    output: Annotated[Path, _file("--output", "-o", help="A .csv, .tsv, .parquet or .jsonl file.")],
    study: StudyOption = None,
    force: ForceOption = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Write the routes as a table, with no problem text."""
    from bohm.ingest.export import export_routes

    emit(export_routes(db, output, study=study, force=force), format)
