import gzip
import shutil
from pathlib import Path

import pandas
import pytest

from bohm.analysis import replay
from bohm.errors import BohmError
from bohm.ingest.export import export_routes
from bohm.ingest.importing import import_files
from bohm.study.running import run
from scripted import menu_of, results, rows


@pytest.fixture
def part(tmp_path):
    return tmp_path / "part.duckdb"


def sizes(db):
    tables = rows(db, "SELECT table_name FROM duckdb_tables() ORDER BY 1")
    return rows(db, "SELECT " + ", ".join(f"(SELECT count(*) FROM {name})" for (name,) in tables))


def test_a_study_run_in_parts_merges_into_the_whole_and_needs_no_more_calls(study, server, db, part, tmp_path):
    run(study(read_back=True), db)
    run(study(read_back=True, drivers=("two",)), part)
    replay(part, seeds=2).save(part, "kept")
    paid = len(server.take())
    assert import_files(part, db).new == 4 * 8
    merged = sizes(db)
    assert import_files([part, db], db).new == 0 and sizes(db) == merged
    assert rows(db, "SELECT sum(calls) FROM costs") == [(paid,)]
    assert rows(db, "SELECT name, driver FROM saved_cells") == [("kept", "two")]
    both = study(read_back=True, drivers=("one", "two"))
    assert run(both, db).calls == 0
    run(both, whole := tmp_path / "whole.duckdb")
    assert results(db) == results(whole)


def test_each_route_keeps_its_own_answer_when_the_parts_got_different_ones(study, server, db, part):
    run(study(coalitions="decisive"), db)
    server.script = lambda body, _: None if menu_of(body) else "Answer: -5"
    run(study(coalitions="decisive", drivers=("two",)), part)
    apart, answers = results(db) + results(part), rows(db, "FROM answers ORDER BY ALL")
    assert "12 answers differ" in repr(import_files(part, db))
    assert (results(db), rows(db, "FROM answers ORDER BY ALL")) == (apart, answers)


def test_a_newer_part_with_fewer_problems_or_drivers_hides_nothing(study, db, part):
    run(study(problems=1, drivers=("one", "two")), db)
    shutil.copy(db, part)
    run(study(drivers=("one", "two")), db)
    run(study(problems=1), part)
    before = results(db)
    import_files(part, db)
    assert results(db) == before
    import_files(db, part)
    assert results(part) == before


def test_independent_replicates_become_repeats_with_their_calls_and_answers(study, server, db, tmp_path):
    parts = [tmp_path / f"{number}.duckdb" for number in range(3)]
    for path in parts:
        run(study(problems=2, read_back=True), path)
    paid = len(server.take())
    assert "set repeats = 3" in repr(import_files(parts, db))
    assert rows(db, "SELECT repeat, count(*), count(score) FROM routes GROUP BY 1 ORDER BY 1") == [
        (r, 16, 16) for r in range(3)
    ]
    assert rows(db, "SELECT count(*), count(DISTINCT call_id) FROM answers") == [(18, 18)]
    assert rows(db, "SELECT sum(calls) FROM costs") == [(paid,)]
    merged = sizes(db)
    assert import_files([*reversed(parts), db], db).new == 0 and sizes(db) == merged
    import_files(db, parts[2])
    assert rows(parts[2], "SELECT count(*), max(repeat), (SELECT count(*) FROM calls) FROM routes") == [(48, 2, paid)]
    assert run(study(problems=2, read_back=True, repeats=3), db).calls == 0


def test_a_released_database_merges_whole_and_stays_as_it_is(db, part):
    before = gzip.decompress(next(Path(__file__).parents[1].glob("store/format_1/*.duckdb.gz")).read_bytes())
    part.write_bytes(before)
    assert import_files(part, db).new > 0 and import_files(part, db).new == 0
    assert rows(db, "FROM routes ORDER BY route_id") == rows(part, "FROM routes ORDER BY route_id")
    assert part.read_bytes() == before


def test_rows_of_two_hosts_agents_steps_and_late_outcomes_all_survive_a_merge(db, part):
    for path, host in ((db, "w1"), (part, "w2")):
        import_files([{"host": host, "time": "2026-01-01T10:00", "tool": "a", "passed": 1}], path)
        steps = [{"episode": host, "driver": "bot", "agent": host, "tool": tool} for tool in "ab"]
        import_files(steps, path, outcomes=[{"id": host, "passed": 1}])
    assert (import_files(part, db).new, import_files(part, db).new) == (2, 0)
    assert rows(db, "SELECT driver, sum(score) FROM routes GROUP BY 1 ORDER BY 1") == [("bot", 2), ("router", 2)]
    assert rows(db, "SELECT list(player ORDER BY player) FROM step_log") == [(["w1/a", "w1/b", "w2/a", "w2/b"],)]


def test_parts_with_different_settings_are_refused_and_change_nothing(study, db, part):
    run(study(problems=1), db)
    run(study(problems=1, seed=9), part)
    before = sizes(db)
    with pytest.raises(BohmError, match="'one' on 'numbers' in study 'test' with other settings"):
        import_files(part, db)
    assert sizes(db) == before


def test_one_name_cannot_come_to_stand_for_two_tools(study, db, part):
    run(study(problems=1), db)
    other = study(problems=1, drivers=("two",))
    other["tools"]["a"]["model"] = "z"
    run(other, part)
    with pytest.raises(BohmError, match="two tools named 'a'"):
        import_files(part, db)


def test_a_copy_that_has_moved_on_supersedes_the_original(study, db, part):
    run(study(problems=1), db)
    shutil.copy(db, part)
    run(study(problems=1, tools="abcd"), part)
    assert "keeps its later settings" in repr(import_files(part, db))
    assert results(db) == results(part)


def test_imported_logs_of_two_databases_follow_one_another(db, part):
    import_files(pandas.DataFrame({"tool": ["a", "b"], "passed": [1, 1]}), db, hierarchy={"x": ["a", "b"]})
    import_files(pandas.DataFrame({"tool": ["b", "a"], "passed": [1, 0]}), part)
    import_files(part, db)
    assert rows(db, "SELECT list(tool ORDER BY sequence), count(DISTINCT problem) FROM routes") == [(list("abba"), 4)]
    assert rows(db, "SELECT hierarchy FROM cell_settings") == [('{"x":["a","b"]}',)]


def test_a_study_that_was_graded_again_is_not_counted_twice_with_its_earlier_self(study, db, part, tmp_path):
    settings = study()
    run(settings, db)
    shutil.copy(db, part)
    problems = tmp_path / "problems.jsonl"
    problems.write_text(problems.read_text().replace('"answer": ', '"answer": 10'))
    assert run(settings, db).calls == 0
    for order in [part, db], [db, part]:
        import_files(order, merged := tmp_path / f"{order[0].stem}-first.duckdb")
        assert results(merged) == results(db) != results(part)
    exports = [export_routes(source, source.with_suffix(".csv")).path for source in (part, db)]
    with pytest.raises(BohmError, match="stored under other ids"):
        import_files(exports, tmp_path / "exports.duckdb")
