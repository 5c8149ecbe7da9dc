import json

import pytest


@pytest.fixture
def jsonl(tmp_path):
    def write(rows, name="problems.jsonl"):
        (file := tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return file

    return write
