import pyarrow as pa
import pytest

from topoglot.errors import InputError
from topoglot.text import Tokenizer
from topoglot.text.documents import ReadSettings
from topoglot.text.documents.given import documents_of, files_of

pd = pytest.importorskip("pandas")

COLUMNS = {"id": ["a", "b", "c"], "Text": ["one two", None, "three"]}


@pytest.mark.parametrize("table", [COLUMNS, pa.table(COLUMNS), pd.DataFrame(COLUMNS)])
def test_a_table_or_its_column_is_encoded_by_its_texts(table):
    for given in (table, table["Text"]) if table is not COLUMNS else (table,):
        corpus = Tokenizer().encode_documents(given)
        assert corpus.n_documents == 3
        assert [corpus.words(0), corpus.words(1)] == [["one", "two"], ["three"]]


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame])
def test_a_table_without_texts_is_refused(make):
    with pytest.raises(InputError, match="the fields are body, url"):
        Tokenizer().encode_documents(make({"body": ["a b"], "url": ["c"]}))


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame])
def test_a_table_gives_the_same_documents_through_a_file(make, tmp_path):
    table = make(COLUMNS | {"labels": [["x", "y"], [], None], "vector": [[0.5]] * 3})
    if isinstance(table, pd.DataFrame):
        table = pa.Table.from_pandas(table).to_pandas()  # Its lists are NumPy arrays now.
    direct = list(documents_of(table, ReadSettings()))
    assert [(d.id, d.labels) for d in direct] == [("a", ("x", "y")), ("b", ()), ("c", ())]
    ((path, _),) = files_of(table, ReadSettings(), tmp_path)
    assert list(documents_of(path, ReadSettings())) == direct
