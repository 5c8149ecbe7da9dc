import base64
import json
from random import Random
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import bohm
from bohm import BohmError, Policy
from bohm.policy.examples import read_examples
from bohm.policy.features import features_of
from bohm.policy.fitting import fit, folds_of
from scripted import rows as stored

TOPICS = {"sum": ["integral", "prime", "matrix", "angle"], "law": ["statute", "tort", "court", "appeal"]}
EXPERTS = {"counter": {"sum": 0.9, "law": 0.3}, "lawyer": {"sum": 0.4, "law": 0.9}}
CHEAP_ON_SUMS = {"small": {"sum": 0.95, "law": 0.2}, "large": {"sum": 0.95, "law": 0.95}}
SUM, LAW = "Find the prime integral of this matrix", "Which court hears a tort appeal?"


def table(rates, problems=300, seed=0, topics=TOPICS):
    """Invented problems on two topics. Each tool costs ten times the one before."""
    random, made = Random(seed), []
    for number in range(problems):
        topic = random.choice(list(topics))
        text = " ".join([*random.choices(topics[topic], k=3), *random.choices("abcdefgh", k=3), str(number)])
        for place, (tool, rate) in enumerate(rates.items()):
            passed = random.random() < rate[topic]
            made.append({"problem": number, "text": text, "model": tool, "passed": passed, "cost": 10**place})
    return made


def logged(full, chance_of_first):
    """One pick of two a problem, by a router whose odds depend on the text."""
    random, log = Random(0), []
    for first, second in zip(full[::2], full[1::2], strict=True):
        chance = chance_of_first(first["text"])
        log.append(first | {"propensity": chance} if random.random() < chance else second | {"propensity": 1 - chance})
    return log


def is_law(text):
    return text.split()[0] in TOPICS["law"]


@pytest.fixture(scope="module")
def experts():
    return bohm.learn(table(EXPERTS))


def test_each_topic_goes_to_its_expert_and_the_gain_is_the_true_one(experts):
    policy = Policy.from_bytes(experts.policy.to_bytes())
    assert (policy.choose(SUM).tool, policy.choose(LAW).tool) == ("counter", "lawyer")
    assert experts.single_tool is None
    assert 0 < experts.gain_interval[0] < 25 < experts.gain_interval[1]
    assert "Route by this policy. It gains" in repr(experts)


def test_the_file_holds_no_text_but_knows_its_problems(experts):
    content = experts.policy.to_bytes()
    arrays = b"".join(map(base64.b64decode, json.loads(content)["arrays"].values()))
    assert not any(word in content + arrays for word in (b"integral", b"statute"))
    text = table(EXPERTS)[0]["text"]
    assert experts.policy.has_seen(f" {text.upper()}\r\n")
    assert not experts.policy.has_seen(SUM)


def test_the_order_of_the_rows_changes_nothing(experts):
    shuffled = table(EXPERTS)[:1] + Random(0).sample(table(EXPERTS)[1:], 599)
    assert bohm.learn(pd.DataFrame(shuffled)).policy.to_bytes() == experts.policy.to_bytes()


@pytest.mark.parametrize("text", ["", "\n", "\ud800", "é" * 100_000, "\x00 1 + 1", "你好"])
def test_any_text_gets_a_tool(experts, text):
    assert 0 < experts.policy.choose(text, explore=True).expected < 1


def test_features_are_those_that_saved_policies_were_made_with():
    found = features_of("Is 2 + 2 = 4?\r\n是的")
    assert (len(found.buckets), int(found.buckets.sum())) == (16, 8539433)
    assert found.shape.sum() == pytest.approx(17.854739)


def test_feedback_overrules_what_was_taught_however_it_comes(experts):
    at_once, restarted, by_text = (Policy.from_bytes(experts.policy.to_bytes()) for _ in range(3))
    for _ in range(600):
        choice = at_once.choose(SUM, exclude="lawyer")
        at_once.report(choice, False)
        restarted.report(choice.tool, score=0, expected=choice.expected)
        by_text.report(choice.tool, False, text=SUM)
    assert at_once.choose(SUM).tool == "lawyer"
    assert at_once.to_bytes() == restarted.to_bytes() == by_text.to_bytes()
    with pytest.raises(BohmError, match="expected="):
        at_once.report("counter", True)


