"""Files appear whole, and never over someone else's."""

import pytest

from bohm import BohmError
from bohm.files import creating, replacing


def write(path, text, **options):
    with replacing(path, **options) as draft:
        draft.write_text(text)


def test_own_file_is_replaced_but_not_once_it_is_edited(tmp_path):
    write(path := tmp_path / "new" / "out.csv", "one")
    write(path, "two")
    path.write_text("two, with my notes")
    with pytest.raises(BohmError, match="--force"):
        write(path, "three")
    assert path.read_text() == "two, with my notes"
    write(path, "three", force=True)
    assert path.read_text() == "three"


def test_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    write(path := tmp_path / "out.csv", "one")
    with pytest.raises(ZeroDivisionError), replacing(path) as draft:
        draft.write_text("half")
        draft.write_text(str(1 / 0))
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "one")]


def test_whoever_creates_a_file_first_keeps_it(tmp_path):
    with pytest.raises(FileExistsError), creating(path := tmp_path / "db") as draft:
        draft.write_text("second")
        path.write_text("first")
    assert path.read_text() == "first"
