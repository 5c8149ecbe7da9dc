import pandas
import pytest

from bohm.errors import BohmError
from bohm.tables import read_hierarchy

KEYS = ("moe", "moe/big", "moe/big/a", "moe/big/b", "moe/small", "moe/small/c", "dense", "dense/all", "dense/all/d")
ROWS = [("moe", "big", "a"), ("moe", "big", "b"), ("moe", "small", "c"), ("dense", "all", "d")]


def table(header, row):
    return "\n".join([header, *(row.format(*names) for names in ROWS)])


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return read_hierarchy(tmp_path / name)

    return write_and_read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("h.json", '\ufeff{"moe": {"big": ["a", " b"], "small": ["c"]}, "dense": {"all": ["d"]}}'),
        ("h.TOML", '[moe]\nbig = ["a", "b"]\nsmall = ["c"]\n[dense]\nall = ["d"]'),
        ("h.csv", table("path", "{}/{}/{}")),
        ("h.csv", table("tool,group,notes", "{2},{0}/{1},x")),
        ("h.csv", table("Tier;Size;Model;price", "{};{};{};1")),
        ("h.csv", table("model,size,family", "{2},{1},{0}")),
        ("h.csv", table("x,y,z", "{},{},{}")),
        ("h.csv", table("x,y,z,quality", "{},{},{},0.5")),
        ("h.csv", table("z,y,x", "{2},{1},{0}")),
        ("h.json", "[" + table("", '{{"group": "{}/{}", "tool": "{}"}},').rstrip(",") + "]"),
    ],
)
def test_every_way_to_write_a_hierarchy_gives_the_same_tree(read, name, text):
    assert read(name, text).keys == KEYS


def test_frames_and_nested_data_are_taken_as_they_are():
    frame = pandas.DataFrame(ROWS, columns=["x", "y", "z"])
    assert read_hierarchy(frame).keys == KEYS
    assert read_hierarchy(frame, levels=["X", "z"]) == read_hierarchy({"moe": ["a", "b", "c"], "dense": ["d"]})


def test_a_tool_without_a_group_stands_under_the_root(read):
    assert read("h.csv", "tool,group\na,moe\nb,moe\nc,\n").keys == ("moe", "moe/a", "moe/b", "c")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("h.json", '{"moe": ["a"], "moe": ["b"]}', "'moe' twice"),
        ("h.json", '{"moe": ["a",]}', "not valid JSON.*line 1"),
        ("h.json", "null", "h.json"),
        ("h.json", "[" * 100_000, "nested too deeply"),
        ("h.toml", "moe = [a]", "not valid TOML"),
        ("h.yaml", "moe:\n  - a\n  - b\n", "JSON or TOML"),
        ("h.csv", "group,tool\nmoe,a\nmoe,a\n", "h.csv: 'moe/a' is in the hierarchy twice"),
        ("h.csv", "group,tool\nmoe,a\n,b\ndense,c\n", "line 3: group is empty"),
        ("h.csv", "group,tool\nmoe,a\nmoe,b\nMoE,c\n", "line 4: group is 'MoE'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_hierarchy_is_refused(read, name, text, message):
    with pytest.raises(BohmError, match=message):
        read(name, text)
