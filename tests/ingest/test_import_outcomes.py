import gzip
import json
import sys

import pytest

from bohm.errors import BohmError
from bohm.ingest.importing import import_files
from bohm.ingest.outcomes import read_matrix
from scripted import rows

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

TIME = "2026-01-21T03-44-18.458309"
HEADER = {"version": 2, "status": "success", "eval": {"run_id": "r", "task": "quiz", "model": "m"}}


def outcomes(db):
    return rows(db, "SELECT benchmark, problem, tool, passed FROM answers ORDER BY ALL")


def sample(id, value, epoch=1, **fields):
    return {"id": id, "epoch": epoch, "scores": {"match": {"value": value}}, "metadata": {"topic": "law"}} | fields


def write_inspect(path, samples, finished=True):
    if path.suffix == ".json":
        path.write_text(json.dumps(HEADER | {"samples": samples}, indent=2))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as archive:
            archive.writestr("header.json" if finished else "_journal/start.json", json.dumps(HEADER))
            archive.writestr("summaries.json" if finished else "_journal/summaries/1.json", json.dumps(samples))
    return path


def test_a_matrix_is_stored_once_and_read_back_from_the_database(tmp_path, db):
    (wide := tmp_path / "quiz.csv").write_text("problem,a,b\n1,1,0\n2,0,\n")
    (long := tmp_path / "long.csv").write_text("problem,model,passed\n1,a,1\n2,b,1\n2,a,0\n")
    assert [import_files(wide, db).new, import_files(wide, db).new] == [4, 0]
    assert read_matrix(db).known.tolist() == [[True, True], [True, False]]
    assert rows(db, "SELECT tool, pass_rate, problems, planned FROM tool_pass_rates") == [
        ("a", 0.5, 2, 2),
        ("b", 0, 1, 2),
    ]
    assert import_files(long, db, benchmark="quiz").new == 1
    assert read_matrix(db).passed.tolist() == [[True, False], [False, True]]
    assert read_matrix(db, columns={"context": "benchmark"}).context == ("quiz", "quiz")
    with pytest.raises(BohmError, match="whose one --column is"):
        read_matrix(db, columns={"model": "x"})
    wide.write_text("problem,a,b\n1,0,0\n")
    with pytest.raises(BohmError, match="another outcome for 'a' on problem '1'"):
        import_files(wide, db)
    import_files(wide, db, study="second")
    with pytest.raises(BohmError, match=r'imported, second.*study = "NAME"'):
        read_matrix(db)
    assert read_matrix(db, study="second").passed.tolist() == [[False, False]]


@pytest.mark.parametrize(("name", "finished"), [("a.json", True), ("a.eval", True), ("a.eval", False)])
def test_an_inspect_log_gives_outcomes_and_an_error_is_unknown(tmp_path, db, name, finished):
    samples = [sample(1, "C"), sample(2, "I"), sample(3, "I", error="outage"), sample(4, float("nan")), sample(5, True)]
    write_inspect(tmp_path / name, samples, finished)
    import_files(tmp_path, db, columns={"context": "topic"})
    assert [passed for *_, passed in outcomes(db)] == [True, False, None, None, True]
    assert rows(db, "SELECT DISTINCT benchmark, tool, context FROM answers") == [("quiz", "m", "law")]


@pytest.mark.parametrize("samples", [[sample(1, "P")], [sample(1, "C"), sample(1, "I", epoch=2)]])
def test_partial_credit_is_a_score_and_epochs_are_repeats_unless_a_threshold_joins_them(tmp_path, db, samples):
    log = write_inspect(tmp_path / "a.eval", samples)
    import_files(log, db, study="scores")
    assert rows(db, "SELECT count(DISTINCT repeat), avg(score) FROM answers") == [(len(samples), 0.5)]
    assert read_matrix(db).scores.tolist() == [[0.5]]
    import_files(log, db, threshold=0.5, tool="renamed")
    assert rows(db, "SELECT tool, passed FROM answers WHERE study = 'imported'") == [("renamed", True)]


@pytest.mark.parametrize(
    ("reducer", "score"),
    [("max", 1), ("median", 0), ("at_least_2", 0), ("pass_at_2", 2 / 3), ("mean", 1 / 3), ("my_own", 0.25)],
)
def test_epochs_are_reduced_as_the_log_says(tmp_path, db, reducer, score):
    log = HEADER | {
        "eval": HEADER["eval"] | {"config": {"epochs": 3, "epochs_reducer": [reducer]}},
        "samples": [sample(1, value, epoch) for epoch, value in enumerate("ICI", 1)],
        "reductions": [{"scorer": "match", "reducer": "my_own", "samples": [{"sample_id": 1, "value": 0.25}]}],
    }
    (path := tmp_path / "a.json.gz").write_bytes(gzip.compress(json.dumps(log).encode()))
    import_files(path, db)
    assert read_matrix(db).scores.tolist() == [[pytest.approx(score)]]


