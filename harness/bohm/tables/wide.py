"""Wide pass matrices, which have a row for each problem and a column for each model."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from bohm.errors import BohmError
from bohm.tables import spelling
from bohm.tables.sql import exists, literal
from bohm.tables.table import InputTable

LABELS = ("problem", "context", "benchmark", "repeat")
_IS_OUTCOME = spelling.is_among("c0", spelling.PASSED + spelling.FAILED)
_IS_WORDS = f"regexp_matches(c0, '\\pL\\pL') AND NOT {_IS_OUTCOME}"
_MEASURE = re.compile(
    r"^(reward|rating|value|label|feedback|ok|done|resolved|click(ed)?|errors?|status|temperature|confidence)$"
    r"|(^|[_ ])(cost|spend|latency|duration|tokens|propensity|timestamp|id)([_ ]|$)|^(is|has)[_ ]",
    re.IGNORECASE,
)


def holds_ids(table: InputTable) -> bool:
    """Whether the first column has no name, or else a different whole number or word in each of several rows."""
    is_score = "contains(c0, '.') AND try_cast(c0 AS DOUBLE) IS NOT NULL"
    [(differ, scores)] = table.select(f"SELECT count(DISTINCT c0) = count(*), bool_or({is_score}) FROM data")
    return table.columns[0] in ("", "index", "Unnamed: 0") or (differ and not scores and len(table) > 2)


def holds_picks(table: InputTable, labels: Collection[str]) -> bool:
    """Whether the first rows have a column of recurring names and just one of outcomes, as a log does."""
    others = _cells(place for place, name in enumerate(table.columns) if name not in labels)
    [(outcomes, scores, names)] = table.select(f"""
        SELECT count(*) FILTER (is_outcome), count(*) FILTER (is_score), count(*) FILTER (is_name) FROM (
        SELECT bool_and({_IS_OUTCOME}) AS is_outcome,
               bool_or({_IS_OUTCOME} OR try_cast(replace(c0, ',', '.') AS DOUBLE) <= 1 OR c0[-1] = '%') AS is_score,
               bool_and({_IS_WORDS}) AND count(DISTINCT c0) BETWEEN 2 AND count(*) - 1 AS is_name
        FROM (SELECT unnest(cells) AS c0, generate_subscripts(cells, 1) AS place
              FROM (SELECT {others} AS cells FROM data LIMIT 200))
        WHERE NOT {spelling.is_among("c0", spelling.UNKNOWN)} GROUP BY place)""")
    return bool(names and (outcomes == 1 or scores < 2))


def holds_records(table: InputTable, labels: Collection[str]) -> bool:
    """Whether its columns are the fields of a program's records, and no models: nested, or named like measures."""
    places = [place for place, name in enumerate(table.columns) if name not in labels]
    if any(_MEASURE.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", table.columns[place])) for place in places):
        return True
    cells = f"SELECT unnest({_cells(places)}) AS cell FROM (FROM data LIMIT 200)"
    return exists(table.connection, f"({cells}) WHERE cell[1] IN ('[', '{{') AND json_valid(cell)")


def _cells(places: Iterable[int]) -> str:
    return f"[{', '.join(f'c{place}' for place in places)}]::VARCHAR[]"


def stack_models(table: InputTable, found: Mapping[str, str], threshold: float | None) -> list[str]:
    """Make the table `stacked`: row, place (of the column), model and score. Returns notes of what is left out.

    The columns are read as one, so that a thousand models cost no more queries than two.
    """
    if "model" in found:
        raise BohmError(
            f"{table.name} has a column {found['model']!r} but none named 'passed'. Name it with --column passed=NAME. "
            "A wide matrix has a row for each problem and a column for each model."
        )
    width, (places, notes) = len(table.columns), _model_places(table, found)
    cells = f"SELECT row * {width} + place AS row, c0 FROM unstacked WHERE place IN (SELECT unnest({places}))"
    stacked = InputTable(
        table.name,
        ["the outcome"],
        table.rows.seen_as(cells),
        lambda at: f"{table.locate(at // width)}, column {table.columns[at % width]!r}",
        table.connection.cursor(),  # with a `data` of its own
    )
    try:
        score = stacked.scores("the outcome", threshold).sql
    except BohmError as error:
        raise BohmError(
            f"{error} The table was read as a column for each model. If it is not, say which columns hold what, "
            "with --column problem=NAME, model=NAME, passed=NAME or context=NAME."
        ) from None
    names = ", ".join(f"({place}, {literal(table.columns[place])})" for place in places)
    table.connection.execute(f"""CREATE TABLE stacked AS SELECT row, place, model, {score} AS score
        FROM unstacked JOIN (VALUES {names}) models(place, model) USING (place)""")
    return notes


def _model_places(table: InputTable, found: Mapping[str, str]) -> tuple[list[int], list[str]]:
    """Make the table `unstacked` of every cell that is no label, and tell the models' columns from the others."""
    labels = {table.columns.index(found[field]) for field in LABELS if field in found}
    places = [place for place in range(len(table.columns)) if place not in labels]
    table.connection.execute(f"""CREATE TABLE unstacked AS SELECT row, unnest({places}::INTEGER[]) AS place,
        unnest({_cells(places)}) AS c0 FROM data""")
    written = table.select(f"""SELECT place, min(row), bool_and({_IS_WORDS})
        FROM (SELECT place, c0, min(row) AS row FROM unstacked GROUP BY ALL)
        WHERE NOT {spelling.is_among("c0", spelling.UNKNOWN)} GROUP BY place ORDER BY place""")
    for place, row, _ in written:
        if not table.columns[place]:
            raise BohmError(f"{table.where(row)}: column {place + 1} has no name. Name its model in the header.")
    places = [place for place in places if table.columns[place]]
    remarks = [place for place, _, has_only_words in written if has_only_words]
    notes = []
    if remarks and "problem" in found and len(places) - len(remarks) > 1:
        names = ", ".join(repr(table.columns[place]) for place in remarks)
        notes.append(f"no outcomes stand in {names}, so that is left out")
        places = [place for place in places if place not in remarks]
    if not places:
        raise BohmError(f"{table.name} has no column of outcomes.")
    [(commonest, _)] = Counter(table.columns[place] for place in places).most_common(1)
    table.require(commonest)  # refuses a name that stands twice
    return places, notes
