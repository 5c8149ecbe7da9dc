"""What is installed, and what it offers."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

import bohm

ROOT = Path(__file__).parents[1]
PUBLIC = """
BohmError Hierarchy Policy Replay Router attribute check compare demo equilibrium export_routes grade grade_by_study
import_files init kendall_tau learn plan query read_hierarchy read_matrix replay report_cost run serve shapley
shapley_values show_route simulate whatif write_report
"""


def test_public_names_are_these_and_each_is_documented_and_typed():
    assert sorted(bohm.__all__) == PUBLIC.split()
    for name in bohm.__all__:
        assert getattr(bohm, name).__name__ == name and getattr(bohm, name).__doc__
        assert f"import {name} as {name}" in Path(bohm.__file__).read_text()


def test_no_two_modules_give_a_type_the_same_name():
    homes = defaultdict(list)
    for path in (ROOT / "harness").rglob("*.py"):
        for name in re.findall(
            r"^(?:class )?([A-Z]+[a-z]\w*)(?:\(|:\n    | = (?!TypeVar))", path.read_text(), re.MULTILINE
        ):
            homes[name].append(path.name)
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}


def test_help_imports_nothing_heavy():
    code = "import sys, bohm.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "duckdb", "pydantic", "openai", "rich"} & set(loaded)


def test_wheel_holds_every_file_of_the_package_and_no_other_name(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        installed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = (path for path in (ROOT / "harness").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    assert installed == {path.relative_to(ROOT / "harness").as_posix() for path in sources}
    assert {name.partition("/")[0] for name in installed} == {"bohm"}


def test_demo_says_that_it_is_simulated_and_tells_its_drivers_apart(demo_db, cli, tmp_path):
    shutil.copy(demo_db, tmp_path)
    printed = cli("demo").stdout
    assert "simulated" in printed and "made no calls" in printed and "bohm report" in printed
    first, second = (
        cli("replay", "demo.duckdb", "--format", "json", env=os.environ | {"PYTHONHASHSEED": seed}).stdout
        for seed in "12"
    )
    assert first == second
    top_is_best = {(cell["driver"], cell["top_is_best"]) for cell in json.loads(first)["cells"]}
    assert ("shrewd", False) not in top_is_best and ("starstruck", True) not in top_is_best
