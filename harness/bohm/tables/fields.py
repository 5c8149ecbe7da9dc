"""Which of a table's columns holds which field."""

from collections.abc import Iterable, Mapping, Sequence

from bohm.errors import BohmError, suggest
from bohm.tables.table import InputTable


def parse_columns(pairs: Iterable[str]) -> dict[str, str]:
    """The values of a repeated `--column FIELD=NAME` option."""
    columns = {}
    for pair in pairs:
        field, equals, name = pair.partition("=")
        if not equals:
            raise BohmError(f"--column takes FIELD=NAME, such as passed=is_correct, and not {pair!r}.")
        columns[field.strip()] = name.strip()
    return columns


def find_fields(table: InputTable, fields: Mapping[str, Sequence[str]], chosen: Mapping[str, str]) -> dict[str, str]:
    """The column of each field that the table has: the chosen one, else its own name, else one of its other names.

    A field that is chosen as "" is left out.
    """
    for field in chosen.keys() - fields.keys():
        raise BohmError(f"--column {field}=…: there is no field {field!r}. {suggest(field, fields)}")
    found = {field: table.require(name) for field, name in chosen.items() if name}
    for field in (field for field in fields if field not in chosen):
        # A context only labels rows, so its column can serve another field too.
        taken = [column for other, column in found.items() if other != "context"]
        names = [field] if table.find(field) else fields[field]
        columns = [column for name in names if (column := table.find(name)) and column not in taken]
        if len(columns) > 1:
            either = " or ".join(columns)
            raise BohmError(f"In {table.name}, {field} could be {either}. Choose with --column {field}=NAME.")
        if columns:
            found[field] = columns[0]
    return found
