"""A Python function as a tool."""

import asyncio
import inspect
from copy import deepcopy
from functools import cached_property
from typing import Any, ClassVar, Self

import pydantic_core
from pydantic import PydanticUserError, TypeAdapter, ValidationError, model_validator
from pydantic.json_schema import GenerateJsonSchema

from bohm.actors.backends import Backend, Body
from bohm.actors.python import FunctionSettings
from bohm.actors.tool import Signature, Tool
from bohm.endpoints.replies import ReplyStatus
from bohm.errors import BohmError
from bohm.functions import call_function, is_outage, module_copy, module_of
from bohm.problems import Problem


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False  # a title would only say the name again, in every request


class FunctionTool(Tool, FunctionSettings):
    """Picked, it is `function(problem: str) -> str`. For an agent it is any function with typed arguments."""

    markers: ClassVar = ("function",)

    fresh: bool = False
    """Each of an agent's routes gets a new copy of the function's file or object. Tools of one file share it."""

    @model_validator(mode="after")
    def _can_start_afresh(self) -> Self:
        if self.fresh and inspect.isfunction(self.function):
            raise ValueError(
                'fresh: name the function as "file.py:name", or give a method of the object with the state.'
            )
        return self

    @property
    def starts_afresh(self) -> bool:
        return self.fresh

    def afresh(self, backend: Backend, shared: dict[Any, Any]) -> Backend:
        """From a new copy of its file, or of its object, which the route's other tools from there share."""
        if isinstance(self.function, str):
            where, _, name = self.function.rpartition(":")
            if where not in shared:
                shared[where] = module_copy(*module_of(where))
            function = getattr(shared[where], name)
        else:
            function = deepcopy(self.function, shared)
        return backend.invoking(
            FunctionTool(name=self.name, function=function, version="", timeout=self.timeout).invoke
        )

    def request(self, problem: Problem) -> Body:
        return {"arguments": [problem.statement]}

    async def signatures(self, backend: Backend) -> list[Signature]:
        try:
            parameters = self._types.json_schema(schema_generator=_Untitled)
        except (PydanticUserError, NameError) as error:
            cause = str(error).splitlines()[0].partition(". ")[0]
            raise BohmError(f"its arguments cannot be given as JSON ({cause}). Use plain types.") from None
        if parameters.get("type") != "object":
            raise BohmError("an agent passes arguments by name. Remove *args and / from its signature.")
        return [Signature(self.description or inspect.getdoc(self.callable) or "", parameters)]

    async def invoke(self, body: Body) -> tuple[str, ReplyStatus]:
        """What goes wrong in an agent's call is the agent's to deal with, unless it is an outage."""
        if "arguments" in body:  # it was picked
            return await super().invoke(body)
        try:
            keywords = self._types.validate_python(body["keywords"])
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            return f"Invalid arguments. {'; '.join(faults)}.", "error"
        try:
            async with asyncio.timeout(self.timeout) as limit:
                value = await call_function(self.callable, **keywords)
            if isinstance(value, str):
                return value, "ok"
            return pydantic_core.to_json(value, bytes_mode="base64", fallback=_plain).decode(), "ok"
        except (Exception, SystemExit) as error:
            if limit.expired():
                return f"No result in {self.timeout:g} s.", "error"
            if is_outage(error):
                raise self._unknown(error) from None
            return f"{type(error).__name__}: {error}", "error"

    @cached_property
    def _types(self) -> TypeAdapter[Any]:
        """Checks and converts the function's arguments, and gives them back."""

        def arguments(**keywords: Any) -> Body:
            return keywords

        vars(arguments)["__signature__"] = signature = inspect.signature(self.callable, eval_str=True)
        parameters = signature.parameters.values()
        arguments.__annotations__ = {p.name: p.annotation for p in parameters if p.annotation != p.empty}
        return TypeAdapter(arguments)  # type: ignore[arg-type]


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
