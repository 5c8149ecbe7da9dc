"""A Python function as a tool."""

from typing import ClassVar

from bohm.actors.backends import Backend, Body, Endpoints, FunctionBackend, FunctionSettings
from bohm.actors.tools.base import Tool
from bohm.problems import Problem


class FunctionTool(Tool, FunctionSettings):
    """`function(problem: str) -> str` returns a reply, which is graded like a model's."""

    marker: ClassVar[str] = "function"

    def backend(self, endpoints: Endpoints) -> Backend:
        return FunctionBackend(self)

    def request(self, problem: Problem) -> Body:
        return {"arguments": [problem.statement]}
