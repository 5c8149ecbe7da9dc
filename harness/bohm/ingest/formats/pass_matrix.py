"""Pass matrices, long or wide."""

from bohm.errors import BohmError
from bohm.ingest.imported_outcomes import outcome_store
from bohm.ingest.sources import Format, Source, Store
from bohm.tables import matrix
from bohm.tables.sql import literal


def _recognises(source: Source) -> bool:
    return matrix.looks_like_matrix(source.table, source.options.columns, source.options.threshold)


def _read(source: Source) -> Store:
    table, options = source.table, source.options
    try:
        notes = matrix.load_outcomes(table, options.columns, options.threshold)
    except BohmError as error:
        raise BohmError(
            f"Read as a pass matrix (for a route log, give --column tool=NAME --column passed=NAME): {error}"
        ) from None
    [(benchmarks, models, most)] = table.select("""SELECT count(DISTINCT benchmark), count(DISTINCT model), max(tried)
        FROM (SELECT *, count(*) OVER (PARTITION BY benchmark, problem) AS tried FROM outcomes)""")
    for field, count in (("benchmark", benchmarks), ("tool", models)):
        if getattr(options, field) and count > 1:
            raise BohmError(f"--{field} would join the {count} {field}s of {table.name}. Import them apart.")
    # Two matrices may well number their problems alike, so each is a benchmark of its own unless told otherwise.
    stem = source.path.with_suffix("").stem if source.path.suffix.lower() == ".gz" else source.path.stem
    benchmark = literal(options.benchmark) if options.benchmark else f"coalesce(benchmark, {literal(stem)})"
    tool = literal(options.tool) if options.tool else "model"
    rows = table.connection.sql(
        f"SELECT {benchmark} AS benchmark, problem, context, {tool} AS tool, score = 1 AS passed FROM outcomes"
    )
    doubt = "each problem has one model. If these are a router's picks, import them with --column tool=NAME"
    return outcome_store(source, rows.to_arrow_table(), notes + [doubt] * (models > 1 and most == 1))


FORMAT = Format("matrix", _recognises, _read, is_table=True)
