"""Parallel text that is damaged, shifted, or saved in an unusual way."""

import csv
import io
import random

import numpy as np
import pytest

from topoglot import mt
from topoglot.dictionary.readers import read_articles
from topoglot.errors import InputError
from topoglot.mt.parallel.shifts import find_shifts
from topoglot.text.parallel.reading import read_pairs

DE_EN = ("de", "en")
PAIR = ("Tür", "door")


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding, "surrogateescape"))
        return tmp_path / name

    return write


def unit(german="Tür"):
    return f'<tu><tuv lang="de"><seg>{german}</seg></tuv><tuv lang="en"><seg>door</seg></tuv></tu>'


def tmx(*units):
    return "\n".join(["<tmx><body>", *units, "</body></tmx>"])


@pytest.mark.parametrize("name", ["corpus.de-en", "corpus.txt", "corpus"])
def test_bars_separate_source_and_target(write, name):
    path = write(name, "\ufeffTür ||| door\r\n||| alone\r\na|||b ||| c\r\n")
    assert list(read_pairs(path, DE_EN)) == [PAIR, ("", "alone"), ("a|||b", "c")]


def test_tsv_cells_may_hold_line_breaks_anywhere_in_the_file(write):
    rng = random.Random(0)
    cells = ["a", "b\nc", 'd "e"\n\nf', '"g"\nh', "i\n", "\nj", 'k\n"l"', 'm "n" o']
    for n_plain in [0] * 30 + [300]:
        rows = [("x", "y")] * n_plain + [tuple(rng.choices(cells, k=2)) for _ in range(8)]
        csv.writer(text := io.StringIO(), delimiter="\t").writerows([DE_EN, *rows])
        assert list(read_pairs(write("a.tsv", text.getvalue()), DE_EN)) == rows


@pytest.mark.parametrize("size", [2, 30])
def test_every_tsv_cell_may_be_quoted(write, size):
    rows = [("a\nb\tc", 'd\n"e"')] * size
    writer = csv.writer(text := io.StringIO(), delimiter="\t", quoting=csv.QUOTE_ALL)
    writer.writerows([DE_EN, *rows])
    assert list(read_pairs(write("a.tsv", text.getvalue()), DE_EN)) == rows


def test_rows_may_end_in_cr_while_cells_hold_lf(write):
    path = write("a.tsv", 'de\ten\r"a\nb"\tc\rTür\tdoor\r')
    assert list(read_pairs(path, DE_EN)) == [("a\nb", "c"), PAIR]


def test_a_quotation_that_spans_tsv_rows_is_text(write):
    rows = [('"Ja.', '"Yes.'), ('Gut."', 'Fine."'), ("So", '"So'), ("nicht", 'not"'), ("a", '"b')]
    path = write("a.tsv", "".join(f"{de}\t{en}\n" for de, en in rows))
    assert list(read_pairs(path, DE_EN)) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("bad", [*map(unit, ["A & B", "\x0b", "&#x1F;", "&nbsp;", "<b>"]), "<tu>"])
def test_a_bad_tmx_unit_is_named_and_can_be_skipped(write, bad, encoding):
    path = write("m.tmx", tmx(unit(), f"<!-- {unit()} -->", bad, unit(), bad, unit()), encoding)
    with pytest.raises(InputError, match=r"(?s)m.tmx:[45]: this is not valid XML.*--skip-bad"):
        list(read_pairs(path, DE_EN))
    faults = []
    assert list(read_pairs(path, DE_EN, reject=faults.append)) == [PAIR] * 3
    assert len(faults) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.tmx", tmx(unit("T\udcfcr"), unit())),
        ("m.tmx", tmx(unit(), unit())[:-30]),
        ("m.tsv", "a\tb\tc\nTür\tdoor\n"),
        ("m.jsonl", '{"de": \n{"de": "Tür", "en": "door"}\n'),
    ],
)
def test_other_bad_records_can_be_skipped(write, name, text):
    faults = []
    assert list(read_pairs(write(name, text), DE_EN, reject=faults.append)) == [PAIR]
    assert len(faults) == 1


def test_tmx_without_segments(write):
    bare = unit().replace("<seg>", "<note>old</note>").replace("</seg>", "")
    assert list(read_pairs(write("m.xml", tmx(bare)), DE_EN)) == [PAIR]
    with pytest.raises(InputError, match="empty or missing <seg>"):
        list(read_pairs(write("m.tmx", tmx(unit(""))), DE_EN))


def lengths(size):
    rng = np.random.default_rng(0)
    source = rng.integers(3, 30, size)
    return np.stack([source, source + rng.integers(-1, 2, size)])


def test_each_shift_is_found_with_its_place_and_offset():
    source, target = lengths(3000)
    assert not find_shifts(np.stack([source, target]))
    slipped = np.stack([np.delete(source, [1000, 2000, 2001]), np.delete(target, 500)[:-2]])
    found = np.array(find_shifts(slipped))
    assert found[:, 2].tolist() == [-1, 2]
    assert np.abs(found[:, :2] - [[500, 1000], [2000, 2997]]).max() <= 5


def test_training_refuses_a_shifted_corpus_or_leaves_that_part_out(tmp_path, caplog):
    german, english = ([f"s{i}" + " w" * n for i, n in enumerate(side)] for side in lengths(300))
    del english[200]
    with pytest.raises(InputError, match=r"has 299 lines.*slip apart at about line (19|20)\d"):
        mt.train(german, english, tmp_path / "s", languages=DE_EN)
    del german[-1]
    with pytest.raises(InputError, match=r"shifted from about line (19|20)\d .* 1 line earlier"):
        mt.train(german, english, tmp_path / "s", languages=DE_EN)
    system = mt.train(german, english, tmp_path / "s", languages=DE_EN, skip_bad=True)
    assert 90 < system.meta["training"]["skipped"]["shifted"] < 110
    assert 190 < len(system.memory) < 210
    assert "shifted from about line" in caplog.text


@pytest.mark.parametrize(
    "rows",
    [
        [("Katze", "feline"), ("Tür", "portal"), ("Haus", "dwelling")],
        [("Rechnung", "invoice")],
        [("Acme", "Acme"), ("Drucker", "printer"), ("Datei speichern", "save file")],
    ],
)
def test_a_glossary_with_swapped_columns_is_refused(write, rows):
    path = write("g.tsv", "".join(f"{de}\t{en}\n" for de, en in rows))
    assert len(read_articles(path, DE_EN)) == len(rows)
    with pytest.raises(InputError, match="de is the first column, not en"):
        read_articles(path, ("en", "de"))
