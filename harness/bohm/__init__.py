"""Find out which models and tools in a compound AI system deserve trust.

`run` collects a study into a trace database; `replay`, `query` and `write_report` read it offline.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bohm.analysis import Replay as Replay
    from bohm.analysis import replay as replay
    from bohm.analysis.comparing import compare as compare
    from bohm.analysis.matrices.coalitions import shapley as shapley
    from bohm.analysis.matrices.matrix import attribute as attribute
    from bohm.analysis.matrices.simulation import simulate as simulate
    from bohm.analysis.whatif import whatif as whatif
    from bohm.attribution.equilibrium import equilibrium as equilibrium
    from bohm.attribution.hierarchy import Hierarchy as Hierarchy
    from bohm.attribution.ranking import kendall_tau as kendall_tau
    from bohm.attribution.router import Router as Router
    from bohm.attribution.shapley import shapley_values as shapley_values
    from bohm.errors import BohmError as BohmError
    from bohm.functions import report_cost as report_cost
    from bohm.ingest.export import export_routes as export_routes
    from bohm.ingest.importing import import_files as import_files
    from bohm.ingest.outcomes import read_matrix as read_matrix
    from bohm.policy.learning import learn as learn
    from bohm.policy.live import Policy as Policy
    from bohm.problems.answers import grade as grade
    from bohm.proxy.serving import serve as serve
    from bohm.report import write_report as write_report
    from bohm.simulated import demo as demo
    from bohm.store.query import query as query
    from bohm.store.show import show_route as show_route
    from bohm.study.checking import check as check
    from bohm.study.outside_answers import grade_by_study as grade_by_study
    from bohm.study.planning import plan as plan
    from bohm.study.presets import init as init
    from bohm.study.running import run as run
    from bohm.tables import read_hierarchy as read_hierarchy

# Each is imported on first use, since together they take seconds.
_HOMES = {
    "BohmError": "errors",
    "Hierarchy": "attribution.hierarchy",
    "Policy": "policy.live",
    "Replay": "analysis",
    "Router": "attribution.router",
    "attribute": "analysis.matrices.matrix",
    "check": "study.checking",
    "compare": "analysis.comparing",
    "demo": "simulated",
    "equilibrium": "attribution.equilibrium",
    "export_routes": "ingest.export",
    "grade": "problems.answers",
    "grade_by_study": "study.outside_answers",
    "import_files": "ingest.importing",
    "init": "study.presets",
    "kendall_tau": "attribution.ranking",
    "learn": "policy.learning",
    "plan": "study.planning",
    "query": "store.query",
    "read_hierarchy": "tables",
    "read_matrix": "ingest.outcomes",
    "replay": "analysis",
    "report_cost": "functions",
    "run": "study.running",
    "serve": "proxy.serving",
    "shapley": "analysis.matrices.coalitions",
    "shapley_values": "attribution.shapley",
    "show_route": "store.show",
    "simulate": "analysis.matrices.simulation",
    "whatif": "analysis.whatif",
    "write_report": "report",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"bohm has no {name!r}. It offers: {', '.join(_HOMES)}")
        return getattr(import_module(f"bohm.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return list(_HOMES)