def test_no_held_out_prediction_depends_on_an_outcome_of_its_own_fold(monkeypatch):
    examples = read_examples(table(EXPERTS, 60))
    folds = folds_of(examples.scores)
    monkeypatch.setattr("bohm.policy.fitting.folds_of", lambda scores: folds)
    before = fit(examples).held_out
    examples.scores[folds == 2] = 1 - examples.scores[folds == 2]
    after = fit(examples).held_out
    assert after[folds == 2] == pytest.approx(before[folds == 2])
    assert after[folds != 2] != pytest.approx(before[folds != 2])


def test_where_the_text_tells_nothing_the_policy_is_the_best_tool_and_says_so():
    rates = {name: dict.fromkeys(TOPICS, rate) for name, rate in {"poor": 0.2, "good": 0.8, "fair": 0.6}.items()}
    learnt = bohm.learn(table(rates, 100))
    assert (learnt.single_tool, learnt.gain, learnt.gain_interval, learnt.saved) == ("good", 0, (0, 0), 0)
    assert "Send everything to good" in repr(learnt)
    assert [learnt.policy.choose(SUM, exclude=out).tool for out in ((), "good")] == ["good", "fair"]


@pytest.mark.parametrize(("shift", "best"), [(0, "small"), (1, "large")])
def test_a_tie_goes_to_the_dearer_tool_unless_they_always_agree(shift, best):
    rows = table(CHEAP_ON_SUMS, 20)
    rows = [row | {"passed": (row["problem"] + shift * (row["model"] == "large")) % 10 > 0} for row in rows]
    learnt = bohm.learn(rows)
    assert (learnt.single_tool, "small alone passed as many as large" in repr(learnt)) == (best, best == "large")


def test_an_allowance_buys_savings_only_as_far_as_it_is_shown_to_hold():
    tight, some, loose = (bohm.learn(table(CHEAP_ON_SUMS), allow=allow) for allow in (0, 8, 60))
    assert tight.gain >= 0
    assert (some.policy.choose(SUM).tool, some.policy.choose(LAW).tool) == ("small", "large")
    assert some.gain > -8
    assert some.saved == pytest.approx(0.47, abs=0.07)
    assert (loose.single_tool, loose.policy.choose(LAW).tool) == ("small", "small")
    assert loose.saved == pytest.approx(0.9)


def test_a_log_is_read_through_its_propensities():
    # The router gives the counter mostly law, so that its logged rate is far below its true 60%.
    learnt = bohm.learn(logged(table(EXPERTS, 1500), lambda text: 0.8 if is_law(text) else 0.2))
    low, high = learnt.tools["counter"].pass_rate_interval
    assert 0.5 < low < 0.6 < high
    assert learnt.gain_interval[0] < 25 < learnt.gain_interval[1]
    assert learnt.policy.choose(SUM).tool == "counter"


def test_no_gain_is_claimed_on_problems_where_the_log_never_tried_the_tool():
    learnt = bohm.learn(logged(table(EXPERTS, 600), lambda text: 0.5 if is_law(text) else 1e-6))
    assert learnt.single_tool is not None


def test_a_log_is_learnt_from_a_database_as_from_a_table(db):
    log = logged(table(EXPERTS), lambda text: 0.5)
    bohm.import_files([{"tool": row.pop("model")} | row for row in map(dict, log)], db, text=True)
    assert bohm.learn(db).policy.to_bytes() == bohm.learn(log).policy.to_bytes()


