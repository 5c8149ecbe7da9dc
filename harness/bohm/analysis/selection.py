"""Choosing cells by name."""

from collections.abc import Sequence

from bohm.analysis.measures import Names
from bohm.analysis.traces import Trace
from bohm.errors import BohmError, suggest


def chosen(traces: Sequence[Trace], **choices: Names) -> list[Trace]:
    """Those whose `driver`, `benchmark` or `context` is among the names given for it. A name of none is refused."""
    for field, names in choices.items():
        if given := _listed(names):
            known = sorted({getattr(trace, field) for trace in traces})
            for name in given:
                if name not in known:
                    raise BohmError(f"No cell has the {field} {name!r}. {suggest(str(name), known)}")
            traces = [trace for trace in traces if getattr(trace, field) in given]
    return list(traces)


def plain(names: Names) -> Names:
    """
    >>> plain([]), plain(["a"]), plain(["a", "b", "a"])
    (None, 'a', ('a', 'b'))
    """
    listed = _listed(names)
    return listed if len(listed) > 1 else next(iter(listed), None)


def _listed(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(() if names is None else names))
