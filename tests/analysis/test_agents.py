from dataclasses import replace
from fractions import Fraction
from itertools import permutations

import numpy as np
import orjson
import pandas
import pytest

import bohm
from made_up_agents import PRICE, TOKENS_PER_CALL, TOKENS_PER_TOOL, assessed, cell

TOOLS = {"web": {"engines": ["bing", "google"], "pages": ["fetch"]}, "local": ["calculator", "oracle", "weather"]}
FLAT = ["bing", "calculator", "fetch", "google", "oracle", "weather"]


def office(problem, offered):
    """Either engine will do, a page needs an engine too, the oracle misleads, and the weather is never asked for."""
    engine = sorted(offered & {"bing", "google"})[:1]
    match problem % 5:
        case 0:
            return [], 1
        case 1:
            return engine, len(engine)
        case 2:
            return [*engine, *offered & {"fetch"}], int(bool(engine) and "fetch" in offered)
        case 3 if "oracle" in offered:
            return ["oracle"], 0
    return offered & {"calculator"}, int("calculator" in offered)


def brute_force(value, players):
    """Each set of tools' mean gain on arrival, over every order."""
    orders, gains = list(permutations(players)), dict.fromkeys(players, Fraction(0))
    for order in orders:
        for place, player in enumerate(order):
            before = frozenset().union(*(players[other] for other in order[:place]))
            gains[player] += value(before | set(players[player])) - value(before)
    return {player: float(gain / len(orders)) for player, gain in gains.items()}


def kinds(found):
    return [finding.kind for finding in found.findings]


@pytest.mark.parametrize(("coalitions", "routes"), [("all", None), ("sampled", 64)])
def test_values_at_every_level_equal_brute_force_in_fractions(coalitions, routes):
    table = np.random.default_rng(0).integers(5, size=(3, 64)).tolist()

    def score(problem, offered):
        return Fraction(table[problem][sum(1 << FLAT.index(tool) for tool in offered)], 4)

    def value(offered):
        return sum(score(problem, offered) for problem in range(3)) / 3

    found = assessed(cell(lambda *route: (route[1], score(*route)), TOOLS, 3, coalitions, routes=routes)).findings
    local = {tool: [tool] for tool in TOOLS["local"]}
    second = brute_force(value, {"web/engines": ["bing", "google"], "web/pages": ["fetch"], **local})
    expected = second | brute_force(value, {"web": ["bing", "google", "fetch"], "local": TOOLS["local"]})
    expected |= brute_force(value, {tool: [tool] for tool in FLAT})
    assert found.exact
    assert {node.name: node.shapley for node in found.nodes} == pytest.approx(expected, abs=1e-12)
    assert found.alone == pytest.approx(float(value(set()))) != 0


@pytest.mark.parametrize("coalitions", ["all", "sampled"])
def test_the_harmful_the_useless_and_the_redundant_tools_are_found(coalitions):
    found = assessed(cell(office, TOOLS, 100, coalitions)).findings
    assert found.sentences[0].startswith("Drop oracle: that gains +20 points (")
    assert kinds(found) == ["drop", "menu", "alone", "stand_in", "unused"]
    assert [name for name, tool in found.tools.items() if tool.hurts] == ["oracle"]
    assert [name for name, tool in found.tools.items() if not tool.ever_used] == ["weather"]
    assert [pair.tools for pair in found.stand_ins] == [("bing", "google")]
    assert found.smallest_menu.keep in {("bing", "calculator", "fetch"), ("calculator", "fetch", "google")}
    assert found.smallest_menu.held_out.passes.points == pytest.approx(20)
    assert (found.ranking[0], found.ranking[-1]) == ("calculator", "oracle")
    assert sum(tool.shapley for tool in found.tools.values()) == pytest.approx(found.full - found.alone)
    assert (found.full, found.alone) == pytest.approx((0.8, 0.2))
    assert orjson.loads(orjson.dumps(found.to_json()))["smallest_menu"]["does_as_well"]


