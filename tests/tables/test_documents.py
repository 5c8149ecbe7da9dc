import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bohm.errors import BohmError
from bohm.tables import documents
from bohm.tables.documents import read_documents

VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\{]é\n', max_size=40),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=8,
)


@pytest.fixture(scope="module", autouse=True)
def small_pieces():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "PIECE", 48)
        yield


@given(st.lists(st.lists(st.fixed_dictionaries({"item": VALUES}), max_size=6), max_size=4), st.sampled_from([None, 2]))
def test_a_document_in_pieces_holds_each_item_once_and_in_order(tmp_path_factory, groups, indent):
    document = json.dumps({"name": "x", "groups": [{"items": items} for items in groups], "end": 1}, indent=indent)
    (path := tmp_path_factory.getbasetemp() / "pieces.json").write_text(f"{document}\n{document}")
    pieces = list(read_documents(path, ["groups", "items"]))
    found = [item for piece in pieces for group in piece.get("groups", ()) for item in group["items"]]
    assert found == 2 * [item for items in groups for item in items]
    assert {piece["name"] for piece in pieces} == {"x"} and pieces[-1]["end"] == 1


@given(st.integers(5, 200), st.sampled_from(["", "}", "x", ",,"]))
def test_a_file_that_is_cut_short_is_refused_with_its_line(tmp_path_factory, cut, junk):
    whole = json.dumps({"items": [{"a": [number, "text"]} for number in range(20)]}, indent=1)
    (path := tmp_path_factory.getbasetemp() / "cut.json").write_text(whole[: cut + 1] + junk)
    with pytest.raises(BohmError, match=r"cut\.json, line \d+: not valid JSON"):
        list(read_documents(path, ["items"]))
