import csv
import json
import shutil

import pytest

from bohm.analysis import replay
from bohm.errors import BohmError
from bohm.ingest.importing import import_files
from scripted import rows


def test_the_command_prints_the_librarys_result_the_same_each_time(cli, four, four_drivers):
    first, second = (cli("replay", four_drivers[0], "--format", "json").stdout for _ in range(2))
    assert first == second
    assert json.loads(first) == four.to_json()
    promised = "study driver benchmark problems bohm shapley shapley_interval tau top_pick top_share top_is_best nodes"
    assert set(promised.split()) <= json.loads(first)["cells"][0].keys()
    assert json.loads(first)["summary"]["delta"] == four.summary.delta


def test_flags_reach_the_replay_and_are_saved_with_it(cli, four_drivers, tmp_path):
    db = shutil.copy(four_drivers[0], tmp_path)
    (tmp_path / "tree.toml").write_text('top = ["a"]\nrest = ["b", "c", "d", "e"]')
    flags = ["--hierarchy", "tree.toml", "--eta", "0.1", "--seeds", "20", "--driver", "good", "--save", "it's mine"]
    printed = list(csv.DictReader(cli("replay", db, *flags, "--format", "csv").stdout.splitlines()))
    assert rows(db, "SELECT name, settings->>'eta', settings->>'seeds' FROM saved_replays") == [
        ("it's mine", "0.1", "20")
    ]
    assert rows(db, "SELECT tau FROM saved_cells ORDER BY benchmark") == [(float(row["tau"]),) for row in printed]
    assert rows(db, "SELECT DISTINCT path FROM saved_tools WHERE NOT untried") == [("top/a",)]


def test_saved_views_hold_the_frames_and_the_newest_of_a_name(four, four_drivers, tmp_path):
    db = shutil.copy(four_drivers[0], tmp_path)
    replay(db, driver="good").save(db, "mine")
    four.save(db, "mine")
    for view, per in ("saved_cells", "cell"), ("saved_tools", "tool"):
        frame = four.to_frame(per)
        assert [name for name, *_ in rows(db, f"DESCRIBE {view}")] == ["name", *frame.columns]
        assert rows(db, f"SELECT count(*), sum(pass_rate) FROM {view}") == [
            (len(frame), pytest.approx(frame.pass_rate.sum()))
        ]


def test_findings_come_first_and_the_overview_fits_a_screen(four):
    assert repr(four).startswith("What to do in four\n")
    assert len(repr(four.overview()).splitlines()) < 45
    assert repr(four.cell("stuck", "easy")).splitlines()[1].startswith("On easy, stuck sends 100% of problems to e;")
    assert "[untried]" in repr(four) and "[untried]" in repr(four.details())
    assert four.to_frame("node").shape[0] == 8 * 7 and four.to_frame("driver").verdict.tolist()[0] == "good"


def test_names_stay_text(stored):
    names = ["[bold]x[/bold]", "<script>", "=1+1", "\x1b[2J", "it's/org"]
    result = replay(stored([{"driver": "=cmd()", "tool": name, "passed": True} for name in names]))
    assert "[bold]x[/bold]" in repr(result) and "\x1b" not in repr(result)
    assert "<script>" not in result._repr_html_()
    assert "'=cmd()" in result.main_table().to_csv()
    assert len(result.cell().bohm) == 5


def test_simulated_data_says_so_in_every_table(stored, lattice_log):
    log = lattice_log({"a": 0.9, "b": 0.2}, {name: lambda menu, chance: menu[0] for name in "xyz"}, 5)
    result = replay(stored([row | {"simulated": True} for row in log]))
    for view in result, result.overview(), result.details():
        assert all("simulated" in table.heading for table in view.tables() if table.columns)


def test_studies_are_kept_apart(stored, tmp_path):
    db = stored([{"tool": "a", "passed": True}], study="first")
    (tmp_path / "more.csv").write_text("tool,passed\nb,0\n")
    import_files(tmp_path / "more.csv", db, study="second")
    assert [(cell.study, cell.picks) for cell in replay(db).cells] == [("first", {"a": 1}), ("second", {"b": 1})]
    assert replay(db, "second").cell() == replay(db).cell(study="second")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"study": "fuor"}, "Did you mean 'four'"),
        ({"driver": "god"}, "Did you mean 'good'"),
        ({"context": "none"}, "Choose from: even, odd"),
        ({"eta": 1}, "learning rate"),
        ({"eta": float("nan")}, "learning rate"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": 5, "in_order": True}, "no seeds"),
        ({"signal": "verdict"}, "read_back = true"),
    ],
)
def test_a_bad_request_names_its_cause(four_drivers, options, message):
    with pytest.raises(BohmError, match=message):
        replay(four_drivers[0], **options)


def test_the_usual_view_is_the_same_without_the_checks(four, four_drivers):
    quick = replay(four_drivers[0], checks=False)
    assert str(quick) == str(four) and quick.cells[0].tau_flat is None and four.cells[0].tau_flat is not None
