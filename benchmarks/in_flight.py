"""How near a run comes to its ceiling with 512 calls in flight, each of which takes a second. The replies are a mock's.

python benchmarks/in_flight.py [--python VENV/bin/python]
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

import orjson
from made_up_files import write_study
from mock_models import HEAD, USAGE, message
from timing import options, timed

from bohm.simulated.server import json_response, serving

IN_FLIGHT = 512


def main(python):
    arrivals = []

    async def answer(request):
        arrivals.append(time.monotonic())
        choice = {"finish_reason": "stop", "message": message(orjson.loads(await request.read()))}
        await asyncio.sleep(1)
        return json_response(HEAD | {"choices": [choice], "usage": USAGE})

    with tempfile.TemporaryDirectory() as folder, serving(answer) as url:
        write_study(Path(folder), url, drivers=5, benchmarks=2, problems=60)
        study = Path(folder, "study.toml")
        study.write_text(study.read_text().replace("concurrency = 64", f"concurrency = {IN_FLIGHT}"))
        timed(folder, "-m", "bohm", "run", study, python=python)
    rate = len(arrivals) / (arrivals[-1] + 1 - arrivals[0])
    print(f"{rate:.0f} calls a second over {len(arrivals):,} calls: {rate / IN_FLIGHT:.1%} of the ceiling")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--python", default=sys.executable, help="another installation's, to compare with")
    main(parser.parse_args().python)
