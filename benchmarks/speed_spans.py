"""Time the import of made-up OpenTelemetry spans, as whole commands.

    python benchmarks/speed_spans.py [--spans 100000 1000000] [--lines]

A trace has ten spans: an agent, five model calls and four tool calls. The file is one OTLP document, or with --lines
a flat span on each line.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import timed

from bohm.present import Table


def spans(count: int) -> Iterator[dict[str, object]]:
    for number in range(count):
        trace, place = divmod(number, 10)
        if place == 0:
            names = {"operation.name": "invoke_agent", "agent.name": "clerk", "conversation.id": f"c{trace // 3}"}
        elif place % 2:
            names = {"operation.name": "chat", "request.model": "small"}
            names |= {"usage.input_tokens": str(100 + number % 997), "usage.output_tokens": str(number % 89)}
        else:
            names = {"operation.name": "execute_tool", "tool.name": f"tool {number % 7}"}
        start = 1_767_225_600 * 10**9 + number * 10**8
        yield {
            "traceId": f"{trace * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}",
            "spanId": f"{(number + 1) * 0x9E3779B97F4A7C15 % 2**64:016x}",
            "parentSpanId": f"{(number - place + 1) * 0x9E3779B97F4A7C15 % 2**64:016x}" if place else "",
            "name": names["operation.name"],
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(start + (10**8 if place else 10**9)),
            "attributes": [
                {"key": f"gen_ai.{key}", "value": {"intValue" if value.isdigit() else "stringValue": value}}
                for key, value in names.items()
            ],
            "status": {"code": 2 if number % 101 == 0 else 0},
        }


def write(path: Path, count: int, as_lines: bool) -> None:
    opening, between, closing = (
        ("", "\n", "") if as_lines else ('{"resourceSpans":[{"scopeSpans":[{"spans":[', ",", "]}]}]}")
    )
    with path.open("w") as file:
        file.writelines((between if number else opening) + json.dumps(span) for number, span in enumerate(spans(count)))
        file.write(closing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--lines", action="store_true")
    options = parser.parse_args()
    rows = []
    for count in options.spans:
        with TemporaryDirectory() as folder:
            write(Path(folder, "spans.json"), count, options.lines)
            for step in ("import", "import again"):
                rows.append((count, step, *timed(folder, "-m", "bohm", "import", "spans.json", "--db", "spans.duckdb")))
    Table("Made-up spans", ("spans", "step", "wall s", "CPU s", "peak MB"), rows).print(sys.stdout)


if __name__ == "__main__":
    main()
