"""The `bohm` command. Commands import their work when called, which keeps `--help` quick."""

import gc
import logging
import os
import pkgutil
import sys
from importlib import import_module

import typer

from bohm.cli.help import PlainCommand
from bohm.errors import BohmError
from bohm.present import printable

app = typer.Typer(
    help="""Find out which models and tools in a compound AI system deserve trust. Start with: bohm demo

    A driver is a router or an agent. It is shown a problem and a menu of tools, and what it does with them is a
    route. A study tries drivers on benchmarks, and a trace database keeps the routes of studies and logs.
    """,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # those print local variables, which may hold a key
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
# Any module here that defines `commands` adds them. A study's come first.
for name in sorted((module.name for module in pkgutil.iter_modules(__path__)), key=lambda name: name != "study"):
    if commands := getattr(import_module(f"{__name__}.{name}"), "commands", None):
        for command in commands.registered_commands:
            command.cls = PlainCommand
        app.add_typer(commands)


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    if version:
        from importlib import metadata

        print(metadata.version("bohm-harness"))
        raise typer.Exit


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    logger = logging.getLogger("bohm")
    logger.addHandler(_Notices())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # Nothing here is large enough for BLAS threads, and starting them costs more than they save.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most objects are modules' and stay to the end, so looking among them for garbage is mostly wasted.
    gc.set_threshold(50_000)
    try:
        app(prog_name="bohm")
    except (BohmError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
    finally:
        gc.freeze()
