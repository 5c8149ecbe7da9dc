"""The `--format` option and what it prints."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from bohm.present import Result


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


FormatOption = Annotated[
    Format, typer.Option("--format", metavar="table|json|csv", case_sensitive=False, help="For people, or data alone.")
]


def emit(result: Result, format: Format) -> None:
    if format is Format.JSON:
        import json

        print(json.dumps(result.to_json(), indent=2, allow_nan=False, default=str))
    elif format is Format.CSV:
        sys.stdout.write(result.main_table().to_csv())
    else:
        result.print()
