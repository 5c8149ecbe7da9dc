"""A scripted agent: it calls the tools that a problem names, where they are offered, and answers from their results."""

import json

from scripted import number_of, says


def offered(body):
    return [tool["function"]["name"] for tool in body.get("tools", ())]


def results_of(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def calling(*calls, **message):
    """A reply with these pairs of a name and its arguments."""
    listed = [
        {
            "id": f"c{n}",
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for n, (name, a) in enumerate(calls)
    ]
    return says(None, "tool_calls", tool_calls=listed, **message)


def once(*calls):
    """The script of an agent that makes these calls, and then gives the right answer."""
    return lambda body, _: f"Answer: {number_of(body)}" if results_of(body) else calling(*calls)


def agent_study(study, tools, steps=4, **settings):
    tools = {name: {"function": tool, "version": "1"} if callable(tool) else tool for name, tool in tools.items()}
    drivers = {"agent": {"endpoint": "main", "model": "agent", "steps": steps}}
    return study(problems=1, coalitions="none") | {"drivers": drivers, "tools": tools} | settings
