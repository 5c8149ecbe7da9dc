"""Write docs/reference from the code: `make docs`. Whatever lacks a description is refused."""

import ast
import dataclasses
import inspect
import json
import re
import sys
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cache
from importlib import resources
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import duckdb
import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import bohm
from bohm.cli import app
from bohm.store import schema
from bohm.study.settings import DRIVER_KINDS, SECTIONS, TOOL_KINDS, Study

FOLDER = Path(__file__).with_name("reference")
TYPE_NAMES = {str: "text", int: "integer", float: "number", bool: "true or false", Path: "path"}
BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
ENDINGS = {
    "_low": "The low end of the 95% interval of `{}`.",
    "_high": "The high end of the 95% interval of `{}`.",
    "_real": "Whether the interval of `{}` excludes zero.",
}


def table(header: str, rows: Iterable[Sequence[str]]) -> str:
    lines = [header.split(", "), ["---"] * len(header.split(", ")), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def described(what: str, description: str | None) -> str:
    if not description:
        raise LookupError(f"{what} has no description. The top of its page in docs/reference says where to write one.")
    return description


def commands() -> Iterator[str]:
    yield "# Commands"
    yield "`bohm COMMAND --help` prints the same. The [glossary](../glossary.md) explains the terms."
    group = typer.main.get_command(app)
    rows = ([f"[`{name}`](#bohm-{name})", command.help.split("\n")[0]] for name, command in group.commands.items())
    yield table("Command, Does", rows)
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=f"bohm {name}", help_option_names=[])
        yield f"## bohm {name}"
        yield f"`bohm {name} {' '.join(command.collect_usage_pieces(context))}`"
        yield inspect.cleandoc(described(name, command.help))
        rows = ([f"`{option}`", described(option, meaning)] for option, meaning in command.help_rows(context))
        yield table("Argument or option, Meaning", rows)


@cache
def classes_in(module: str) -> tuple[dict[str, ast.ClassDef], list[str]]:
    """A module's classes by name, and its lines."""
    source = inspect.getsource(sys.modules[module])
    return {node.name: node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)}, source.splitlines()


@cache
def field_notes(kind: type) -> dict[str, str]:
    """The docstring under each field of a class and its bases, or else the comment beside it."""
    notes: dict[str, str] = {}
    for base in filter(lambda base: base.__module__.startswith("bohm."), reversed(kind.__mro__)):
        classes, lines = classes_in(base.__module__)
        body = classes[base.__name__].body
        for statement, following in zip(body, [*body[1:], None], strict=True):
            match statement, following:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str() as note)):
                    notes[name] = " ".join(note.split())
                case ast.AnnAssign(ast.Name(name)), _:
                    if comment := lines[statement.end_lineno - 1].partition("  # ")[2]:
                        notes[name] = comment
    return notes


def own_docstring(kind: type) -> str:
    classes, _ = classes_in(kind.__module__)
    return ast.get_docstring(classes[kind.__name__]) or ""


def type_in_words(hint: Any) -> str:
    origin, parts = get_origin(hint), [part for part in get_args(hint) if part not in (NoneType, ...)]
    if origin is Annotated:
        return type_in_words(parts[0]) + bounds(parts[1:])
    if origin in (Union, UnionType):
        return " or ".join(filter(None, map(type_in_words, parts)))
    if origin is Literal:
        return ", ".join(f"`{json.dumps(choice)}`" for choice in parts)
    if origin is tuple and len(parts) > 1:
        return "pair"
    if origin in (list, tuple, Sequence):
        return f"list of {type_in_words(parts[0])}"
    if origin in (dict, Mapping):
        return f"table of {type_in_words(parts[1])}"
    if origin is Callable:  # only Python can give one
        return ""
    if dataclasses.is_dataclass(hint) and hint.__module__.startswith("bohm.analysis"):
        return f"[{hint.__name__}](#{hint.__name__.lower()})"
    if isinstance(hint, type) and issubclass(hint, Enum):
        return ", ".join(f"`{json.dumps(member.value)}`" for member in hint)
    if dataclasses.is_dataclass(hint) or (isinstance(hint, type) and issubclass(hint, BaseModel)):
        return "table"
    return TYPE_NAMES.get(hint, "any")


def bounds(constraints: Iterable[object]) -> str:
    limits = [(sign, getattr(given, name, None)) for given in constraints for name, sign in BOUNDS.items()]
    return ",".join(f" {sign} {limit:,}" for sign, limit in limits if limit is not None and limit < 2**63)


