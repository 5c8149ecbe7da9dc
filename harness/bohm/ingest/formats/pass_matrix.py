"""Pass matrices, long or wide."""

from bohm.errors import BohmError
from bohm.ingest.answers import outcome_store
from bohm.ingest.sources import Document, LogFormat, Source, Store
from bohm.tables import matrix
from bohm.tables.sql import literal
from bohm.tables.staging import stage


def _recognises(source: Source, _: Document) -> bool:
    return matrix.looks_like_matrix(source.table, source.options.columns, source.options.threshold)


def _read(source: Source) -> Store:
    table, options = source.table, source.options
    try:
        notes = matrix.load_outcomes(table, options.columns, options.threshold)
    except BohmError as error:
        raise BohmError(
            f"{table.name} is in no other format that bohm knows. If it is a route log, give --column tool=NAME "
            f"--column passed=NAME; its columns are {', '.join(table.columns)[:300]}. As a pass matrix: {error}"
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
    # Repeats that have names, and not numbers, are counted in their order.
    rows = stage(
        table.connection,
        f"""SELECT {benchmark} AS benchmark, problem, context, {tool} AS tool, score, if(
            bool_and(regexp_full_match(repeat, '\\d{{1,9}}')) OVER (), try_cast(repeat AS INTEGER),
            dense_rank() OVER (ORDER BY repeat) - 1) AS repeat FROM outcomes""",
    )
    doubt = "each problem has one model. If these are a router's picks, import them with --column tool=NAME"
    return outcome_store(source, rows, [*notes, doubt] if models > 1 and most == 1 else notes)


FORMAT = LogFormat("matrix", _recognises, _read, is_table=True, in_folders=False)