def test_an_eval_set_is_imported_and_its_invalidated_samples_are_unknown(tmp_path, db):
    (folder := tmp_path / "set").mkdir()
    (folder / "logs.json").write_text(json.dumps({"a.eval": HEADER}))
    with zipfile.ZipFile(write_inspect(folder / "a.eval", [sample(1, "C"), sample(2, "C")]), "a") as archive:
        archive.writestr("samples/1_epoch_1.json", json.dumps(sample(1, "C")))
        archive.writestr("samples/2_epoch_1.json", json.dumps(sample(2, "C", invalidation={"author": "reviewer"})))
    import_files(folder, db)
    assert [passed for *_, passed in outcomes(db)] == [True, None]


def test_lm_eval_results_may_have_any_name_and_unnamed_filters_are_not_attempts(tmp_path, db):
    lines = [{"doc_id": id, "doc": {}, "acc": value} for values in ((0, 0), (1, 0)) for id, value in enumerate(values)]
    (tmp_path / f"samples_quiz_{TIME}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    totals = {"results": {"quiz": {"acc,strict": 0, "acc,loose": 0.5}}, "model_name": "m"}
    (results := tmp_path / f"run1_{TIME}.json").write_text(json.dumps(totals))
    with pytest.raises(BohmError, match="acc,strict, acc,loose"):
        import_files(results, db)
    import_files(tmp_path, db, columns={"passed": "acc,loose"})
    assert outcomes(db) == [("quiz", "0", "m", True), ("quiz", "1", "m", False)]


def test_a_cut_off_inspect_log_is_refused(tmp_path, db):
    for name in ("a.eval", "a.json"):
        log = write_inspect(tmp_path / name, [sample(1, "C")])
        log.write_bytes(log.read_bytes()[:-40])
        with pytest.raises(BohmError, match=r"not a whole Inspect log|cut short"):
            import_files(log, db)


def test_lm_eval_samples_take_their_model_from_the_results_and_one_score_must_be_chosen(tmp_path, db):
    lines = [
        {"doc_id": id, "doc": {}, "filter": filter, "metrics": ["exact_match"], "exact_match": value}
        for filter, values in {"strict": (0.0, 0.0), "loose": (1.0, 0.0)}.items()
        for id, value in enumerate(values)
    ]
    (samples := tmp_path / f"samples_my_task_{TIME}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.raises(BohmError, match="--tool NAME"):
        import_files(samples, db)
    (results := tmp_path / f"results_{TIME}.json").write_text(json.dumps({"results": {}, "model_name": "org/m"}))
    with pytest.raises(BohmError, match="exact_match,strict, exact_match,loose"):
        import_files(samples, db)
    assert import_files([results, samples], db, columns={"passed": "exact_match,loose"}).new == 2
    assert outcomes(db) == [("my_task", "0", "org/m", True), ("my_task", "1", "org/m", False)]


def test_real_logs_give_the_scores_that_their_harnesses_report(shared_data, db):
    logs = shared_data / "logs"
    reported = {}
    for path in logs.glob("inspect_*.json"):
        log = json.loads(path.read_text("utf-8"))
        reported[log["eval"]["model"]] = log["results"]["scores"][0]["metrics"]["accuracy"]["value"]
    import_files([*logs.glob("inspect_*.json"), logs / "inspect_mmlu_gpt-4o.eval", logs / "lm_eval"], db)
    rates = dict(rows(db, "SELECT tool, pass_rate FROM tool_pass_rates"))
    assert {model: rates[model] for model in reported} == pytest.approx(reported)
    assert (len(rates), len(outcomes(db))) == (4, 5 + 3 + 1 + 10)
    with pytest.raises(BohmError, match="no scored samples"):
        import_files(logs / "inspect_popularity_gpt-4o-mini.eval", db)


def test_an_unscored_log_is_skipped_in_a_folder_unless_it_is_all_there_is(tmp_path, db):
    (folder := tmp_path / "logs").mkdir()
    write_inspect(folder / "bare.json", [{"id": 1, "epoch": 1}])
    with pytest.raises(BohmError, match="no scored samples"):
        import_files(folder, db)
    write_inspect(folder / "scored.json", [sample(1, "C")])
    with pytest.raises(BohmError, match="no scored samples"):
        import_files(sorted(folder.iterdir()), db)
    result = import_files(folder, db)
    assert result.new == 1 and "bare.json" in result.skipped[0] and "Skipped" in repr(result)
