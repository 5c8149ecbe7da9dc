"""Algorithm 1 as the paper prints it, over exact or very long numbers, and trees to try it on."""

from itertools import product

from hypothesis import strategies as st

from bohm.attribution.hierarchy import Hierarchy


class Paper:
    def __init__(self, hierarchy, eta):
        self.eta, self.paths, self.children = eta, hierarchy.leaf_paths, {}
        for path in hierarchy.paths:
            self.children.setdefault(path[:-1], []).append(path)
        self.weight = {child: type(eta)(1) / len(group) for group in self.children.values() for child in group}

    def backward_pass(self, path, outcome):
        signal = outcome
        for depth in range(1, len(path) + 1):
            child = path[:depth]
            if len(self.children[child[:-1]]) == 1:  # line 26 would divide by zero: the signal is passed on
                continue
            before = self.weight[child]
            self.redistribute(child, signal)
            signal = self.weight[child] > before

    def redistribute(self, child, signal):
        eta, own = self.eta, self.weight[child]
        factor = 1 - eta if signal else (1 - own + eta * own) / (1 - own)
        for sibling in self.children[child[:-1]]:
            self.weight[sibling] *= factor
        self.weight[child] = (1 - eta) * own + eta if signal else (1 - eta) * own

    def attribution(self):
        products = {(): 1}
        for path, weight in self.weight.items():
            products[path] = products[path[:-1]] * weight
        return [float(products[path]) for path in self.paths]


def balanced(*widths):
    return Hierarchy.from_paths(product(*([str(child) for child in range(width)] for width in widths)))


def _named(members):
    return [f"n{place}" if member is None else {f"n{place}": member} for place, member in enumerate(members)]


_groups = st.recursive(st.none(), lambda member: st.lists(member, min_size=1, max_size=11).map(_named), max_leaves=30)
trees = _groups.map(lambda group: Hierarchy.from_nested(group or ["only"]))

SHAPES = {
    "paper": Hierarchy.from_nested({"moe": ["a", "b", "c"], "dense": ["d", "e"]}),
    "uneven": Hierarchy.from_nested(["a", {"g": [{"h": {"i": ["a", "b"]}}, "c"]}, {"solo": ["d"]}]),
    "one leaf": Hierarchy.flat(["a"]),
    "full block": balanced(8),
    "two blocks": balanced(9),
    "three tiers of blocks": balanced(75),
    "wide under wide": balanced(10, 1, 9),
}
