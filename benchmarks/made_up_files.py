"""Made-up inputs for the timings: studies against the mock, logs, spans, programs and tables."""

import json
import random
from itertools import product
from pathlib import Path

from timing import timed

ROUTES = """COPY (
SELECT 'driver ' || i % {drivers} AS driver, 'benchmark ' || i % {benchmarks} AS benchmark, 'p' || i AS problem,
       'deployed' AS kind, 'a|b|c|d|e' AS menu, 'abcde'[(hash(i, 1) % 5 + 1)::INTEGER] AS tool,
       if(hash(i, 2) % 100 < 30 + 10 * (hash(i, 1) % 5), 'PASS', 'FAIL') AS passed,
       TIMESTAMP '2026-01-01' + to_seconds(i) AS time, round(hash(i, 3) % 5000 / 1000, 3) AS latency
FROM range({rows}) t(i)) TO 'log.csv'
"""
TOOL = '''
async def {name}(a: int, b: int) -> int:
    """Work on two numbers.

    Args:
        a: The first.
        b: The second.
    """
    return a + b
'''


def write_lines(path: Path, lines) -> None:
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)


def sums(count, seed):
    """Of 600 bytes each."""
    dice = random.Random(seed)
    for number in range(count):
        other, words = dice.randrange(1000), " ".join(f"w{dice.randrange(10**4):04}" for _ in range(97))
        yield json.dumps({"question": f"What is {number} + {other}? {words}", "answer": str(number + other)})


def _write_study(path: Path, url, tables, benchmarks, problems, coalitions):
    lines = [f'problems = {problems}\ncoalitions = "{coalitions}"', *tables]
    lines.append(f'endpoints.mock = {{ base_url = "{url}", concurrency = 64, simulated = true }}')
    for n in range(benchmarks):
        write_lines(file := path.with_suffix(f".{n}.jsonl"), sums(problems, n))
        lines.append(f'benchmarks.set_{n} = {{ kind = "custom", grader = "number", path = "{file.name}" }}')
    write_lines(path, lines)


def write_study(folder: Path, url, drivers, benchmarks, problems, coalitions="all"):
    """study.toml, with drivers that pick among five models."""
    tables = [f'drivers.driver_{n} = {{ endpoint = "mock", model = "driver-{80 - 15 * n}" }}' for n in range(drivers)]
    for n, group in enumerate(["moe"] * 3 + ["dense"] * 2):
        model = f'endpoint = "mock", model = "tool-{40 + 8 * n}", price = {{ input = {n + 1}, output = {n + 1} }}'
        tables.append(f'tools.tool_{n} = {{ {model}, group = "{group}" }}')
    _write_study(folder / "study.toml", url, tables, benchmarks, problems, coalitions)


def write_agent(folder: Path, url, tools, problems, coalitions="sampled"):
    """agent.toml, whose tools are Python functions."""
    names = ["add", *(f"idle_{n}" for n in range(1, tools))]
    write_lines(folder / "tools.py", (TOOL.format(name=name) for name in names))
    tables = ['drivers.agent = { endpoint = "mock", model = "agent-30", steps = 8 }']
    tables += [f'tools.{name} = {{ function = "tools.py:{name}", concurrency = 64 }}' for name in names]
    _write_study(folder / "agent.toml", url, tables, 1, problems, coalitions)


def write_log(folder: Path, drivers, benchmarks, rows):
    """log.csv, of nine columns. DuckDB runs apart, to keep this process small."""
    query = ROUTES.format(drivers=drivers, benchmarks=benchmarks, rows=rows)
    timed(folder, "-c", f"import duckdb; duckdb.sql({query!r})")


def write_spans(folder: Path, count):
    """spans.jsonl. A trace has ten OpenTelemetry spans: an agent, five model calls and four tool calls."""
    write_lines(folder / "spans.jsonl", (json.dumps(_span(number)) for number in range(count)))


def _span(number):
    trace, place = divmod(number, 10)
    if place == 0:
        names = {"operation.name": "invoke_agent", "agent.name": "clerk", "conversation.id": f"c{trace // 3}"}
    elif place % 2:
        names = {"operation.name": "chat", "request.model": "small"}
        names |= {"usage.input_tokens": str(100 + number % 997), "usage.output_tokens": str(number % 89)}
    else:
        names = {"operation.name": "execute_tool", "tool.name": f"tool {number % 7}"}
    start = 1_767_225_600 * 10**9 + number * 10**8
    return {
        "traceId": f"{(trace + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}",
        "spanId": f"{number + 1:016x}",
        "parentSpanId": f"{number - place + 1:016x}" if place else "",
        "name": names["operation.name"],
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + (10**8 if place else 10**9)),
        "attributes": [
            {"key": f"gen_ai.{key}", "value": {"intValue" if value.isdigit() else "stringValue": value}}
            for key, value in names.items()
        ],
        "status": {"code": 2 if number % 101 == 0 else 0},
    }


def write_programs(folder: Path, count):
    """code.jsonl and answers.jsonl, with five answers to a problem."""
    tasks = ({"question": f"Add {n}.", "tests": f"assert add(1) == {n + 1}"} for n in range(0, count, 5))
    answers = (
        {"problem": n // 5, "response": f"```python\ndef add(x):\n    return x + {n}\n```"} for n in range(count)
    )
    write_lines(folder / "code.jsonl", map(json.dumps, tasks))
    write_lines(folder / "answers.jsonl", map(json.dumps, answers))


def write_tables(folder: Path, problems, shape):
    """matrix.csv, of 18 models, and leaves.csv, a tree with so many children at each of four levels."""
    dice = random.Random(0)
    outcomes = (f"{p},m{m},{dice.random() < (m + 2) / 22}" for p in range(problems) for m in range(18))
    write_lines(folder / "matrix.csv", ["problem,model,passed", *outcomes])
    leaves = (",".join(map(str, (*path, dice.random()))) for path in product(*map(range, shape)))
    write_lines(folder / "leaves.csv", ["a,b,c,d,q", *leaves])
