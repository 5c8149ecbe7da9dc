"""The part of a study file that is served."""

import logging
from collections.abc import Mapping
from typing import Any

from pydantic import model_validator

from bohm.actors.tools.model import ModelTool
from bohm.errors import BohmError
from bohm.present import listed
from bohm.proxy import MODEL
from bohm.study.settings import Study

log = logging.getLogger(__name__)


class StudyToServe(Study):
    """Drivers and benchmarks are not needed, so their code and files need not be there."""

    drivers: dict[str, Any] = {}
    benchmarks: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _tools_alone(cls, table: dict[str, Any]) -> dict[str, Any]:
        unused = ("drivers", "benchmarks", "read_back")
        kept = {name: value for name, value in table.items() if name not in unused} | {"coalitions": "none"}
        if isinstance(tools := kept.get("tools"), Mapping):
            kept["tools"] = {name: _priced(tool, table) for name, tool in tools.items()}
        return kept


def _priced(tool: Any, study: dict[str, Any]) -> Any:
    """A driver may hold the price of a tool's model."""
    drivers = study.get("drivers")
    for driver in drivers.values() if isinstance(drivers, Mapping) else ():
        match tool, driver:
            case {"endpoint": endpoint, "model": model}, {"price": price} if (
                driver.get("endpoint") == endpoint and driver.get("model") == model
            ):
                return {"price": price, **tool}
    return tool


def model_tools(study: Study) -> dict[str, ModelTool]:
    tools = {name: tool for name, tool in study.tools.items() if isinstance(tool, ModelTool) and tool.can_be_picked}
    if not tools:
        raise BohmError("The study has no model to serve. Add a table [tools.NAME] with an endpoint and a model.")
    if MODEL in tools:
        raise BohmError(f"tools.{MODEL}: that is the name under which requests are routed. Rename the tool.")
    if others := [name for name in study.tools if name not in tools]:
        log.warning(f"Only models are served, so this leaves out {listed(others)}.")
    return tools
