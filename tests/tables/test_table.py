import csv
import gzip
import io
import json
from datetime import datetime
from random import Random

import openpyxl
import pandas
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.errors import BohmError
from bohm.tables import read_table

CLEAN = "problem,tool,passed\n007,é,1\nNone,b,0\nNA,é,\n"
RECORDS = [
    {"problem": "007", "tool": "é", "passed": 1},
    {"problem": "None", "tool": "b", "passed": 0},
    {"problem": "NA", "tool": "é", "passed": None},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="t.csv", expect=()):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, expect)

    return write_and_read


@pytest.fixture
def column():
    return lambda *cells: read_table(pyarrow.table({"n": range(len(cells)), "x": cells}))


def assert_is_the_clean_table(table):
    assert list(table.names("problem")) == ["007", "None", "NA"]
    assert list(table.names("tool")) == ["é", "b", "é"]
    assert list(table.scores("passed")) == [True, False, None]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", CLEAN),
        ("t.csv", CLEAN.replace(",", ";")),
        ("t.tsv", CLEAN.replace(",", "\t")),
        ("t.txt", CLEAN.replace(",", "|")),
        ("t.csv", CLEAN.replace(",", ", ")),
        ("t.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("t.csv", CLEAN.replace("\n", "\r")),
        ("t.csv", CLEAN.replace("\n", "\r\n", 2)),
        ("t.csv", CLEAN.replace("\n", ",\n")),
        ("t.csv", CLEAN.replace("1\n", "1\n,,\n\n  \n") + ",,\n"),
        ("t.csv", "Results,,\nExported by,me,\n\n" + CLEAN),
        ("t.csv", CLEAN.replace("None", "\ufeffproblem,tool,passed\nNone")),
        ("t.csv", "sep=;\n" + CLEAN.replace(",", ";")),
        ("t.csv", CLEAN.replace("problem,tool,passed", " PROBLEM ,Tool,Passed ")),
        ("t.csv", CLEAN.replace("é", "e\u0301", 1)),
        ("a [1]/tool=x*.CSV", CLEAN),
        ("t.csv.gz", gzip.compress(CLEAN.encode())),
        ("t.jsonl", LINES),
        ("t.log", LINES),
        ("t.jsonl", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("t.jsonl", LINES.replace(', "passed": null', "")),
        ("t.jsonl", LINES.replace("null", "NaN")),
        ("t.jsonl.gz", gzip.compress(LINES.encode())),
        ("t.json", json.dumps(RECORDS, indent=2)),
    ],
    ids=lambda value: str(value)[:12] if isinstance(value, str) else "gz",
)
def test_a_table_reads_the_same_however_it_was_saved(read, name, content):
    assert_is_the_clean_table(read(content, name))


def test_frames_and_parquet_read_like_text(tmp_path):
    pandas.DataFrame(RECORDS).to_parquet(tmp_path / "t.parquet")
    frames = [pandas.DataFrame(RECORDS), pandas.DataFrame(RECORDS).set_index("problem")]
    for source in [tmp_path / "t.parquet", pyarrow.Table.from_pylist(RECORDS), *frames]:
        assert_is_the_clean_table(read_table(source))


def test_ids_that_a_data_frame_turned_into_floats_are_whole_again(column):
    assert list(column(7.0, 0.5, float("nan")).texts("x")) == ["7", "0.5", None]


