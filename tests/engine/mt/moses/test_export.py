import gzip
from dataclasses import replace

import numpy as np
import pytest

from tests.engine.mt.decoder.reference import SOURCE_WORDS, random_model, random_words
from topoglot import lm
from topoglot.errors import InputError
from topoglot.mt.decoder import SearchSettings, collect_options, decode
from topoglot.mt.features import default_weights
from topoglot.mt.moses import export_system, load_system, writing
from topoglot.mt.phrases.table import Entry, PhraseTable
from topoglot.mt.system import System
from topoglot.text.corpus import Corpus


def translate(system, text):
    options = collect_options(system.tables, text)
    return decode(options, system.lm_features, system.weights, replace(system.search, n_best=5))


@pytest.mark.parametrize(
    ("n_tables", "reordering", "filtered"), [(1, True, False), (3, False, True)]
)
def test_exporting_and_importing_changes_no_feature(
    tmp_path, monkeypatch, n_tables, reordering, filtered
):
    monkeypatch.setattr(writing, "_CHUNK_PAIRS", 7)
    model, rng = random_model(0, n_tables, 2, reordering, 120), np.random.default_rng(0)
    search = SearchSettings(distortion_limit=3, table_limit=4)
    models = list(model.lms.values())
    system = System(
        tables=model.tables, language_models=models, weights=model.weights, search=search
    )
    text = Corpus.from_sentences(
        random_words(rng, [*SOURCE_WORDS[1:], "q"], 0, 8) for _ in range(9)
    )
    assert not export_system(system, tmp_path, text if filtered else None)
    back = load_system(tmp_path / "moses.ini")

    assert (back.search, dict(back.weights)) == (search, dict(system.weights))
    assert (len(back.tables[0]) < len(system.tables[0])) == filtered
    before, after = translate(system, text), translate(back, text)
    for old, new in zip(system.tables, back.tables, strict=True):
        for entry in new.entries():  # Derivations can tie, so links are compared in the tables.
            assert (entry.target, entry.links) in [
                (e.target, e.links) for e in old.lookup(entry.source)
            ]
    np.testing.assert_allclose(before.scores, after.scores, atol=1e-3)
    for name in system.weights:
        ours, theirs = (out.features[:, out.weights.columns(name)] for out in (before, after))
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    lines = gzip.decompress((tmp_path / "phrase-table-0.gz").read_bytes()).splitlines()
    sources = [line[: line.index(b"|||") + 3] for line in lines]
    assert sources == sorted(sources)


def test_words_that_moses_would_misread_are_escaped_everywhere(tmp_path):
    words = ["a", "|", "<x>", "[1]", "&amp;", "|||"]
    entries = [Entry(words, words[::-1], [-1], None, [(0, 5)], (3, 2, 1))]
    system = System(
        tables=[PhraseTable.from_entries(entries)],
        language_models=[lm.train(Corpus.from_sentences([words[::-1]]), order=2)],
        weights=default_weights([1], reordering=False),
    )
    text = Corpus.from_sentences([words])
    assert export_system(system, tmp_path, text)
    escaped = ["a", "&#124;", "&lt;x&gt;", "&#91;1&#93;", "&amp;amp;", "&#124;" * 3]
    assert (tmp_path / "input.txt").read_text().split() == escaped
    line = f"{' '.join(escaped)} ||| {' '.join(escaped[::-1])} ||| 3.678794e-1 ||| 0-5 ||| 3 2 1\n"
    assert gzip.decompress((tmp_path / "phrase-table-0.gz").read_bytes()).decode() == line
    back = translate(load_system(tmp_path / "moses.ini"), Corpus.from_sentences([escaped]))
    assert back.scores[0] == pytest.approx(translate(system, text).scores[0], abs=1e-4)
    with pytest.raises(InputError, match="holds something already"):
        export_system(system, tmp_path)


def test_a_model_in_which_damage_has_made_two_words_alike_is_refused(tmp_path):
    model = lm.train(Corpus.from_sentences([["a", "b"]]), order=2)
    table = PhraseTable.from_entries([Entry(["|"], ["b"], [-1])])
    system = System(tables=[table], language_models=[model], weights=default_weights([1]))
    model.vocabulary.data[model.vocabulary.offsets[-2]] = ord("a")
    with pytest.raises(InputError, match="language model is cut short or damaged"):
        export_system(system, tmp_path)
