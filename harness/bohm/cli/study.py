"""The commands that collect: demo, init, plan, check, run and regrade."""

import logging
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from bohm.cli.options import ForceOption
from bohm.cli.output import Format, FormatOption, emit
from bohm.errors import BohmError
from bohm.present import Result, Table

if TYPE_CHECKING:
    from bohm.study.running import Run

_Outcome = TypeVar("_Outcome")
commands = typer.Typer()
log = logging.getLogger(__name__)

StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")]
DatabaseOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The trace database. Default: STUDY with .duckdb.")
]
ClusterOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Grade on this Dask scheduler.")]


@dataclass(frozen=True, repr=False)
class _Finished(Result):
    """A run, and the cells of its study."""

    run: "Run"
    cells: Result
    notes: Sequence[str]

    def tables(self) -> list[Table]:
        return [
            *self.cells.tables(),
            *self.run.tables(),
            *([Table("Try next", (), (), self.notes)] if self.notes else []),
        ]

    def to_json(self) -> object:
        cells = self.cells.to_json()
        assert isinstance(cells, dict)
        return cells | {"run": self.run.to_json()}


def _aside(work: Callable[[], _Outcome]) -> _Outcome:
    """What a user's functions print must not get into the result."""
    with redirect_stdout(sys.stderr):
        return work()


def _carry_out(start: Callable[[], "Run"], format: Format, notes: Sequence[str] = ()) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run = _aside(start)
    except KeyboardInterrupt:
        log.warning("Interrupted. Every reply so far is kept; the same command carries on.")
        raise typer.Exit(130) from None
    from bohm.analysis import replay
    from bohm.attribution.replay import sparing_memory

    try:
        with sparing_memory():  # the run still holds its own, and took far longer than its replay will
            cells = replay(run.db, study=run.study, checks=format is Format.JSON)
    except (BohmError, OSError):
        if run.complete:
            raise
        emit(run, format)  # a full disk, say, may keep the cells from being read
    else:
        emit(_Finished(run, cells if format is Format.JSON else cells.overview(), notes), format)
    if not run.complete:
        raise BohmError("The study is incomplete. Nothing is lost: mend the cause above, and `bohm run` carries on.")


@commands.command()
def demo(
    db: Annotated[Path, typer.Option(metavar="FILE", help="The trace database to write.")] = Path("demo.duckdb"),
    full: Annotated[
        bool, typer.Option("--full", help="The paper's size: 5 drivers × 7 benchmarks × 100 problems.")
    ] = False,
    agent: Annotated[bool, typer.Option("--agent", help="An agent with five tools: which earn their place?")] = False,
    serve: Annotated[
        bool,
        typer.Option("--serve", help="Only keep the models up, and write their study file, to try other commands."),
    ] = False,
    force: ForceOption = False,
    format: FormatOption = Format.TABLE,
) -> None:
    """Run a whole study on simulated models, with no key or network."""
    from bohm.simulated import demo, demo_models

    if serve:
        with demo_models(study := db.with_suffix(".toml"), full=full, agent=agent, force=force) as url:
            print(f"The simulated models of {study} are at {url}, until Ctrl-C. Try: bohm check {study}", flush=True)
            Event().wait()

    next_steps = {
        f"bohm replay {db}": "every cell in detail",
        f"bohm report {db} -o demo.html": "the same as a page, with figures",
        f"bohm query {db}": "the views that SQL can ask",
        "bohm init": "a study file for real models",
    }
    width = max(map(len, next_steps))
    _carry_out(
        lambda: demo(db, full=full, agent=agent),
        format,
        [f"  {step:{width}}  {why}" for step, why in next_steps.items()],
    )


@commands.command()
def init(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="The file to write.")] = Path("study.toml"),
    preset: Annotated[
        str, typer.Option(metavar="NAME", help="starter, agent, paper (the paper's study) or local (Ollama).")
    ] = "starter",
) -> None:
    """Write a commented study file to start from."""
    from bohm.study.presets import init

    log.info(f"Wrote {init(path, preset)}. Edit it, then: bohm check {path}, bohm plan {path}, bohm run {path}")


@commands.command()
def plan(study: StudyArgument, db: DatabaseOption = None, format: FormatOption = Format.TABLE) -> None:
    """Count the calls, tokens and money that a run would take.

    What is stored already is free. It also says what difference between drivers the study can show.
    """
    from bohm.study.planning import plan

    emit(_aside(lambda: plan(study, db)), format)


@commands.command()
def check(study: StudyArgument, format: FormatOption = Format.TABLE) -> None:
    """Find wrong settings in a study file, with a few calls.

    Tries each model, token cap and grader. These calls are not stored, and count in no budget.
    """
    from bohm.study.checking import check

    emit(result := _aside(lambda: check(study)), format)
    if not result.ok:
        raise BohmError("Change the settings marked FIX before running.")


@commands.command()
def run(
    study: StudyArgument, db: DatabaseOption = None, cluster: ClusterOption = None, format: FormatOption = Format.TABLE
) -> None:
    """Run what is missing from a study, and say what to change.

    It is safe to stop and repeat. Exits with 0 if the study is complete, 1 if it is not, and 130 if interrupted.
    """
    from bohm.study.running import run

    _carry_out(lambda: run(study, db, cluster=cluster), format)


@commands.command()
def regrade(
    study: StudyArgument, db: DatabaseOption = None, cluster: ClusterOption = None, format: FormatOption = Format.TABLE
) -> None:
    """Grade stored answers again, with no call.

    For when an answer key, a grader or a limit has changed.
    """
    from bohm.study.running import run

    _carry_out(lambda: run(study, db, cluster=cluster, offline=True), format)
