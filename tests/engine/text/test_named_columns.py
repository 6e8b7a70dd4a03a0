import pytest

from topoglot.text.languages import ENGLISH_NAMES
from topoglot.text.parallel.reading import read_pairs


@pytest.mark.parametrize("code", sorted(ENGLISH_NAMES.keys() - {"en"}))
def test_a_header_may_name_any_language_that_has_a_name(tmp_path, code):
    path = tmp_path / "terms.csv"
    path.write_text(f"English,{ENGLISH_NAMES[code]}\ntarget 1,source 1\n")
    assert list(read_pairs(path, (code, "en"))) == [("source 1", "target 1")]
