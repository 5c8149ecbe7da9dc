"""The command that serves: serve."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from bohm.cli.output import Format, FormatOption, emit
from bohm.cli.study import DatabaseOption, StudyArgument
from bohm.proxy import HOST, MAX_BODY_MB, MAX_REQUESTS, PORT

commands = typer.Typer()


@commands.command()
def serve(
    study: StudyArgument,
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="Start from what `bohm learn` wrote.")] = None,
    db: DatabaseOption = None,
    port: Annotated[int, typer.Option(metavar="N", help="0 takes any free port.")] = PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a key in BOHM_API_KEY.")] = HOST,
    store_text: Annotated[
        bool, typer.Option("--store-text", help="Store each routed text, for `bohm learn` to learn from.")
    ] = False,
    explore: Annotated[
        bool, typer.Option(help="Try each model as often as it may be the best, or only the best.")
    ] = True,
    at_random: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="Picks made by chance, to rate every model. Default: 0.06 once feedback comes, falling to 0.02.",
        ),
    ] = None,
    max_requests: Annotated[
        int, typer.Option(metavar="N", help="The most at a time; more get HTTP 429.")
    ] = MAX_REQUESTS,
    max_body_mb: Annotated[float, typer.Option(metavar="MB", help="A larger request gets HTTP 413.")] = MAX_BODY_MB,
    format: FormatOption = Format.TABLE,
) -> None:
    """Serve a study's models as one, which learns from feedback.

    Any OpenAI client can call it, as the model `bohm`. Each request is routed to one model, and stored as a route.
    """
    from bohm.proxy.serving import serve

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    proxy = serve(
        study,
        policy,
        db,
        port=port,
        host=host,
        store_text=store_text,
        explore=explore,
        at_random=at_random,
        max_requests=max_requests,
        max_body_mb=max_body_mb,
        wait=False,
    )
    emit(proxy, format)
    proxy.wait()
