"""Reading a study file and the files that it includes."""

import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bohm.errors import BohmError, suggest
from bohm.ingest.outcomes import is_database
from bohm.study.settings import SECTIONS, Study

StudySource = str | Path | Mapping[str, Any]
MAX_INCLUDE_DEPTH = 20


def load_study(source: StudySource, kind: type[Study] = Study) -> Study:
    """The checked study, from a file or from the same settings as a dict."""
    if isinstance(source, Mapping):
        settings, where = _with_includes(source, Path("the study").absolute(), ()), "The study"
    else:
        path = Path(source).expanduser()
        settings, where = {"name": path.stem} | _read(path.absolute(), ()), str(path)
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise BohmError(f"{where} cannot be used.\n" + "\n".join(_explain(error))) from None


def database_for(source: StudySource, study: Study, db: str | Path | None) -> Path:
    """By default beside the study file, so that a run from another folder does not pay again."""
    if db is not None:
        return Path(db).expanduser()
    return (
        Path(f"{study.name}.duckdb")
        if isinstance(source, Mapping)
        else Path(source).expanduser().with_suffix(".duckdb")
    )


def _read(path: Path, including: tuple[Path, ...]) -> dict[str, Any]:
    if not path.is_file():
        hint = (
            f"{including[-1].name} includes it; paths start at that file." if including else "`bohm init` writes one."
        )
        raise BohmError(f"There is no study file {path}. {hint}")
    if path.resolve() in map(Path.resolve, including) or len(including) > MAX_INCLUDE_DEPTH:
        raise BohmError(f"{path} includes itself, or lies over {MAX_INCLUDE_DEPTH} includes deep. Remove an include.")
    if is_database(path):
        raise BohmError(f"{path} is a database. Name its study file, or see its results with: bohm replay {path}")
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise BohmError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "Each name may be used once." if "twice" in str(error) else "Text needs straight quotes, and paths /."
        raise BohmError(f"{path} is not valid TOML: {error}. {hint}") from None
    return _with_includes(settings, path, including)


def _with_includes(settings: Mapping[str, Any], path: Path, including: tuple[Path, ...]) -> dict[str, Any]:
    own = with_paths_changed(settings, lambda named: path.parent / named.expanduser())
    includes = own.pop("include", [])
    merged: dict[str, Any] = {}
    parts = [
        _read(path.parent / Path(str(name)).expanduser(), (*including, path))
        for name in (includes if isinstance(includes, list) else [includes])
    ]
    for part in (*parts, own):
        for key, value in part.items():
            if key in SECTIONS and isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
                if twice := value.keys() & merged[key].keys():
                    raise BohmError(f"{key}.{min(twice)} is defined twice, by {path.name} or its includes. Rename one.")
                value = {**merged[key], **value}
            merged[key] = value
    return merged


def with_paths_changed(settings: Mapping[str, Any], change: Callable[[Path], object]) -> dict[str, Any]:
    def changed(key: str, value: Any) -> Any:
        if key == "recorded" and isinstance(value, Mapping):
            return {benchmark: changed(key, path) for benchmark, path in value.items()}
        is_path = isinstance(value, str | Path) and (
            key in ("path", "data", "recorded", "policy", "folder")
            or (key in ("function", "grader") and ".py:" in str(value))
            or (key == "python" and "/" in str(value))
        )
        return str(change(Path(value))) if is_path else value

    result = dict(settings)
    for section in SECTIONS:
        if isinstance(tables := settings.get(section), Mapping):
            result[section] = {
                name: {key: changed(key, value) for key, value in _with_folder(table).items()}
                if isinstance(table, Mapping)
                else table
                for name, table in tables.items()
            }
    return result


def _with_folder(table: Mapping[str, Any]) -> Mapping[str, Any]:
    """A server is started in the folder of the file that names it."""
    return {"folder": ".", **table} if "mcp" in table else table


def _explain(error: ValidationError) -> list[str]:
    lines = []
    for fault in error.errors():
        field, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "missing":
            message = f"this is required. Add {f'a table [{field}.NAME]' if field in SECTIONS else 'it'}."
        elif fault["type"] == "literal_error" and isinstance(fault["input"], str):
            choices = fault["ctx"]["expected"].split("'")[1::2]
            message = f"{fault['input']!r} is not a choice. {suggest(fault['input'], choices)}"
        lines.append(f"  {field}: {message}" if field else f"  {message}")
    return lines
