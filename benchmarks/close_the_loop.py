"""Study, learn, serve, feedback and report, against two models on one server. Each step is the real command.

    python benchmarks/close_the_loop.py BASE_URL SMALL_MODEL LARGE_MODEL [--problems 15] [--requests 30]

It makes 2 × problems + requests calls, of at most 16 tokens each. The problems are sums, so that feedback is exact.
"""

import argparse
import csv
import json
import random
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import openai

STUDY = """
name = "sums"
problems = {problems}
coalitions = "none"
budget = {{ calls = {calls} }}
endpoints.server = {{ base_url = {url}, concurrency = 1, simulated = {simulated} }}
drivers.router = {{ router = true }}
tools.small = {{ endpoint = "server", model = {small}, max_tokens = 16, temperature = 0, prompt = "{{problem}}" }}
tools.large = {{ endpoint = "server", model = {large}, max_tokens = 16, temperature = 0, prompt = "{{problem}}" }}
benchmarks.sums = {{ kind = "custom", path = "sums.csv", grader = "{grader}" }}
"""


def is_right(problem, reply):
    return str(problem["answer"]) in re.findall(r"\d+", reply)


def sums(count):
    pairs = random.Random(0).sample([(a, b) for a in range(2, 100) for b in range(2, 100)], count)
    return [{"question": f"What is {a} + {b}? Give only the number.", "answer": a + b} for a, b in pairs]


def bohm(folder, *arguments):
    print(f"\n$ bohm {' '.join(arguments)}", flush=True)
    subprocess.run([sys.executable, "-m", "bohm", *arguments], cwd=folder, check=True)


def send_traffic(url, problems, streams):
    client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0)
    for number, problem in enumerate(problems):
        messages, stream = [{"role": "user", "content": problem["question"]}], streams and number % 2 == 1
        raw = client.chat.completions.with_raw_response.create(model="bohm", messages=messages, stream=stream)
        if stream:
            reply = "".join(chunk.choices[0].delta.content or "" for chunk in raw.parse())
        else:
            reply = raw.parse().choices[0].message.content
        feedback = {"route_id": raw.headers["x-bohm-route-id"], "passed": is_right(problem, reply)}
        headers = {"Content-Type": "application/json"}
        urllib.request.urlopen(urllib.request.Request(f"{url}/feedback", json.dumps(feedback).encode(), headers))
        print(f"{raw.headers['x-bohm-tool']:6} {feedback['passed']!s:6} {problem['question']} {reply[:40]!r}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("url", "small", "large"):
        parser.add_argument(name)
    parser.add_argument("--problems", type=int, default=15)
    parser.add_argument("--requests", type=int, default=30)
    parser.add_argument("--folder", type=Path, default=Path("loop"), help="for the study and all that it leads to")
    parser.add_argument("--simulated", action="store_true", help="for mock_models.py, whose streams answer nothing")
    args = parser.parse_args()

    args.folder.mkdir(parents=True)
    problems = sums(args.problems + args.requests)
    with (args.folder / "sums.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["question", "answer"])
        writer.writeheader()
        writer.writerows(problems[: args.problems])
    quoted = {name: json.dumps(getattr(args, name)) for name in ("url", "small", "large", "simulated")}
    calls, grader = 2 * args.problems + args.requests, f"{Path(__file__).absolute().as_posix()}:is_right"
    (args.folder / "sums.toml").write_text(STUDY.format(problems=args.problems, calls=calls, grader=grader, **quoted))

    bohm(args.folder, "run", "sums.toml")
    bohm(args.folder, "learn", "sums.duckdb", "-o", "policy.json")
    serve = "serve sums.toml --policy policy.json --port 0 --store-text --format csv"
    print(f"\n$ bohm {serve}", flush=True)
    command = [sys.executable, "-m", "bohm", *serve.split()]
    with subprocess.Popen(command, cwd=args.folder, stdout=subprocess.PIPE, text=True) as proxy:
        try:
            send_traffic(next(csv.DictReader(proxy.stdout))["url"], problems[args.problems :], not args.simulated)
            bohm(args.folder, "replay", "sums.duckdb", "--driver", "proxy")
            bohm(args.folder, "report", "sums.duckdb", "-o", "report.html")
        finally:
            proxy.terminate()
    routes = "count(*) AS routes, count(passed) AS rated, sum(score) AS passes, count(completion_tokens) AS counted"
    bohm(args.folder, "query", "sums.duckdb", f"SELECT tool, {routes} FROM routes WHERE origin = 'proxy' GROUP BY ALL")


if __name__ == "__main__":
    main()
