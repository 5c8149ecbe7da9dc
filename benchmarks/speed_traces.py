"""Time import, replay, export and queries on made-up route logs, as whole commands.

    python benchmarks/speed_traces.py [--rows 1000000]

The baseline is the script that a user would otherwise write: pandas reads the CSV, and its own `to_sql` stores it in
SQLite, with no check of the rows and no guard against importing twice.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from timing import timed

from bohm.present import Table

BASELINE = "import pandas, sqlite3; pandas.read_csv('full.csv').to_sql('routes', sqlite3.connect('baseline.sqlite'))"
LOG = """
SELECT 'driver ' || i % 5 AS driver, 'benchmark ' || i % 7 AS benchmark, 'p' || i AS problem, 'deployed' AS kind,
       'a|b|c|d|e' AS menu, 'abcde'[(hash(i, 1) % 5 + 1)::INTEGER] AS tool,
       if(hash(i, 2) % 100 < 30 + 10 * (hash(i, 1) % 5), 'PASS', 'FAIL') AS passed,
       TIMESTAMP '2026-01-01' + to_seconds(i) AS time, round(hash(i, 3) % 5000 / 1000, 3) AS latency
FROM range({rows}) t(i)
"""


def write_logs(folder: str, rows: int) -> None:
    log = LOG.format(rows=rows)
    with duckdb.connect(config={"memory_limit": "200MB"}) as connection:
        for name in ("full.csv", "full.jsonl", "full.parquet"):
            connection.execute(f"COPY ({log}) TO '{Path(folder, name)}'")
        connection.execute(f"COPY (SELECT tool, passed FROM ({log})) TO '{Path(folder, 'plain.csv')}'")
        connection.execute(f"COPY ({LOG.format(rows=rows + rows // 100)}) TO '{Path(folder, 'grown.csv')}'")
        connection.execute(f"COPY ({LOG.format(rows=rows // 10)}) TO '{Path(folder, 'tenth.csv')}'")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", default="", help="run the steps whose name holds this")
    options = parser.parse_args()
    steps = {
        "import a tenth of the CSV": ("import", "tenth.csv", "--db", "tenth.duckdb"),
        "warm the compiler's cache: replay a tenth": ("replay", "tenth.duckdb"),
        "import CSV, tool and passed only": ("import", "plain.csv", "--db", "plain.duckdb"),
        "replay that one cell": ("replay", "plain.duckdb"),
        "import CSV, 9 columns": ("import", "full.csv", "--db", "full.duckdb"),
        "replay those 35 cells": ("replay", "full.duckdb"),
        "import it again, grown by 1%": ("import", "grown.csv", "--db", "full.duckdb"),
        "import JSON lines": ("import", "full.jsonl", "--db", "jsonl.duckdb"),
        "import Parquet": ("import", "full.parquet", "--db", "parquet.duckdb"),
        "export CSV": ("export", "full.duckdb", "-o", "export.csv"),
        "export Parquet": ("export", "full.duckdb", "-o", "export.parquet"),
        "import that export, 20 columns": ("import", "export.csv", "--db", "export.duckdb"),
        "merge a database": ("import", "full.duckdb", "--db", "merged.duckdb"),
        "query the view cells": ("query", "full.duckdb", "FROM cells"),
        "show a route": ("show", "full.duckdb", "--problem", "p7"),
    }
    with TemporaryDirectory() as folder:
        write_logs(folder, options.rows)
        rows = [(name, *timed(folder, "-m", "bohm", *step)) for name, step in steps.items() if options.only in name]
        rows.append(("baseline: pandas to SQLite, 9 columns", *timed(folder, "-c", BASELINE)))
    Table(f"Made-up logs of {options.rows:,} routes", ("step", "wall s", "CPU s", "peak MB"), rows).print(sys.stdout)


if __name__ == "__main__":
    main()
