import gzip
import re
from math import log

import numpy as np
import pytest

from tests.engine.mt.moses.example import PHRASES, write_model
from topoglot import Translator
from topoglot.adapt.settings import TranslationSettings
from topoglot.errors import InputError
from topoglot.mt.moses import load_system, reading
from topoglot.mt.moses.config import read_config


def candidates(ini, lines, n_best=1):
    settings = TranslationSettings(n_best=n_best, details=True)
    return [line for p in Translator.load(ini).passages(lines, settings) for line in p.lines]


def test_features_are_those_worked_out_by_hand(tmp_path):
    ((best,),) = candidates(write_model(tmp_path), ["das haus"])
    assert (best.text, best.links) == ("the house", [(1, 1)])
    expected = {
        "UnknownWordPenalty0": [0],
        "WordPenalty0": [-2],
        "Words": [-1.3 * log(10)],
        "PhraseDictionaryMemory0": [log(0.5), log(0.05)],
        "LexicalReordering0": [log(0.5 * 0.6), 0, 0, log(0.8), 0, 0],
        "Distortion0": [0],
    }
    assert list(best.features) == list(expected)
    for name, values in expected.items():
        assert best.features[name] == pytest.approx(values, abs=1e-5)


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_tables_in_any_order_with_optional_fields(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", block_bytes)
    (table,) = load_system(write_model(tmp_path, phrases=("\n", "\r\n"))).tables
    house, nothing = table.lookup(["haus"])
    assert (house.target, house.counts, nothing.target) == (("house",), (4, 2, 1), ())
    (home,) = table.lookup(["das", "haus"])
    assert (home.scores[1], home.reordering) == (-100, (0,) * 6)
    assert sorted(home.links) == [(0, 0), (1, 0), (1, 1)]


def test_paths_are_found_compressed_and_after_a_move(tmp_path, monkeypatch):
    ini = write_model(tmp_path, ini=("path=lm.arpa", "path=/gone/away/lm.arpa"))
    (tmp_path / "phrases").unlink()
    (tmp_path / "phrases.gz").write_bytes(gzip.compress(PHRASES.encode()))
    assert Translator.load(ini).translate("das haus") == "the house"


def test_further_input_factors_are_ignored_only_if_declared(tmp_path):
    assert Translator.load(write_model(tmp_path)).translate("das|ART") == "das|ART"
    ini = write_model(tmp_path, ini=("[mapping]", "1\n[mapping]"))
    assert Translator.load(ini).translate("das|ART Xy|NE", distortion_limit=0) == "the Xy"


def test_search_settings_and_the_phrase_length_carry_over(tmp_path):
    change = ("[distortion-limit]\n6", "[max-phrase-length]\n1\n[threads]\nall")
    system = load_system(write_model(tmp_path, ini=change))
    assert (system.search.distortion_limit, system.search.table_limit) == (63, 20)
    assert system.tables[0].lookup(["das", "haus"]) == []


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("ini", "Distortion\n", "OpSequenceModel path=x\n", "ini:14: the feature OpSequenceModel"),
        ("ini", "DictionaryMemory num", "DictionaryCompact num", "PhraseDictionaryCompact is not"),
        ("ini", "wbe-msd", "hier-mslr", "hier-mslr-bidirectional-fe-allff"),
        ("ini", "order=2", "oov-feature=1", "the parameter oov-feature of KENLM"),
        ("ini", "output-factor=0", "output-factor=0,1", r"factored models \(output-factor=0,1\)"),
        ("ini", "0 T 0", "0 T 0\n0 G 0", "the step '0 G 0'"),
        ("ini", "0 T 0", "0 T 0\n0 T 1", "two translation steps"),
        ("ini", "0 T 0", "0 T 1", "each of the 1 phrase tables"),
        ("ini", "[weight]", "[drop-unknown]\n[weight]", r"\[drop-unknown\] is not supported"),
        ("ini", "[weight]", "[search-algorithm]\n3\n[weight]", r"\[search-algorithm\] 3"),
        ("ini", "[feature]", "[ttable-file]", "before 2013"),
        ("ini", "Distortion\n", "Distortion\nDistortion\n", "a second Distortion"),
        ("ini", "Words= 0.5\n", "", "Words has no weights"),
        ("ini", "Words= 0.5", "Words= 0.5 1", "Words has 2 weights"),
        ("ini", "Words= 0.5", "Words= nan", "'nan' is not a number"),
        ("ini", "Words= 0.5", "Words= 0.5\nOther0= 1", "no feature named Other0"),
        ("ini", "path=phrases", "path=missing", "ini:12: there is no file missing"),
        ("ini", "KENLM name=Words factor=0 order=2", "SRILM name=Words order=1", "order=1"),
        ("ini", "# A comment", "das haus", "ini:1: this is not a moses.ini"),
        ("ini", "num-features=2", "num-features=999999999", "has 2 weights"),
        ("phrases", "1 0.5", "1", "phrases:2: this line does not have 2 scores"),
        ("phrases", "1 0.5", "1 -0.7", "phrases:2: a score is not a number"),
        ("phrases", "1 0.5", "1 0,5", "phrases:2: a score is not a number"),
        ("phrases", "1-1 1-0", "1-2", "phrases:4: the fourth field"),
        ("phrases", "1-1 1-0", "(0)", "phrases:4: the fourth field"),
        ("phrases", "4 2 1 |||", "4 2 1 ||| dom_law 1", "phrases:1: sparse features"),
        ("phrases", "das ||| the ||| 1", "das the 1", "phrases:2: this is not 'source"),
        ("phrases", PHRASES, "\n", "no phrase pairs"),
        ("reordering", "1 1 1 1 1 1", "1 1 1", "reordering:2: this line does not have 6"),
        ("lm", "\\data\\", "mmap", "not a language model"),
    ],
)
def test_what_we_lack_and_what_is_wrong_is_named(tmp_path, file, old, new, message):
    with pytest.raises(InputError, match=message):
        load_system(write_model(tmp_path, **{file: (old, new)}))


