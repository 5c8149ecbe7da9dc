"""Rerun sections 5.1 to 5.3 and appendices A, C.9 and C.10 of the paper, and print our figure beside the paper's.

    python benchmarks/reproduce_paper.py DATA [--plots FOLDER] [--full]

The paper's own data is not public. DATA holds public stand-ins: matrices/livecodebench_v5.csv.gz, math_level5.csv.gz
and mmlu_pro.csv.gz, and hierarchies/us_counties.csv and sp500.csv. Without it, only the synthetic experiments run.
"""

from pathlib import Path

from paper_experiments import institutions, matrices, synthetic
from paper_experiments.plots import Plots
from timing import options, print_table


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--plots", type=Path, default=Path("paper_plots"), help="default: %(default)s")
    parser.add_argument("--full", action="store_true", help="run A.10 for the paper's 1.5e8 rounds, not 1.5e6")
    given = parser.parse_args()
    plots = Plots(given.plots)
    long_run = 150_000_000 if given.full else 1_500_000

    def show(title, rows):
        print(f"\n{title}:\n")
        print_table(("Where", "Figure", "Paper", "Ours"), rows)

    show("Simulated, on synthetic trees", synthetic.experiments(plots))
    show(f"Simulated, on a synthetic tree of PISA's size, {long_run:,} rounds", institutions.schools(long_run))
    if given.data:
        show("Real pass matrices, of other models than the paper's", matrices.experiments(given.data, plots))
        show("Simulated, on real hierarchies", institutions.experiments(given.data, plots, long_run))
    print(f"\nThe plots are in {given.plots}.")


if __name__ == "__main__":
    main()
