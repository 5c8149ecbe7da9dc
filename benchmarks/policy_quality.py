"""How good learnt policies are, on problems that `bohm learn` never saw.

    python benchmarks/policy_quality.py DATA PART...

DATA holds routing/, matrices/ and problems/. The parts:

folds     five-fold cross-validation on the routing table; each fold's policy, trade-off included, comes from the others
mmlu      the same on MMLU's two models, as RouteLLM's APGR
few       policies learnt from 100 problems, against the best single tool of those 100
shuffled  how often a gain is claimed when the texts are dealt out at random
log       a policy learnt from a log with one random pick a problem: what it claims, and what it then does
online    passes lost in 10,000 rounds, against `Router`
"""

from pathlib import Path

import numpy as np
import pandas as pd
from timing import options, timed_call

import bohm
from bohm.policy.examples import Examples
from bohm.policy.fitting import FOLDS, fit, folds_of
from bohm.policy.learning import teach
from bohm.policy.lesson import passes_and_costs
from bohm.policy.live import Policy

TABLE = "routing/mmlu_pro_routing.csv.gz"
ROUNDS = 10_000


def routing_table(data):
    table = pd.read_csv(data / TABLE)
    tools = tuple(name.removeprefix("pass:") for name in table if name.startswith("pass:"))
    scores, costs = (table[[f"{kind}:{tool}" for tool in tools]].to_numpy(float) for kind in ("pass", "cost"))
    return Examples(list(table.text), list(table.context), tools, scores, costs, np.ones_like(scores))


def mmlu_table(data):
    matrix = bohm.read_matrix(data / "matrices/mmlu_two_models.csv.gz")
    rows = pd.read_json(data / "problems/mmlu_test.jsonl.gz", lines=True, dtype=False)
    rows.index = rows.subject + "/" + rows.groupby("subject").cumcount().astype(str)
    texts = [
        row.question + "".join(f"\n{letter}. {choice}" for letter, choice in zip("ABCD", row.choices, strict=True))
        for row in rows.loc[list(matrix.problems)].itertuples()
    ]
    first = pd.Series(texts).drop_duplicates().index.to_numpy()  # so that no question is on both sides
    return part(Examples(texts, matrix.context, matrix.models, matrix.scores, None, np.ones_like(matrix.scores)), first)


def part(table, rows, texts=None):
    costs = None if table.costs is None else table.costs[rows]
    texts = rows if texts is None else texts
    labels = [table.texts[row] for row in texts], [table.contexts[row] for row in texts]
    return Examples(*labels, table.tools, table.scores[rows], costs, table.weights[rows])


def picks_of(policy, table, rows):
    return np.array([table.tools.index(policy.choose(table.texts[row]).tool) for row in rows])


def cross_validated(table, allowances):
    """Each problem's predictions, and its pick under each allowance, from the other folds."""
    folds, outputs = folds_of(table.scores), np.zeros((len(table.texts), 2 * len(table.tools)))
    picks = {allow: np.zeros(len(folds), int) for allow in allowances}
    for fold in range(FOLDS):
        train, test = part(table, np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold)
        fitted = fit(train)
        outputs[test] = [fitted.predictor.outputs(table.texts[row]) for row in test]
        for allow in allowances:
            learnt = teach(train, fitted, allow)
            picks[allow][test] = picks_of(learnt.policy, table, test)
            print(f"fold {fold}, allow {allow}: claims {learnt.gain:+.2f} points, {learnt.saved:.0%} saved", flush=True)
    return passes_and_costs(outputs)[0], picks


def folds(data):
    table = routing_table(data)
    passes, picks = cross_validated(table, (None, 0.5, 1, 2))
    best, rows = table.scores.mean(0).argmax(), np.arange(len(passes))
    for allow, picked in picks.items():
        rate, saved = (
            table.scores[rows, picked].mean(),
            1 - table.costs[rows, picked].sum() / table.costs[:, best].sum(),
        )
        print(
            f"allow {allow}: {rate:.2%}, {100 * (rate - table.scores[:, best].mean()):+.2f} points, {saved:.1%} saved"
        )


def mmlu(data):
    table = mmlu_table(data)
    passes, _ = cross_validated(table, ())
    weak, strong = table.scores.mean(0).argsort()
    gains = (table.scores[:, strong] - table.scores[:, weak])[np.argsort(passes[:, weak] - passes[:, strong])]
    print(f"APGR on {len(gains):,} problems: {(gains.cumsum() / gains.sum()).mean():.3f}")


