from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.errors import BohmError
from bohm.study.file import load_study
from bohm.study.presets import PRESETS, init
from bohm.study.running import run
from scripted import rows

ROOT = Path(__file__).parents[2]
GOOD = """
[endpoints.local]
base_url = "http://127.0.0.1:1/v1"
[drivers.planner]
endpoint = "local"
model = "m"
[tools.coder]
endpoint = "local"
model = "n"
[benchmarks.mmlu]
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("problem = 3" + GOOD, "no setting 'problem'. Did you mean 'problems'"),
        (
            GOOD.replace('model = "m"', 'modle = "m"'),
            "drivers.planner: there is no setting 'modle'. Did you mean 'model'",
        ),
        (GOOD.replace('"local"\nmodel = "n"', '"locl"\nmodel = "n"'), "tools.coder.endpoint: .* Did you mean 'local'"),
        (
            GOOD.replace('model = "m"', 'model = "m"\npick = "tool"'),
            "drivers.planner.pick: .* Did you mean 'tool_call'",
        ),
        (GOOD.replace("mmlu", "mmlo"), "benchmarks.mmlo.kind: .* Did you mean 'mmlu'"),
        (GOOD + "[tools.coder]", "coder.* once"),
        (GOOD + '[tools.Coder]\nfunction = "a:b"', "differ only in case"),
        (GOOD + '[tools."a|b"]\nfunction = "a:b"', "must be plain text"),
        (GOOD + '[tools.gpt-4.1]\nmodel = "x"', "needs quotes"),
        (GOOD.replace('model = "m"', 'model = "m"\nprompt = "{problem} {menus}"'), "needs {menu} in it, not {menus}"),
        (GOOD.replace('model = "m"', 'model = "m"\nextra_body = {n = 5}'), "'n' is set by bohm"),
        (GOOD.replace("[benchmarks.mmlu]", ""), "benchmarks: this is required"),
        (GOOD + "".join(f'[tools.t{n}]\nfunction = "a:b"\n' for n in range(12)), 'coalitions = "sampled"'),
        ('include = ["study.toml"]' + GOOD, "includes itself"),
        ('include = ["gone.toml"]' + GOOD, "no study file .*gone.toml"),
        (GOOD.replace("http://", ""), "base_url: write a web address"),
        (GOOD.replace('/v1"', '/v1"\napi_key_env = "NO_SUCH_KEY"'), "api_key_env: .*NO_SUCH_KEY is not set"),
        (GOOD + '[tools.f]\nfunction = "gone.py:f"', "tools.f: Cannot load"),
    ],
)
def test_mistake_is_refused_by_field_before_anything_is_made(tmp_path, text, expected):
    (path := tmp_path / "study.toml").write_text(text)
    with pytest.raises(BohmError, match=expected):
        run(path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("setting", ["api_key_env", "api_key"])
def test_key_pasted_into_the_file_is_not_repeated(tmp_path, setting):
    (path := tmp_path / "study.toml").write_text(GOOD.replace('/v1"', f'/v1"\n{setting} = "sk-canary-77"'))
    with pytest.raises(BohmError, match="api_key") as refusal:
        run(path)
    assert "canary" not in str(refusal.value)


def test_file_saved_on_windows_with_other_letter_case_reads_the_same(tmp_path):
    (path := tmp_path / "study.toml").write_text('coalitions = "none"' + GOOD)
    clean = load_study(path)
    path.write_text('coalitions = "None"' + GOOD, encoding="utf-8-sig", newline="\r\n")
    assert load_study(path) == clean


def test_paths_start_at_the_file_that_names_them_and_names_cannot_repeat(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "more.toml").write_text('seed = 9\n[benchmarks.gsm8k]\npath = "rows.jsonl"')
    (path := tmp_path / "study.toml").write_text('include = ["parts/more.toml"]\nseed = 3' + GOOD)
    study = load_study(path)
    assert (study.seed, study.benchmarks["gsm8k"].path) == (3, tmp_path / "parts" / "rows.jsonl")
    path.write_text(path.read_text() + "[benchmarks.gsm8k]")
    with pytest.raises(BohmError, match=r"benchmarks\.gsm8k is defined twice"):
        load_study(path)


@pytest.mark.parametrize("preset", PRESETS)
def test_preset_loads_matches_its_ready_study_and_replaces_no_file(tmp_path, preset):
    study = load_study(init(tmp_path / "study.toml", preset))
    if preset in ("paper", "local"):
        assert study == load_study(ROOT / "benchmarks" / f"{preset}.toml")
        assert sorted(map(len, study.hierarchy.to_nested().values())) == [2, 3]
    with pytest.raises(BohmError, match="there already"):
        init(tmp_path / "study.toml", preset)


def test_ready_python_tools_and_drivers_run(tmp_path, db):
    (problems := tmp_path / "sums.csv").write_text("question,answer\nWhat is 12 * (3 + 4)?,84\nWhat is 9 / 2?,4.5\n")
    includes = [ROOT / "tools" / "python.toml", ROOT / "drivers" / "python.toml"]
    assert run(
        {"name": "s", "include": includes, "benchmarks": {"sums": {"kind": "custom", "path": problems}}}, db
    ).complete
    deployed = "SELECT tool, passed FROM routes WHERE kind = 'deployed' AND driver = 'by-keyword'"
    assert rows(db, deployed) == [("calculator", True)] * 2


words = st.sampled_from(
    [
        "name",
        "include",
        "tools",
        "drivers",
        "endpoints",
        "benchmarks",
        "model",
        "endpoint",
        "function",
        "recorded",
        "path",
        "group",
        "mmlu",
        "a",
        "",
    ]
)
values = st.recursive(
    words | st.integers() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=4),
)


@given(st.dictionaries(words, values))
def test_any_nonsense_is_refused_with_our_own_error(settings):
    with pytest.raises(BohmError):
        load_study(settings)
