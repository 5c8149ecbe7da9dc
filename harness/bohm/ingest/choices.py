"""What `--column` and `--threshold` mean for logs that are no tables."""

from collections.abc import Iterable, Mapping, Sequence

from bohm.errors import BohmError, choose
from bohm.ingest.sources import Source
from bohm.ingest.values import dig, label
from bohm.tables import InputTable
from bohm.tables.sql import scratch
from bohm.tables.staging import Rows, stage_values

LABELS = ("driver", "benchmark", "problem", "context", "session")
"""The fields that `--column` may take from anywhere in a record."""
_INVERTED = "1-"  # before the name of a score in which high is bad


class FieldChoice:
    """Picks the outcome and the labels of each record, and keeps track of what was on offer."""

    def __init__(self, source: Source, usual: Sequence[str] = ()) -> None:
        chosen = source.options.columns.get("passed")
        self._source, self._chosen = source, chosen and chosen.removeprefix(_INVERTED)
        self._is_inverted = self._chosen != chosen
        self._wanted = usual if self._chosen is None else [self._chosen]
        self._offered: dict[str, None] = {}
        self._used: dict[str, None] = {}
        self._found: set[str] = set()
        for name in source.options.columns.keys() - {"passed", *LABELS}:
            raise BohmError(f"{source.name} takes --column for passed, {', '.join(LABELS)}, but not for {name}.")

    def outcome(self, scores: Mapping[str, object], record: object) -> str | None:
        self._offered.update(dict.fromkeys(map(str, scores)))
        for name in self._wanted:
            if (value := scores[name] if name in scores else dig(record, name) if self._chosen else None) is not None:
                self._used[name] = None
                return label(value)
        return None

    def label(self, name: str, record: object, default: object) -> str | None:
        """A field of LABELS, from where `--column` says."""
        if (key := self._source.options.columns.get(name)) is None:
            return label(default)
        if (value := label(dig(record, key))) is not None:
            self._found.add(name)
        return value

    def read_all(
        self, records: Iterable[Sequence[object]], columns: Mapping[str, str], named: str
    ) -> tuple[Rows, list[str]]:
        """Rows of these columns and a `score`, and notes.

        Each record ends with its `outcome`, which is read by the rules of any table. `named` is the SQL of its name.
        """

        def locate(row: int) -> str:
            return str(connection.execute(f"SELECT {named} FROM data WHERE row = {row}").fetchall()[0][0])

        source = self._source
        with scratch() as connection:
            rows, notes = stage_values(connection, records, {**columns, "c0": "VARCHAR"}), self._notes()
            name = " or ".join(self._used) or "the outcome"
            score = InputTable(source.name, [name], rows, locate, connection).scores(name, source.options.threshold).sql
        score = f"1 - ({score})" if self._is_inverted else score
        return rows.seen_as(f"SELECT * EXCLUDE (c0), ({score})::DOUBLE AS score FROM {rows.sql}"), notes

    def _notes(self) -> list[str]:
        """A name that no record had is refused."""
        source = self._source
        for name, key in source.options.columns.items():
            if key and name != "passed" and name not in self._found:
                raise BohmError(f"No record of {source.name} has {key!r}, which --column names for {name}.")
        if self._used:
            turned = "1 less " if self._is_inverted else ""
            return [f"passed is {turned}its score {name!r}" for name in self._used]
        if self._chosen:
            choose(self._chosen, self._offered, "score", source.name, "--column passed=SCORE")
        if self._offered and not source.options.has_outcomes:
            advice = "If one is the outcome, give --column passed=SCORE, or passed=1-SCORE if high is bad"
            return [f"it has the scores {', '.join(self._offered)}. {advice}"]
        return []