def default_in_words(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if default in (None, "", (), {}) or isinstance(default, BaseModel):
        return ""
    if "{problem}" in str(default):
        return "[built in](../../harness/bohm/actors/prompts.py)"
    return f"`{json.dumps(default, default=str)}`"


def settings_of(title: str, kind: type[BaseModel], skip: Iterable[str] = ()) -> Iterator[str]:
    yield f"## {title}"
    yield own_docstring(kind)
    fields = {name: field for name, field in kind.model_fields.items() if name not in skip}
    # The loader fills these in from a name.
    filled_in = ("name", "kind")
    rows = (
        [
            f"`{name}`",
            type_in_words(field.annotation) + bounds(field.metadata),
            "" if name in filled_in else default_in_words(field),
            described(f"{kind.__name__}.{name}", field.description or field_notes(kind).get(name)),
        ]
        for name, field in sorted(fields.items(), key=lambda item: not item[1].is_required())
    )
    yield table("Setting, Type, Default, Meaning", rows)


def settings() -> Iterator[str]:
    def inner(kind: type[BaseModel], name: str) -> type[BaseModel]:
        hint = kind.model_fields[name].annotation
        return next(part for part in (*get_args(hint), hint) if issubclass(part, BaseModel))

    yield "# Settings of the study file"
    yield "[Studies](../studies.md) explains the file. A driver's or tool's settings say what kind it is."
    yield from settings_of("Top level", Study, skip=[*SECTIONS, "budget"])
    yield from settings_of("`[budget]`", inner(Study, "budget"))
    yield from settings_of("`[endpoints.NAME]`", inner(Study, "endpoints"))
    for section, kinds in ("drivers", DRIVER_KINDS), ("tools", TOOL_KINDS):
        for kind in sorted(kinds, key=lambda kind: (kind.markers[0] != "model", kind.markers)):
            markers = " and ".join(f"`{marker}`" for marker in kind.markers)
            yield from settings_of(f"`[{section}.NAME]` with {markers}", kind, skip=["name"])
    yield from settings_of("`[benchmarks.NAME]`", benchmark := inner(Study, "benchmarks"))
    yield from settings_of("`[benchmarks.NAME.judge]`", judge := inner(benchmark, "judge"))
    yield from settings_of("A model's `price`", inner(judge, "price"))


def database() -> Iterator[str]:
    notes = tomllib.loads((resources.files("bohm.store") / "columns.toml").read_text("utf-8"))
    shared = notes.pop("any")
    with duckdb.connect() as connection:
        schema.migrate(connection, [])
        kinds = dict(connection.execute("SELECT table_name, table_type FROM information_schema.tables").fetchall())
        columns = {name: connection.execute(f"DESCRIBE {name}").fetchall() for name in kinds}
    if strays := kinds.keys() ^ notes.keys():
        raise LookupError(f"store/columns.toml and the schema differ in: {', '.join(sorted(strays))}")

    def meaning(name: str, column: str) -> str:
        known = shared | notes.get(notes[name].get("like"), {}) | notes[name]
        for ending, words in ENDINGS.items():
            if column.endswith(ending):
                return words.format(column.removesuffix(ending))
        return described(f"{name}.{column}", known.get(column))

    yield "# Views and tables"
    yield "[The trace database](../traces.md) says how to query them, and what holds for them all."
    for title, kind in ("Views", "VIEW"), ("Tables", "BASE TABLE"):
        yield f"## {title}"
        for name in (name for name in notes if kinds[name] == kind):
            yield f"### `{name}`"
            yield notes[name]["about"]
            rows = (
                [f"`{column}`", re.sub(r"\(.*\)", "", type), meaning(name, column)]
                for column, type, *_ in columns[name]
            )
            yield table("Column, Type, Meaning", rows)


def call_of(name: str, target: Callable[..., object]) -> str:
    parameters = [given for given in inspect.signature(target).parameters.values() if given.name != "self"]
    bare = [given.replace(annotation=given.empty) for given in parameters]
    return f"`{name}{inspect.Signature(bare)}`"


def prose_of(docstring: str) -> str:
    prose, prompt, example = docstring.partition(">>> ")
    return f"{prose}```pycon\n{prompt}{example}\n```" if example else prose


def python() -> Iterator[str]:
    yield "# Python names"
    yield "All are in the package `bohm`. [Python](../api.md) says what they have in common."
    for name in sorted(bohm.__all__, key=str.lower):
        target = getattr(bohm, name)
        yield f"## {name}"
        if not (inspect.isclass(target) and issubclass(target, Exception)) and not dataclasses.is_dataclass(target):
            yield call_of(name, target)
        yield prose_of(described(name, inspect.getdoc(target)))
        methods = {key: getattr(target, key) for key in vars(target) if not key.startswith("_")}
        rows = [
            [call_of(key, method), " ".join(inspect.getdoc(method).partition(">>> ")[0].split())]
            for key, method in methods.items()
            if inspect.isroutine(method) and callable(method) and method.__doc__
        ]
        if rows:
            yield table("Method, Does", rows)


def results() -> Iterator[str]:
    def named_in(hint: Any) -> Iterator[type]:
        if dataclasses.is_dataclass(hint) and hint.__module__.startswith("bohm.analysis"):
            yield hint
        for part in get_args(hint):
            yield from named_in(part)

    yield "# Fields of results"
    yield (
        "`replay`, `compare` and `whatif` give the first three objects, and `--format json` has the same fields. Rates "
        "run from 0 to 1, points are percentage points, an interval is the pair of its 95% bounds, and what is not "
        "known is null."
    )
    kinds = [get_type_hints(function)["return"] for function in (bohm.replay, bohm.compare, bohm.whatif)]
    for kind in kinds:  # grows as the fields name further kinds
        hints = get_type_hints(kind)
        names = [field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")]
        kinds += dict.fromkeys(inner for name in names for inner in named_in(hints[name]) if inner not in kinds)
        yield f"## {kind.__name__}"
        yield own_docstring(kind)
        rows = ([f"`{name}`", type_in_words(hints[name]), field_notes(kind).get(name, "")] for name in names)
        yield table("Field, Type, Note", rows)


SOURCES = {
    commands: "the help in harness/bohm/cli",
    settings: "the docstring under each setting",
    database: "harness/bohm/store/columns.toml",
    python: "the docstrings",
    results: "the comment beside each field",
}


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{page.__name__}.md": "\n\n".join(
            [f"<!-- `make docs` writes this from {source}. -->", *filter(None, page())]
        )
        + "\n"
        for page, source in SOURCES.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
