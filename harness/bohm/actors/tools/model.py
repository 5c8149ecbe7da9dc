"""A model at an endpoint as a tool."""

from typing import Annotated, ClassVar

from bohm.actors import prompts
from bohm.actors.backends import Backend, Body, Endpoints, ModelBackend
from bohm.actors.tools.base import Tool
from bohm.endpoints.settings import ModelSettings
from bohm.problems import Problem


class ModelTool(Tool, ModelSettings):
    marker: ClassVar[str] = "model"

    prompt: Annotated[str, prompts.holding("problem")] = prompts.ANSWER

    def backend(self, endpoints: Endpoints) -> Backend:
        return ModelBackend(self, endpoints)

    def behaviour(self) -> object:
        return self.body(self.prompt)

    def request(self, problem: Problem) -> Body:
        return self.body(prompts.fill(self.prompt, problem=problem.statement, instruction=problem.instruction).rstrip())
