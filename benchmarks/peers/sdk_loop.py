"""The least that a user could write: `chat.completions.create`, 64 at a time, with nothing graded or stored.

python sdk_loop.py BASE_URL PROBLEMS.jsonl
"""

import asyncio
import json
import sys
from pathlib import Path

from openai import AsyncOpenAI


async def main(url, problems):
    lines = iter(Path(problems).read_text().splitlines())

    async def ask_until_done():
        for line in lines:
            messages = [{"role": "user", "content": json.loads(line)["question"]}]
            reply = await client.chat.completions.create(model="mock", messages=messages)
            assert reply.choices[0].message.content

    async with AsyncOpenAI(base_url=url, api_key="unused") as client:
        await asyncio.gather(*(ask_until_done() for _ in range(64)))


asyncio.run(main(*sys.argv[1:]))
