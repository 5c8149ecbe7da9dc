"""`bohm attribute` and `bohm simulate`."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bohm.attribution.settings import EPSILON, ETA
from bohm.cli.options import EtaOption
from bohm.cli.output import Format, FormatOption, emit
from bohm.present import Result

commands = typer.Typer()

Seeds = Annotated[int, Option(metavar="N", help="Runs to average, seeded by the first N primes; the paper has 20.")]
Epsilon = Annotated[float, Option(metavar="X", help="How often the router picks by chance, to explore.")]
Readings = Annotated[int, Option(metavar="N", help="Also give BOHM's weights at N points in time.", show_default=False)]


@commands.command()
def attribute(
    matrix: Annotated[
        Path,
        Argument(
            metavar="MATRIX",
            help="A table of problem, model and passed, one with a column per model, or a trace database.",
        ),
    ],
    hierarchy: Annotated[
        Path | None, Option(metavar="FILE", help="The models' groups. By default, tiers by pass rate.")
    ] = None,
    seeds: Seeds = 2000,
    context: Annotated[
        str | None, Option(metavar="COL", help="Also attribute each value of this column apart.")
    ] = None,
    eta: EtaOption = ETA,
    epsilon: Epsilon = EPSILON,
    points: Readings = 1,
    column: Annotated[
        list[str] | None, Option(metavar="FIELD=NAME", help="Which column holds problem, model or passed. Repeatable.")
    ] = None,
    threshold: Annotated[float | None, Option(metavar="X", help="Turn scores into passes from X up.")] = None,
    benchmark: Annotated[str | None, Option(metavar="NAME", help="Use only this benchmark's problems.")] = None,
    study: Annotated[str | None, Option(metavar="NAME", help="Which study of a trace database.")] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Share out credit among models, from a table of outcomes.

    Gives the trust that each earns from a simulated router (BOHM), and what it adds (its exact Shapley value).
    """
    from bohm.analysis.matrices.matrix import attribute
    from bohm.tables import parse_columns

    found = attribute(
        matrix,
        hierarchy,
        seeds=seeds,
        context=context,
        eta=eta,
        epsilon=epsilon,
        points=points,
        columns=parse_columns(column or []),
        threshold=threshold,
        benchmark=benchmark,
        study=study,
    )
    _show(found, found.notes, format)


@commands.command()
def simulate(
    table: Annotated[Path, Argument(metavar="TABLE", help="A row for each leaf; rows of the same leaf are averaged.")],
    levels: Annotated[str, Option(metavar="A,B,C", help="The hierarchy's columns, from the top down to the leaf's.")],
    quality: Annotated[str, Option(metavar="COL", help="The column of qualities; higher is better.")],
    rounds: Annotated[
        int | None, Option(metavar="N", help="Routes for each seed.  [default: 100 a leaf, at least 50000]")
    ] = None,
    seeds: Seeds = 20,
    normalise: Annotated[
        bool,
        Option("--normalise/--raw", help="Spread qualities from 0.05 to 0.95 by rank, or take them as pass rates."),
    ] = True,
    noise: Annotated[float, Option(metavar="X", help="The chance that an outcome is flipped.")] = 0.0,
    min_records: Annotated[int, Option(metavar="N", help="Drop leaves with fewer rows; the paper uses 50.")] = 1,
    min_children: Annotated[int, Option(metavar="N", help="Drop groups with fewer members; the paper uses 2.")] = 1,
    max_children: Annotated[
        int | None, Option(metavar="N", help="Cut larger groups to a random sample; the paper uses 10.")
    ] = None,
    eta: EtaOption = ETA,
    epsilon: Epsilon = EPSILON,
    points: Readings = 1,
    threads: Annotated[
        int | None, Option(metavar="N", help="Cores to use. Results do not depend on it.  [default: all cores]")
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Test whether BOHM recovers a ranking that you know.

    Simulates routing over any hierarchy, with outcomes drawn from the quality of each leaf (an item at its bottom).
    """
    from bohm.analysis.matrices.simulation import simulate

    found = simulate(
        table,
        levels,
        quality,
        rounds=rounds,
        seeds=seeds,
        normalise=normalise,
        noise=noise,
        min_records=min_records,
        min_children=min_children,
        max_children=max_children,
        eta=eta,
        epsilon=epsilon,
        points=points,
        threads=threads,
    )
    _show(found, found.notes, format)


def _show(result: Result, notes: list[str], format: Format) -> None:
    if format is not Format.TABLE:  # tables carry their notes
        for note in notes:
            logging.getLogger(__name__).info(note)
    emit(result, format)