@pytest.mark.parametrize("name", ["lexicalized-reordering", "ptable-with-alignment"])
def test_translations_and_scores_are_those_of_moses(shared_data, name):
    folder = shared_data / "formats" / "moses" / name
    results = (folder / "results.txt").read_text()
    found = candidates(
        folder / "moses.ini", (folder / "to-translate.txt").read_text().splitlines(), 5
    )
    texts = re.findall(r"^TRANSLATION_\d+=(.*) $", results, re.MULTILINE)
    scores = re.findall(r"^SCORE_\d+ = (\S+)", results, re.MULTILINE)
    assert [line[0].text for line in found] == texts
    np.testing.assert_allclose(
        [line[0].score for line in found], list(map(float, scores)), atol=0.01
    )

    ours = {candidate.text: candidate for candidate in found[0]}
    theirs = re.findall(r"NBEST_\d+=(.*?) \|\|\| (.*?) \|\|\|.*\| (.*)", results)
    for text, (features, links) in {text: rest for text, *rest in theirs[::-1]}.items():
        for feature, values in re.findall(r"(\w+)=([-\d. ]+)", features):
            expected = list(map(float, values.split()))
            assert ours[text].features[feature] == pytest.approx(expected, abs=0.01)
        assert sorted(f"{i}-{j}" for i, j in ours[text].links) == sorted(links.split())


@pytest.mark.parametrize(
    ("section", "advice"),
    [
        ("[search-algorithm]\n3", "give a phrase-based model"),
        ("[decoding-graph-backoff]\n1", "merge the tables"),
        ("[monotone-at-punctuation]", "translate differently"),
    ],
)
def test_removing_a_section_that_matters_is_not_called_a_fix(tmp_path, section, advice):
    (tmp_path / "moses.ini").write_text(f"{section}\n")
    with pytest.raises(InputError, match=advice):
        read_config(tmp_path / "moses.ini")
