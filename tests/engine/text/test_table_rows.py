"""No row or cell of a CSV file is lost unaccounted."""

from collections import Counter

import pytest

from topoglot.errors import InputError
from topoglot.text.documents import ReadSettings, read_documents
from topoglot.text.documents.reading import read_raw


def test_columns_of_one_name_all_keep_their_values(tmp_path):
    (path := tmp_path / "a.csv").write_text("note,text,note,note_2,Note\na,b,c,d,e\n")
    (document,) = read_raw(path, None, ReadSettings(), Counter(), with_fields=True)
    assert document.fields == {
        "note": "a",
        "text": "b",
        "note_3": "c",
        "note_2": "d",
        "Note_4": "e",
    }


@pytest.mark.parametrize("word", [b"one", b"two", b"three"])
@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_bad_bytes_in_a_cell_of_several_lines_cost_just_that_row(tmp_path, word, suffix):
    rows = b'id,text\na,"one\ntwo\nthree"\nb,"four\nfive"\nc,six\n'.replace(word, word + b"\xff")
    path, dropped = tmp_path / f"a.{suffix}", Counter()
    path.write_bytes(rows.replace(b",", b"\t") if suffix == "tsv" else rows)
    read = read_documents(path, None, ReadSettings(skip_bad=True), dropped)
    assert [(document.id, document.text) for document in read] == [
        ("b", "four\nfive"),
        ("c", "six"),
    ]
    assert dropped == {"malformed": 1}
    with pytest.raises(InputError, match="UTF-8"):
        list(read_documents(path))