def few(data, _, runs=40):
    table, random = routing_table(data), np.random.default_rng(0)
    gains = {None: [], 0.5: []}
    for _ in range(runs):
        order = random.permutation(len(table.texts))
        train, test = part(table, order[:100]), order[100:2100]
        fitted, single = fit(train), train.scores.mean(0).argmax()
        for allow, found in gains.items():
            picks = picks_of(teach(train, fitted, allow).policy, table, test)
            found.append(100 * (table.scores[test, picks] - table.scores[test, single]).mean())
    for allow, found in gains.items():
        print(f"from 100 problems, allow {allow}: {np.mean(found):+.2f} points on average over {runs} runs")


def shuffled(data, _, runs=30):
    table, random = routing_table(data), np.random.default_rng(0)
    # Tools of one strength are the hard case, as routing at random then loses nothing.
    close = np.argsort(table.scores.mean(0))[-4:-1]
    tools = tuple(table.tools[tool] for tool in close)
    equals = Examples(table.texts, table.contexts, tools, table.scores[:, close], None, table.weights[:, close])
    for name, source, size in (("all tools", table, 100), ("three close tools", equals, 500)):
        samples = (random.permutation(len(table.texts))[:size] for _ in range(runs))
        trains = (part(source, rows, random.permutation(rows)) for rows in samples)
        claims = sum(teach(train, fit(train)).single_tool is None for train in trains)
        print(f"shuffled text, {name}, {size} problems: a gain is claimed in {claims} of {runs} runs", flush=True)


def log(data):
    table, random = routing_table(data), np.random.default_rng(0)
    rates, is_test = table.scores.mean(0), folds_of(table.scores) == 0
    chances = rates**8 / (rates**8).sum()
    rows = [
        {"text": table.texts[row], "model": table.tools[tool], "propensity": chances[tool]}
        | {"passed": table.scores[row, tool], "cost": table.costs[row, tool]}
        for row, tool in enumerate(random.choice(len(rates), len(is_test), p=chances))
        if not is_test[row]
    ]
    learnt, test = bohm.learn(rows, allow=3), np.flatnonzero(is_test)
    picks, best = picks_of(learnt.policy, table, test), table.tools.index(learnt.best_tool)
    taken = timed_call(lambda: picks_of(learnt.policy, table, test))
    print(f"a choice takes {1000 * taken.cpu / len(test):.2f} ms of CPU")
    gain = 100 * (table.scores[test, picks] - table.scores[test, best]).mean()
    saved = 1 - table.costs[test, picks].sum() / table.costs[test, best].sum()
    print(learnt, f"On {len(test):,} new problems: {gain:+.2f} points, {saved:.0%} saved", sep="\n")


def online(data, _, runs=3):
    for path in sorted((data / "matrices").glob("*.csv.gz")):
        scores = bohm.read_matrix(path).scores
        for swap in (False, True):
            ours, theirs = (np.mean([lost(way, scores, swap, seed) for seed in range(runs)]) for way in WAYS)
            print(f"{path.name}, swap {swap}: Policy {ours:.0f}, Router {theirs:.0f}, {ours / theirs:.2f}", flush=True)


def by_policy(names, seed):
    policy = Policy(names, seed=seed)
    return lambda: policy.choose(explore=True).tool, policy.report


def by_router(names, seed):
    router = bohm.Router(names, seed=seed)
    return lambda: router.choose().leaf, router.report


WAYS = by_policy, by_router


def lost(way, scores, swap, seed):
    """Expected passes lost to the tool that is best at the time."""
    rates, total = scores.mean(0), 0
    column = {str(tool): tool for tool in range(len(rates))}
    choose, report = way(list(column), seed)
    for round, row in enumerate(np.random.default_rng(seed).integers(len(scores), size=ROUNDS)):
        if swap and round == ROUNDS // 2:
            column[str(rates.argmax())], column[str(rates.argmin())] = rates.argmin(), rates.argmax()
        tool = choose()
        report(tool, scores[row, column[tool]])
        total += rates.max() - rates[column[tool]]
    return total


if __name__ == "__main__":
    parts = {part.__name__: part for part in (folds, mmlu, few, shuffled, log, online)}
    parser = options(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    given = parser.parse_args()
    for name in given.parts:
        parts[name](given.data)