@pytest.mark.parametrize("coalitions", ["all", "sampled"])
def test_dropping_a_tool_saves_its_description_and_its_calls(coalitions):
    tools = assessed(cell(office, FLAT, 100, coalitions)).findings.tools
    assert tools["weather"].dropped.tokens_saved.amount == pytest.approx(TOKENS_PER_TOOL, rel=0.05)
    assert tools["fetch"].dropped.cost_saved.amount == pytest.approx(
        (TOKENS_PER_TOOL + TOKENS_PER_CALL / 5) * PRICE, rel=0.05
    )


def test_an_unknown_cost_is_not_a_saving_of_zero():
    trace = cell(office, FLAT, 20, "sampled")
    found = assessed(replace(trace, routes=replace(trace.routes, cost=trace.routes.cost * np.nan))).findings
    assert all(tool.dropped.cost_saved is None and tool.dropped.tokens_saved for tool in found.tools.values())
    assert "cost" not in repr(found)


@pytest.mark.parametrize("silences", [False, True])
def test_sampling_finds_a_tool_that_hurts_without_being_called(silences):
    def swayed(problem, offered):
        called, score = office(problem, offered - {"oracle"})
        return ([] if silences else called, 0) if "weather" in offered and problem % 3 == 0 else (called, score)

    exact, sampled = (assessed(cell(swayed, FLAT, 150, coalitions)).findings for coalitions in ("all", "sampled"))
    assert sampled.sentences[0].startswith("Drop weather")
    assert "never called" in sampled.sentences[0]
    for name, tool in sampled.tools.items():
        assert tool.shapley == pytest.approx(exact.tools[name].shapley, abs=0.03)
    low, high = sampled.tools["weather"].dropped.passes.interval
    assert low < 100 / 3 < high


def test_of_two_tools_that_clash_only_one_is_dropped():
    def clashing(problem, offered):
        return offered, int(len(offered) == 1 or (len(offered) == 2 and problem % 2))

    found = assessed(cell(clashing, ["a", "b"], 60)).findings
    assert kinds(found)[:2] == ["drop", "hurts"]
    assert found.smallest_menu.keep == ("b",)
    assert "instead" in found.sentences[1]


def test_two_tools_that_each_spoil_the_same_answers_are_dropped_together():
    def spoilt(problem, offered):
        return offered, int("good" in offered and (offered == {"good"} or problem % 2))

    found = assessed(cell(spoilt, ["bad", "good", "worse"], 60)).findings
    assert found.sentences[0].startswith("Drop bad and worse")
    assert found.tools["bad"].dropped.passes.points == 0


def test_a_menu_that_only_looks_better_by_luck_is_not_advised():
    random = np.random.default_rng(1)
    studies = [assessed(cell(lambda _, offered: (offered, random.integers(2)), FLAT[:4], 40)) for _ in range(30)]
    assert sum(study.findings.findings[0].kind in {"drop", "hurts", "menu"} for study in studies) <= 5
    assert abs(np.mean([menu.held_out.passes.points for s in studies if (menu := s.findings.smallest_menu).drop])) < 5


def test_words_agree_with_their_intervals_and_never_drop_both_stand_ins():
    random = np.random.default_rng(2)

    def noisy(problem, offered):
        called, score = office(problem, offered)
        return called, score ^ (random.random() < 0.05)

    for seed, problems in enumerate([1, 1, 2, 2, 3, 8, 20, 40, 80, 160]):
        found = assessed(cell(noisy, TOOLS, problems, "sampled", repeats=1 + seed % 2, seed=seed)).findings
        assert "nan" not in repr(found)
        assert sum(tool.shapley for tool in found.tools.values()) == pytest.approx(found.full - found.alone)
        for finding in found.findings:
            low, high = (finding.size and finding.size.ends) or (None, None)
            if finding.kind == "drop" or (finding.kind == "menu" and " gains " in finding.sentence):
                assert low > 0
            if finding.kind == "stand_in":
                assert high < 0
            if "does as well" in finding.sentence:
                assert -5 <= low <= 0 <= high
        for pair in found.stand_ins:
            assert set(pair.tools) & set(found.smallest_menu.keep)


def test_few_problems_say_how_many_more_would_decide():
    def simple(_, offered):
        return offered & {"a"}, int("a" in offered)

    few = assessed(cell(simple, ["a", "b"], 15)).findings
    assert few.sentences[0].startswith("Keep the menu for now")
    enough = assessed(cell(simple, ["a", "b"], 15 + few.smallest_menu.more_problems)).findings
    assert enough.sentences[0].startswith("Drop b")


