"""A model at an endpoint as a tool."""

from typing import Annotated, ClassVar

from bohm.actors import prompts
from bohm.actors.actor import ModelActor
from bohm.actors.backends import Backend, Body, Exchange
from bohm.actors.tool import Signature, Tool, ToolResult, Visit
from bohm.grading import split_reasoning
from bohm.problems import Problem

_TASK = {
    "type": "object",
    "properties": {"task": {"type": "string", "description": "What to do, with all that is needed for it."}},
    "required": ["task"],
}


class ModelTool(Tool, ModelActor):
    """Picked, it answers the problem. An agent gives it a task."""

    markers: ClassVar[tuple[str, ...]] = ("model",)

    prompt: Annotated[str, prompts.holding("problem")] = prompts.ANSWER
    """Needs {problem}, and may use {instruction}, the benchmark's answer format. Other braces stay as they are."""

    def behaviour(self) -> object:
        return self.body(self.prompt)

    def request(self, problem: Problem) -> Body:
        return self.body(prompts.posed(self.prompt, problem.statement, problem.instruction))

    async def signatures(self, backend: Backend) -> list[Signature]:
        return [Signature(self.description or "Hand a task to another model, and get its reply.", _TASK)]

    async def serve(self, visit: Visit) -> ToolResult:
        if not isinstance(task := visit.arguments.get("task"), str):
            return ToolResult("Invalid arguments. task: give it as text.", True)
        last = await self.work_on(self.body(prompts.posed(self.prompt, task)), visit)
        if last is None or last.reply.status != "ok":
            return ToolResult(f"No answer ({last.reply.status if last else 'out of turns'}).", True)
        return ToolResult(split_reasoning(last.reply.text)[1].strip())

    async def work_on(self, body: Body, visit: Visit) -> Exchange | None:
        return await visit.ask(body)
