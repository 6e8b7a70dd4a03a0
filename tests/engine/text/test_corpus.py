import numpy as np
import pytest

from topoglot.errors import InputError
from topoglot.text import Corpus, Tokenizer, Vocabulary
from topoglot.text.interning import Interner
from topoglot.text.spelling import lowercased
from topoglot.text.vocabulary import BOS, UNK, spans_of_words


def sentences(corpus):
    return [" ".join(corpus.words(i)) for i in range(corpus.n_sentences)]


def test_interning_matches_a_dictionary_while_it_grows():
    random = np.random.default_rng(1)
    words = ["".join(random.choice(list("abü\0"), n)) for n in random.integers(0, 20, 5000)] * 2
    expected = {}
    assert Interner(1, 1).add(spans_of_words(words)).tolist() == [
        expected.setdefault(word, len(expected)) for word in words
    ]


def test_vocabularies_merge_in_order_and_survive_storage():
    a, b = Vocabulary.from_words(["x", "longer-than-eight"]), Vocabulary.from_words(["y", "x"])
    merged, (_, b_ids) = Vocabulary.merge([a, b])
    merged = Vocabulary.from_arrays(merged.to_arrays())
    assert merged.words()[3:] == ["x", "longer-than-eight", "y"]
    assert b_ids.tolist() == b.map_to(merged).tolist() == [0, 1, 2, 5, 3]
    assert merged.ids(["<s>", "longer-than-eighT", "longer-than-eight"]).tolist() == [BOS, UNK, 4]


def test_lowercasing_a_vocabulary_equals_lowercasing_the_text():
    lines = ["The the <S> ÄRGER ärger"]
    cased, lower = Tokenizer(lowercase=False).encode(lines), Tokenizer().encode(lines)
    vocabulary, id_map = lowercased(cased.vocabulary)
    assert vocabulary == lower.vocabulary
    assert np.array_equal(id_map[cased.tokens], lower.tokens)


def test_taking_joining_and_recoding():
    corpus = Tokenizer().encode_documents(["a b\nc", "", "d\ne f"])
    taken = corpus.take_documents([2, 1, 0])
    assert sentences(taken) == ["d", "e f", "a b", "c"]
    assert taken.document_offsets.tolist() == [0, 2, 2, 4]
    assert sentences(corpus.take_sentences(np.array([False, True, False, True]))) == ["c", "e f"]
    assert corpus.take_documents([]).n_documents == 0
    joined = Corpus.concatenate([Corpus.from_sentences([["f", "g"], []]), corpus])
    assert sentences(joined) == ["f g", "", "a b", "c", "d", "e f"]
    assert joined.counts()[joined.vocabulary.ids(["f", "g"])].tolist() == [2, 1]
    assert sentences(corpus.recoded(Vocabulary.from_words("b")))[0] == "<unk> b"


def test_a_narrow_corpus_keeps_ids_beyond_two_bytes(tmp_path):
    words = [f"w{n}" for n in range(70_000)]
    corpus = Corpus.from_sentences([words, words[::-1], words[:100] * 5000])
    corpus.save(tmp_path / "wide")
    corpus.save(tmp_path / "narrow", narrow=True)
    loaded = Corpus.load(tmp_path / "narrow")
    assert loaded.tokens.dtype == np.int32 and np.array_equal(loaded.tokens, corpus.tokens)
    saved = (tmp_path / "wide").stat().st_size - (tmp_path / "narrow").stat().st_size
    assert saved > 1.9 * len(corpus.tokens)


@pytest.mark.parametrize("narrow", [False, True])
def test_a_damaged_corpus_is_refused_or_stays_in_bounds(tmp_path, narrow):
    path = tmp_path / "text.corpus"
    Tokenizer().encode_documents(["a b\nc", "d"]).save(path, narrow=narrow)
    assert sentences(Corpus.load(path)) == ["a b", "c", "d"]
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
        try:
            corpus = Corpus.load(path)
        except InputError:
            continue
        assert corpus.counts().sum() == 4
    for size in (0, 12, 100, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError):
            Corpus.load(path)