def test_the_sheet_with_the_expected_header_is_read_and_its_rows_are_named(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes", "about it"])
    sheet = book.create_sheet("data")
    for row in [["A title"], [], [None, *RECORDS[0]], *([None, *record.values()] for record in RECORDS)]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["tool"])
    assert_is_the_clean_table(table)
    assert table.where(1).endswith("t.xlsx, row 5")
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(BohmError, match="same columns in sheets"):
        read_table(tmp_path / "t.xlsx", ["tool"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.jsonl", "\n", "is empty"),
        ("t.csv", "a,b\n", "no rows below its header"),
        ("t.csv", "a,b\n1,2\n\n3\n", "line 4: the row has 1 cell"),
        ("t.csv", "a,b\n1,2\n3,4,5\n", "line 3: the row has 3 cells"),
        ("t.csv", 'a,b\n1,2\n3,"open\n5,6\n', "line 3: a quoted cell is not closed"),
        ("t.csv", "a,b\n1,é\n".encode("cp1252"), "not UTF-8"),
        ("t.csv", "a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
        ("t.csv.gz", gzip.compress(b"a,b\n" + b"".join(b"%d,2\n" % n for n in range(9999)))[:-900], "cannot be read"),
        ("t.jsonl", '{"a": 1}\n\n{"a": \n', "line 3: not valid JSON"),
        ("t.jsonl", '{"a": 1}\n[2]\n', "line 2: a row must be an object"),
        ("t.jsonl", '{"a": 1, "a": 2}\n', "each key once"),
        ("t.parquet", "a,b\n1,2\n", "cannot be read"),
        ("t.xlsx", "a,b\n1,2\n", "not a whole xlsx"),
        ("t.xls", "x", "Save it as CSV"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(BohmError, match=message):
        read(content, name)


def test_a_line_number_counts_titles_blank_lines_and_line_breaks_in_cells(read):
    table = read('Title\n\nquestion,passed\n"two\nlines",1\nquestion,passed\n,\nlast,maybe\n')
    assert list(table.texts("question")) == ["two\nlines", "last"]
    with pytest.raises(BohmError, match="line 8: passed is 'maybe'"):
        table.scores("passed")


def test_columns_are_found_loosely_and_a_wrong_name_gets_a_suggestion(read):
    table = read("Problem ID,tool,Tool,tool \n1,2,3,4\n")
    assert (table.find("problem_id"), table.find("Tool"), table.find("none")) == ("Problem ID", "Tool", None)
    with pytest.raises(BohmError, match="Did you mean 'Problem ID'"):
        table.names("problem")
    with pytest.raises(BohmError, match="2 columns named 'tool'"):
        table.names("tool")


def test_json_values_are_never_guessed_into_other_types_and_nested_keys_can_be_named(read):
    lines = '{"id": "2020-1-1", "r": {"ok": true}}\n{"id": 12345678901234567890, "r": "none", "a/b": "x"}\n'
    table = read(lines, "t.jsonl", ["r.ok"])
    assert list(table.names("id")) == ["2020-1-1", "12345678901234567890"]
    assert (list(table.scores("r.ok")), list(table.texts("a/b"))) == ([True, None], [None, "x"])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", " 2 ", "-1e-3", "−4", "", "n/a", "NaN", "12%"], [1.5, 2, -0.001, -4, None, None, None, 0.12]),
        (["1,234.5", "2,000", "$3"], [1234.5, 2000, 3]),
        (["1.234,5", "2,000", "1.000"], [1234.5, 2, 1000]),
        (["1\u00a0234,5", "0,125"], [1234.5, 0.125]),
    ],
)
def test_numbers_are_read_as_people_write_them(column, cells, numbers):
    assert list(column(*cells).numbers("x")) == numbers


@pytest.mark.parametrize("cells", [["7", "1,234"], ["1.5", "2,5"], ["1", "inf"], ["1", "about 2"], ["1", "1 2"]])
def test_an_ambiguous_number_is_refused_by_row(column, cells):
    with pytest.raises(BohmError, match=f"row 2: x is '{cells[1]}'"):
        column(*cells).numbers("x")


def test_outcomes_are_read_as_people_spell_them_and_a_score_beyond_one_needs_a_threshold(column):
    spelled = column("1", "TRUE", " PASS", "yes", "1.0", "✓", "0", "False", "fail", "N", "0.0", "", "NA")
    assert list(spelled.scores("x")) == [True] * 6 + [False] * 5 + [None] * 2
    with pytest.raises(BohmError, match=r"row 2: x is '1\.5'.*--threshold"):
        column("1", "1.5").scores("x")
    assert list(column("0.1", "25%", "pass", "NA").scores("x")) == [0.1, 0.25, 1, None]
    assert list(column("0.5", "0.49", "pass", "1").scores("x", 0.5)) == [True, False, True, True]
    assert list(column("1", "7", "0").scores("x", 5)) == [False, True, False]
    assert sum(column(*(str(n / 100) for n in range(100))).scores("x", 0.7)) == 30


def test_outcomes_are_read_in_a_spreadsheets_own_language(column):
    assert list(column("WAHR", "Ja", "VRAI", "FALSCH", "nein", "Não").scores("x")) == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    "cells", [["02.01.2026 14:05", "3.1.2026"], ["02/01/2026 14:05", "13/01/2026"], ["1/2/2026 2:05 PM", "1/13/2026"]]
)
def test_the_order_of_day_and_month_is_read_off_the_whole_column(column, cells):
    assert next(iter(column(*cells).times("x"))) == datetime(2026, 1, 2, 14, 5)
    with pytest.raises(BohmError, match="one way only"):
        column(*cells, "13/01/2026", "01/13/2026").times("x")


def test_lists_may_be_real_printed_or_joined(column):
    cells = ['["a", "b|c"]', "['a', 'b, c']", "a|b", "[x]|[y]", "[x] y", None]
    assert list(column(*cells).lists("x")) == [["a", "b|c"], ["a", "b, c"], ["a", "b"], ["[x]", "[y]"], ["[x] y"], None]
    assert list(column([1, 2]).lists("x")) == [["1", "2"]]


def test_records_keep_the_types_of_their_source_and_a_bare_nan_is_missing(tmp_path):
    (path := tmp_path / "t.jsonl").write_text('{"a": [1, 2], "b": NaN}\n{"a": "[1, 2]", "b": "NaN", "c": true}')
    rows = [{"a": [1, 2], "b": None, "c": None}, {"a": "[1, 2]", "b": "NaN", "c": True}]
    assert read_table(path, typed=True).records() == read_table(rows, typed=True).records() == rows
    assert list(read_table(path).texts("b")) == [None, "NaN"]
    frame = pandas.DataFrame({"a": [[1], [2]], "b": [0.5, None]})
    assert read_table(frame, typed=True).records() == [{"a": [1], "b": 0.5}, {"a": [2], "b": None}]


def test_a_date_that_names_its_month_is_read(column):
    days = ["2 Jan 2026", "02-Jan-2026", "January 2, 2026", "Friday, Jan. 2nd 2026", "2. JANUARY 2026"]
    assert set(column(*days).times("x")) == {datetime(2026, 1, 2)}
    times = ["Fri, 02 Jan 2026 14:05:00 GMT", "Jan 2, 2026 at 2:05 PM", "2 Jan 2026 15:05:00 +0100", "2 Jan 2026 14:05"]
    assert set(column(*times).times("x")) == {datetime(2026, 1, 2, 14, 5)}
    for unclear in ("2-Jan-26", "31 Feb 2026", "Jan 2026"):
        with pytest.raises(BohmError, match="row 1"):
            column(unclear).times("x")


def test_times_become_utc_and_unclear_dates_are_refused(column):
    cells = ["2026-01-02T03:04:05Z", " 2026-01-02 03:04:05", "2026-01-02T08:34:05+05:30", "1767323045", "1767323045000"]
    assert set(column(*cells).times("x")) == {datetime(2026, 1, 2, 3, 4, 5)}
    assert set(column(cells[2], " 2026-01-02 03:04:05").times("x")) == {datetime(2026, 1, 2, 3, 4, 5)}
    for unclear in ("01/02/2026", "01-02-03", "2026-13-01", "45000.5"):
        with pytest.raises(BohmError, match="row 1"):
            column(unclear).times("x")


@given(
    rows=st.lists(st.tuples(*[st.text('ab ,;"\n\r\t|é#\\', max_size=6)] * 2), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "A title\r\n"]),
)
def test_any_text_survives_being_written_as_csv(tmp_path_factory, rows, separator, quoting, title):
    rows = [(str(number), f"<{first}", second.lstrip(" ")) for number, (first, second) in enumerate(rows)]
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows([("id", "x", "y"), *rows])
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes((title + text.getvalue()).encode())
    table = read_table(path, ["id", "x"])
    assert list(zip(table.texts("id"), table.texts("x"), (y or "" for y in table.texts("y")), strict=True)) == rows


@given(st.text('a1 ,;"\n\r{}[]:\0é', max_size=30), st.sampled_from(["csv", "jsonl"]))
def test_junk_is_read_or_refused_but_never_crashes(tmp_path_factory, text, ending):
    (path := tmp_path_factory.getbasetemp() / f"junk.{ending}").write_bytes(text.encode())
    try:
        table = read_table(path)
        assert table.where(len(table) - 1).startswith(str(path))
        table.scores(table.columns[0])
    except BohmError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("seed", [3, 4])
def test_quoted_lines_that_look_like_rows_stay_in_their_cell_at_the_end_of_a_buffer(read, monkeypatch, seed):
    monkeypatch.setattr("bohm.tables.grids._USUAL_ROW_BYTES", 4096)
    random, file = Random(seed), io.StringIO()
    texts = ["".join(random.choices(["word ", ",", "\n", '"'], [8, 2, 2, seed % 2], k=60)) for _ in range(400)]
    csv.writer(file, lineterminator="\n").writerows([["id", "text", "n"], *([n, t, n] for n, t in enumerate(texts))])
    assert list(read(file.getvalue()).texts("text")) == texts
