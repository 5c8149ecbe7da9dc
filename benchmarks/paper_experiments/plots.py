"""Plots and the spelling of figures."""

from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure


class Plots:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    @contextmanager
    def axes(self, name, title, x, y):
        figure = Figure(figsize=(7, 4.5), layout="constrained")
        axes = figure.subplots(subplot_kw={"title": title, "xlabel": x, "ylabel": y})
        yield axes
        if axes.get_legend_handles_labels()[1]:
            axes.legend()
        figure.savefig(self.folder / f"{name}.png", dpi=120)

    def lines(self, name, title, x, y, series):
        """`series` maps a label to its x and y values."""
        with self.axes(name, title, x, y) as axes:
            for label, (xs, ys) in series.items():
                axes.plot(xs, ys, marker="o" if len(xs) < 30 else None, label=label)

    def over_time(self, name, title, trajectory, nodes):
        series = {node: (trajectory.rounds, trajectory.nodes[node]) for node in nodes}
        self.lines(name, title, "round", "attribution", series)


def listed(values, digits=3):
    return " ".join("–" if value is None else f"{value:z.{digits}f}" for value in values)


def spread(agreement):
    return f"{agreement.tau_per_seed:z.3f} ± {agreement.tau_sd:.3f}"
