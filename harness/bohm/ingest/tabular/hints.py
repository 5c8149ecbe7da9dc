"""What a user should know of how a route log was read, and of columns that would change its results if they were."""

from collections.abc import Iterator, Mapping
from shlex import quote

from bohm.tables import InputTable, spelling

_SAMPLE = 5000  # rows
_MOST_CONTEXTS = 50
_ONE_OUTCOME_EACH = f"""SELECT count(*) >= 10 AND bool_and(low = high) AND min(low) < max(low) FROM (
    SELECT min(score) AS low, max(score) AS high FROM log WHERE row < {_SAMPLE}
    GROUP BY study, driver, benchmark, problem HAVING count(score) > 1)"""

# Columns with a few values, on which the pick depends by Pearson's test. One that only describes the tool is left out.
_STEERING = """
WITH pairs AS (
    SELECT place, value, tool, count(*) AS n
    FROM (SELECT unnest({places}) AS place, unnest([{cells}]) AS value, {tool} AS tool FROM data WHERE row < {sample})
    GROUP BY ALL
), expected AS (
    SELECT *, sum(n) OVER (PARTITION BY place, value) * sum(n) OVER (PARTITION BY place, tool)
              / sum(n) OVER (PARTITION BY place) AS usual FROM pairs
), tests AS (
    SELECT place, sum(n * n / usual) - sum(n) AS chi2, count(*) AS pairs,
           count(DISTINCT value) AS kinds, count(DISTINCT tool) AS tools, (kinds - 1) * (tools - 1) AS freedom
    FROM expected GROUP BY place
    HAVING kinds BETWEEN 2 AND {most} AND NOT bool_or(regexp_matches(value, '^\\d*[.,]\\d+$'))
)
SELECT place FROM tests WHERE pairs > tools AND chi2 > freedom + 5 * sqrt(2 * freedom) + 5 ORDER BY chi2 DESC LIMIT 1
"""


def guesses(table: InputTable, found: Mapping[str, str], chosen: Mapping[str, str]) -> Iterator[str]:
    """Of the columns that were taken for a field of another name, or passed over."""
    for field, column in found.items():
        names = ("passed", "score") if field == "score" else (field,)
        if chosen.keys().isdisjoint(names) and spelling.folded(column) not in map(spelling.folded, names):
            yield f"{names[0]} is its column {column!r}"
    score = table.find("score")
    if score and score not in found.values() and chosen.keys().isdisjoint(("passed", "score")):
        yield f"the outcome is its column {found['score']!r}. To use {score!r}, give --column score={quote(score)}"


def advice(table: InputTable, found: Mapping[str, str]) -> Iterator[str]:
    """For a log of single picks, whose routes are the view `log`."""
    if "tool" not in found or found.keys() & {"episode", "kind", "steps", "propensity"}:
        return
    if "problem" in found and "repeat" not in found and table.select(_ONE_OUTCOME_EACH) == [(True,)]:
        yield (
            f"the rows of each {found['problem']!r} share one outcome. If they are an agent's steps, import the log "
            f"into a new --db with --column {quote('episode=' + found['problem'])}"
        )
    elif "context" not in found and (column := _steering_column(table, found)):
        yield (
            f"which tool got a request depends on its column {column!r}. For fair rates, import it again with "
            f"--column {quote('context=' + column)} as well"
        )


def _steering_column(table: InputTable, found: Mapping[str, str]) -> str | None:
    places = [place for place, column in enumerate(table.columns) if column and column not in found.values()]
    cells, tool = ", ".join(f"c{place}" for place in places), table.cell(found["tool"])
    query = _STEERING.format(places=places, cells=cells, tool=tool, sample=_SAMPLE, most=_MOST_CONTEXTS)
    return next((table.columns[place] for (place,) in table.select(query)), None) if places else None