def test_with_only_the_full_menu_use_is_known_and_worth_is_not():
    assessment = assessed(cell(office, TOOLS, 10, "none"))
    found = assessment.findings
    assert (assessment.shapley, found.alone, found.ranking) == (None, None, None)
    assert 'coalitions = "sampled"' in found.sentences[0]
    assert found.sentences[1] == "The agent never called google and weather."
    assert {node.name: node.used for node in found.nodes if node.depth == 0} == pytest.approx(
        {"web": 0.4, "local": 0.4}
    )


def test_an_agent_that_never_calls_a_tool_is_told_so_in_place_of_statistics():
    [sentence] = assessed(cell(lambda problem, offered: ([], problem % 2), FLAT, 6, "sampled")).findings.sentences
    assert sentence.startswith("The agent never called a tool") and "50% with them all, and 50% with none" in sentence


def test_a_repeat_whose_sampling_is_unfinished_is_left_out():
    trace = cell(office, FLAT, 10, "sampled", repeats=2)
    draws = trace.draws.where((trace.draws.problem > 4) | (trace.draws.repeat == 0))
    lost = (trace.routes.problem <= 4) & (trace.routes.repeat == 1) & ~trace.routes.deployed
    found = assessed(replace(trace, draws=draws, routes=trace.routes.where(~lost))).findings
    assert sum(tool.shapley for tool in found.tools.values()) == pytest.approx(0.6)


def test_a_search_that_lost_a_route_is_left_out():
    trace = cell(office, FLAT, 10, "sampled")
    last = np.flatnonzero(np.diff(trace.routes.problem, append=10))
    cut = [assessed(replace(trace, routes=trace.routes.where(~np.isin(trace.routes.route, last[n:])))) for n in (5, 0)]
    assert cut[0].findings.problems == 5
    assert cut[0].shapley.observed.sum() == pytest.approx(0.6)
    assert cut[1].shapley is None


def test_sixty_four_tools_are_assessed():
    tools = {"small": ["tool00"], "large": [f"tool{n:02}" for n in range(1, 64)]}

    def picky(problem, offered):
        wanted = {f"tool{63 - problem % 2}"}
        return offered & wanted, int(wanted <= offered)

    found = assessed(cell(picky, tools, 20, "sampled", routes=12)).findings
    assert {node.name: node.shapley for node in found.nodes if abs(node.shapley) > 1e-9} == pytest.approx(
        {"large": 1, "tool62": 0.5, "tool63": 0.5}
    )
    assert found.smallest_menu.keep == ("tool62", "tool63")


def test_a_sampled_study_with_repeats_and_copies_of_a_problem_gives_the_exact_values(tmp_path):
    def tool(name):
        def call() -> str:
            """Does its part."""
            return name

        return {"function": call, "version": name}

    def agent(problem, tools):
        offered = {one.__name__: one for one in tools}
        called, score = office(int(problem.split()[1]), set(offered))
        for name in sorted(called):
            offered[name]()
        return f"Answer: {score}"

    problems = [{"id": f"p{n}", "question": f"Problem {n % 5} ", "answer": "1"} for n in range(7)]
    study = {
        "name": "office",
        "coalitions": "sampled",
        "sampled_calls": 9,
        "repeats": 2,
        "drivers": {"clerk": {"function": agent, "steps": 4, "version": "1"}},
        "tools": {name: tool(name) for name in reversed(FLAT)},
        "benchmarks": {"tasks": {"kind": "custom", "path": pandas.DataFrame(problems)}},
    }
    bohm.run(study, db := tmp_path / "office.duckdb", progress=False)
    [found] = bohm.replay(db, seeds=5).to_json()["cells"]
    exact = assessed(cell(office, FLAT, 5)).findings
    assert (found["problems"], found["shapley_kind"], found["alone"]) == (5, "estimate", 0.2)
    assert found["shapley"] == pytest.approx({name: tool.shapley for name, tool in exact.tools.items()})
    assert [node["name"] for node in found["agent"]["nodes"] if not node["ever_used"]] == ["weather"]