def test_repeats_and_copies_are_one_problem_and_gaps_are_not_fails():
    full = table(EXPERTS | {"third": {"sum": 1, "law": 1}}, 30)
    copies = [row | {"problem": f"copy {row['problem']}", "text": row["text"].upper(), "passed": 0.5} for row in full]
    gaps = [row | {"passed": None} if row["model"] == "third" and row["problem"] < 5 else row for row in full]
    examples = read_examples(full + copies)
    assert len(examples.texts) == 30
    assert set(np.unique(examples.scores)) == {0.25, 0.75}
    assert bohm.learn(gaps).tools["third"].pass_rate == pytest.approx(1, abs=0.01)


def test_free_tools_and_texts_without_spaces_are_learnt_from():
    topics = {"sum": ["积分", "素数", "矩阵"], "law": ["法院", "侵权", "上诉"]}
    free = [row | {"text": row["text"].replace(" ", ""), "cost": 0} for row in table(EXPERTS, topics=topics)]
    learnt = bohm.learn(free)
    assert (learnt.policy.choose("求矩阵的积分").tool, learnt.saved) == ("counter", None)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows[:10], {}, "5 problems to compare"),
        (lambda rows: rows[::2], {}, "1 tool on"),
        (lambda rows: rows[::4] + rows[3::4], {}, "`propensity`"),
        (lambda rows: [row | {"text": None} for row in rows], {}, "0 problems with a text"),
        (lambda rows: [*rows, rows[0] | {"text": "other"}], {}, "row 1 and row 41 give problem '0' different texts"),
        (lambda rows: [row | {"cost": -1} for row in rows], {}, "below zero"),
        (lambda rows: [row | {"propensity": 0} for row in rows], {}, "not a chance"),
        (lambda rows: [row | {"cost": None} for row in rows], {"allow": 1}, "known for counter and lawyer"),
        (lambda rows: rows, {"columns": {"text": ""}}, "no column 'text'"),
        (lambda rows: rows, {"allow": -1}, "in points"),
        (lambda rows: rows, {"figure": "curve.png"}, "curve.svg"),
    ],
)
def test_what_cannot_be_learnt_from_is_explained(change, options, message):
    with pytest.raises(BohmError, match=message):
        bohm.learn(change(table(EXPERTS, 20)), **options)


def test_the_command_writes_the_policy_and_the_figure_and_spares_other_files(cli, tmp_path):
    pd.DataFrame(table(EXPERTS)).to_csv(source := tmp_path / "table.csv", index=False)
    result = json.loads(cli("learn", source, "-o", "policy.json", "--figure", "curve.svg", "--format", "json").stdout)
    assert result["gain_interval"][0] < result["gain"] < result["gain_interval"][1]
    assert (result["single_tool"], result["saved"]) == (None, pytest.approx(0.45, abs=0.06))
    assert Policy.load(tmp_path / "policy.json").choose(LAW).tool == "lawyer"
    assert {"counter", "lawyer", "routing by text"} <= set(
        ElementTree.parse(tmp_path / "curve.svg").getroot().itertext()
    )
    with pytest.raises(BohmError, match="a file each"):
        bohm.learn(source, source, force=True)


def test_a_policy_learnt_from_a_study_drives_one_and_its_own_problems_are_marked(study, server, db, tmp_path, caplog):
    server.script = lambda body, request: "Answer: -1" if body["model"] == "a" else None
    settings = study(tools="ab", problems=12, coalitions="all")
    bohm.run(settings, db)
    path = tmp_path / "policy.json"
    assert bohm.learn(db, path).single_tool == "b"
    settings |= {"problems": 15, "drivers": {"learnt": {"policy": str(path)}}}

    def picks():
        bohm.run(settings, db)
        return set(stored(db, "SELECT len(menu), tool, propensity FROM routes WHERE len(menu) = 2"))

    assert picks() == {(2, "b", 1)}
    assert "learnt from 12 of the 15" in caplog.text
    assert "seen in training" in repr(bohm.replay(db))
    Policy(["a", "b"]).save(path)
    assert picks() == {(2, "a", 1)}
    Policy(["x", "y"]).save(path)
    with pytest.raises(BohmError, match=r"drivers\.learnt\.policy: it picks among x, y"):
        picks()
