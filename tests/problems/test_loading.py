import gzip
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from bohm.errors import BohmError
from bohm.problems import BenchmarkSettings, shuffled
from bohm.problems.row_cache import Copy


def sums(count):
    return [{"question": f"{n} + 1?", "answer": f"#### {n + 1}"} for n in range(count)]


def draw(path, kind="gsm8k", seed=0, **settings):
    return list(shuffled(BenchmarkSettings(kind=kind, path=path, **settings), seed))


def test_the_order_follows_the_seed_and_survives_added_rows(jsonl):
    few, many = ([problem.id for problem in draw(jsonl(sums(count)))] for count in (20, 40))
    assert few == [id for id in many if int(id) < 20] != sorted(few, key=int)
    assert many != [problem.id for problem in draw(jsonl(sums(40)), seed=1)]


@pytest.mark.parametrize("hashed_bytes", [0, 10**6])
def test_an_edit_is_seen_though_it_keeps_the_size_and_the_date(jsonl, monkeypatch, hashed_bytes):
    monkeypatch.setattr("bohm.problems.row_cache._HASHED_BYTES", hashed_bytes)
    [before], status = draw(file := jsonl(sums(1))), file.stat()
    file.write_text(file.read_text().replace("#### 1", "#### 2"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    [after] = draw(file)
    assert (before.check.key, after.check.key) == ("1", "2")
    assert before.fingerprint != after.fingerprint


def test_a_fingerprint_follows_the_tests_and_limits_but_not_the_files_place(jsonl):
    row = {"task_id": "t", "prompt": "def f():\n", "entry_point": "f", "test": "assert 1"}

    def fingerprint(name, row=row, **settings):
        return draw(jsonl([row], name), "humaneval", **settings)[0].fingerprint

    changed = [
        fingerprint("a.jsonl", **change) for change in ({"seconds": 9}, {"memory_mb": 99}, {"python": "e/python"})
    ]
    assert fingerprint("a.jsonl") == fingerprint("b.jsonl")
    assert len({*changed, fingerprint("a.jsonl"), fingerprint("a.jsonl", row | {"test": "assert 2"})}) == 5


@pytest.fixture
def no_child(monkeypatch):
    """Each child would import `datasets` anew. The test of the hub has real ones."""
    monkeypatch.setattr(Copy, "_make", Copy._write)


def test_parquet_json_and_gzip_give_the_same_problems(jsonl, tmp_path, no_child):
    plain = jsonl(rows := sums(3), "odd [1].jsonl")
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "p.parquet")
    (tmp_path / "p.json").write_text(json.dumps(rows))
    (tmp_path / "p.jsonl.gz").write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + plain.read_bytes().replace(b"\n", b"\r\n\r\n"))
    )
    for name in ("p.parquet", "p.json", "p.jsonl.gz"):
        assert draw(tmp_path / name) == draw(plain)


def test_the_copy_that_the_last_release_fetched_is_still_used(tmp_path, monkeypatch, jsonl):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    local = draw(jsonl(sums(3)))
    [copy] = tmp_path.glob("bohm/problems/*.sqlite")
    copy.rename(copy.with_name("9c51ee3d038b55f7-adf6743bc05422cf.sqlite"))
    assert draw(None) == local


def test_a_small_file_is_read_with_neither_datasets_nor_sympy(jsonl):
    file = jsonl([{"problem": "?", "answer": "1"}])
    code = "from bohm.problems import *; import sys\n"
    code += f"[_] = shuffled(BenchmarkSettings(kind='math', path={str(file)!r}), 0)\n"
    subprocess.run([sys.executable, "-c", code + "assert not {'datasets', 'sympy'} & {*sys.modules}"], check=True)


def test_only_keeps_to_some_contexts_and_suggests_a_misspelt_one(jsonl):
    file = jsonl([{"question": "?", "choices": ["a", "b"], "answer": 0, "subject": s} for s in ("law", "anatomy")])
    assert [problem.id for problem in draw(file, "mmlu", only=["anatomy"])] == ["1"]
    with pytest.raises(BohmError, match="Did you mean 'anatomy'"):
        draw(file, "mmlu", only=["anatomie"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no file"),
        ("\n", "holds no problems"),
        ('{"question": "", "answer": ""}\n{"que', "line 2 is not"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "p.jsonl").write_text(content)
    with pytest.raises(BohmError, match=message):
        draw(tmp_path / "p.jsonl")


def test_a_large_file_is_refused_in_the_same_words_by_the_child_that_reads_it(jsonl, monkeypatch):
    monkeypatch.setattr("bohm.problems.row_cache._SMALL_BYTES", 0)
    with pytest.raises(BohmError, match="holds no problems"):
        draw(jsonl([]))


def test_an_unknown_kind_is_refused_with_a_suggestion():
    with pytest.raises(ValidationError, match="Did you mean 'gsm8k'"):
        BenchmarkSettings(kind="gsm8")


CARD = """---
configs:
- config_name: main
  data_files:
  - {split: train, path: main/train-*}
  - {split: test, path: main/test-*}
---
"""
PIN = "cc7b047b6e5bb11b4f1af84efc572db110a51b3c"


@pytest.fixture
def repository(tmp_path):
    """One folder that is laid out as GSM8K's repository and as LiveCodeBench's."""
    (folder := tmp_path / "repository" / "main").mkdir(parents=True)
    (folder.parent / "README.md").write_text(CARD)
    for split, count in (("train-0", 9), ("train-1", 9), ("test-0", 3)):
        pq.write_table(pa.Table.from_pylist(sums(count)), folder / f"{split}.parquet")
    for part in ("", 2, 3):
        row = {"question_id": f"q{part}", "question_content": "?", "starter_code": "", "public_test_cases": "[]"}
        (folder.parent / f"test{part}.jsonl").write_text(json.dumps(row))
    (folder.parent / "code_generation_lite.py").write_text("raise SystemExit('the script was run')")
    return folder.parent


def test_a_copy_of_the_hubs_folder_gives_the_split_or_release_that_is_asked_for(repository, no_child):
    assert len(draw(repository)) == 3
    assert {problem.id for problem in draw(repository, "livecodebench", config="release_v2")} == {"q", "q2"}


class Hub(BaseHTTPRequestHandler):
    """As much of the hub's API as it takes to serve one folder under any name."""

    def answer(self):
        parts = unquote(urlsplit(self.path).path).strip("/").split("/")
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        root, body = self.server.folder, None
        if parts[0] == "api" and parts[4:5] in (["tree"], ["paths-info"]):
            files = root.joinpath(*parts[6:]).glob("**/*" if "recursive=true" in self.path.lower() else "*")
            body = json.dumps([self.entry(file) for file in files]).encode()
        elif parts[0] == "api":
            body = json.dumps({"id": "/".join(parts[2:4]), "sha": PIN}).encode()
        elif (file := root.joinpath(*parts[5:])).is_file():
            self.server.fetched.add((parts[4], "/".join(parts[5:])))
            body = file.read_bytes()
        headers = {"X-Repo-Commit": PIN, "ETag": f'"{abs(hash(body))}"'} if body else {"X-Error-Code": "EntryNotFound"}
        if body and "Range" in self.headers:
            first, last = self.headers["Range"].removeprefix("bytes=").split("-")
            body = body[int(first) : int(last or len(body)) + 1]
        self.send_response(200 if body else 404)
        for name, value in (headers | {"Content-Length": len(body or b"")}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if body and self.command != "HEAD" else b"")

    do_GET = do_HEAD = do_POST = answer

    def entry(self, file):
        path = str(file.relative_to(self.server.folder))
        return {
            "type": "file" if file.is_file() else "directory",
            "path": path,
            "size": file.stat().st_size,
            "oid": path,
        }

    def log_message(self, *_):
        pass


def test_from_a_hub_only_the_needed_files_are_fetched_at_the_pinned_revision(repository, tmp_path):
    code = """
import datasets
datasets.config.USE_PARQUET_EXPORT = False  # which is served by another host
from bohm.problems import *
print(len(list(shuffled(BenchmarkSettings(kind="gsm8k"), 0))))
print(len(list(shuffled(BenchmarkSettings(kind="livecodebench", config="release_v2"), 0))))
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.folder, hub.fetched = repository, set()
        threading.Thread(target=hub.serve_forever, kwargs={"poll_interval": 0.05}).start()
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HOME": tmp_path,
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        try:
            done = subprocess.run(
                [sys.executable, "-c", code], env=variables, capture_output=True, text=True, timeout=100
            )
        finally:
            hub.shutdown()
    assert done.stdout.split() == ["3", "2"], done.stderr
    data = {(PIN, "main/test-0.parquet"), ("main", "test.jsonl"), ("main", "test2.jsonl")}
    # `datasets` reads the schema from the first file of the first split.
    assert hub.fetched - {(PIN, "main/train-0.parquet")} == data | {(PIN, "README.md")}
