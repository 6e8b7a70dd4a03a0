# ruff: noqa: E501
import re
import unicodedata
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topoglot.errors import InputError
from topoglot.text import Tokenizer, detokenize
from topoglot.text import tokenizer as tokenizer_module
from topoglot.text.files import read_lines

quick = settings(max_examples=300, deadline=None, derandomize=True, database=None)
tricky = st.text(
    st.sampled_from("ab Z1.-'’<>/=&;%@+:\"()ßΣ你のカ𠮷ภ\u00ad\u200d\u0301\0\r\x85\u2028\u00a0")
    | st.characters(codec="utf-8"),
    max_size=40,
)

ROUND_TRIPS = [
    ("en", "Mr. Li doesn't mind, e.g. in the U.S. today.", "Mr. Li doesn 't mind , e.g. in the U.S. today ."),
    ("en", 'It cost $1,000.50 (5%) at 12:30, "well-known" or not...', 'It cost $ 1,000.50 ( 5 % ) at 12:30 , " well-known " or not ...'),
    ("en", "See https://a.example/c_(d)?x=1&y=2, or www.a.example/b.", "See https://a.example/c_(d)?x=1&y=2 , or www.a.example/b ."),
    ("en", "Mail a+b@x-y.example; No. 5 says no.", "Mail a+b@x-y.example ; No. 5 says no ."),
    ("en", 'A <a href="x y">link</a> &amp; %s', 'A <a␣href="x␣y"> link </a> &amp; %s'),
    ("en", "The parents' car", "The parents ' car"),
    ("en", "It is 'new' to us", "It is ' new ' to us"),
    ("en", "Both parents' and boys' ears", "Both parents ' and boys ' ears"),
    ("en", 'So it ends," he said', 'So it ends , " he said'),
    ("de", "Ein- und Ausgang - sonst nichts", "Ein - und Ausgang - sonst nichts"),
    ("de", "Am 3. Mai kam z. B. Dr. Müller, geht's?", "Am 3. Mai kam z. B. Dr. Müller , geht 's ?"),
    ("de", "Die EU-Kommission zu COVID-19 an a-b@c-d.example", "Die EU @-@ Kommission zu COVID-19 an a-b@c-d.example"),
    ("fr", "L'homme n'est pas là : « oui » !", "L' homme n' est pas là : « oui » !"),
    ("el", "Σ' αυτό το «σπίτι»;", "Σ' αυτό το « σπίτι » ;"),
    ("zh", "我们在北京学习，银行提高了利率。", "我们 在 北京 学习 ， 银行 提高 了 利率 。"),
    ("ja", "私は東京でコンピューターサイエンスを勉強。", "私 は 東京 で コンピューター サイエンス を 勉強 。"),
    ("th", "ภาษาไทยสวยงาม", "ภาษา ไทย สวยงาม"),
    ("de", 'Die 東京 EU-Firma <a title="東京">x</a>', 'Die 東京 EU @-@ Firma <a␣title="東京"> x </a>'),
]  # fmt: skip


@pytest.mark.parametrize(("language", "text", "tokens"), ROUND_TRIPS)
def test_text_is_split_and_joined_again(language, text, tokens):
    assert Tokenizer(language, lowercase=False).tokenize(text) == tokens.split()
    assert detokenize(tokens.split(), language) == text


def test_spellings_of_one_word_share_an_id():
    corpus = Tokenizer("de").encode(["Müller Mu\u0308ller MÜL\u00adLER", 'ΟΔΟΣ οδος „ " ”'])
    assert corpus.vocabulary.words()[3:] == ["müller", "οδος", '"']


@pytest.mark.parametrize("tokenizer", [Tokenizer(), Tokenizer.whitespace()])
def test_markers_in_text_are_ordinary_words(tokenizer):
    corpus = tokenizer.encode(["old <s> price </s> <unk> <S>"])
    assert corpus.tokens.min() > 2
    assert detokenize(corpus.words(0)[1:2]) == "<s>"


@quick
@given(st.lists(tricky, max_size=5), st.sampled_from(["en", "de", "fr", "el"]))
def test_spans_cover_every_visible_character_of_their_line(lines, language):
    def visible(text):
        return [c for c in text if unicodedata.category(c) not in ("Cc", "Cf", "Zs", "Zl", "Zp")]

    corpus, spans, starts = Tokenizer(language).spans(lines)
    data = "\n".join(lines).encode()
    assert corpus.n_sentences == len(lines)
    assert (np.diff(spans.ravel()) >= 0).all()
    for i, line in enumerate(lines):
        first, last = corpus.sentence_offsets[i : i + 2]
        assert visible("".join(data[a:b].decode() for a, b in spans[first:last])) == visible(line)
        assert first == last or starts[first]
    assert not any(re.search(r"[\0-\x20]|^$", word) for word in corpus.vocabulary.words())


@quick
@given(st.lists(tricky, max_size=5))
def test_pretokenized_text_splits_at_ascii_whitespace_only(lines):
    corpus = Tokenizer.whitespace().encode(lines)
    for i, line in enumerate(lines):
        if not re.search("<s>|</s>|<unk>", line):
            assert corpus.words(i) == re.findall(r"[^\0\t\n\v\f\r ]+", line)


def test_ids_do_not_depend_on_block_size(monkeypatch):
    random = np.random.default_rng(0)
    lines = [
        " ".join(f"W{n}" * (n % 5 + 1) for n in random.integers(0, 900, 8)) for _ in range(300)
    ]
    whole = Tokenizer().encode(lines)
    monkeypatch.setattr(tokenizer_module, "BLOCK_BYTES", 500)
    parts = Tokenizer().encode(lines)
    assert parts.vocabulary == whole.vocabulary
    assert np.array_equal(parts.tokens, whole.tokens)
    assert np.array_equal(parts.sentence_offsets, whole.sentence_offsets)


def test_documents_are_cut_into_sentences():
    texts = ['Dr. Li left. "Why?" he asked. (See p. 5.) It is 3.5 m.\n\nA title', "", "One"]
    corpus = Tokenizer(lowercase=False).encode_documents(texts)
    assert [detokenize(corpus.words(i)) for i in range(corpus.n_sentences)] == [
        "Dr. Li left.", '"Why?" he asked.', "(See p. 5.)", "It is 3.5 m.", "A title", "One",
    ]  # fmt: skip
    assert corpus.document_offsets.tolist() == [0, 5, 5, 6]


def test_bytes_that_are_not_utf8_never_reach_a_kernel():
    with pytest.raises(InputError, match="line 2"):
        Tokenizer().encode_bytes(b"fine\n\xf7")


def test_latin_words_and_addresses_end_where_kana_start():
    tokens = Tokenizer("ja").tokenize("iPhoneを3台、https://a.example/bから")
    assert tokens == ["iphone", "を", "3", "台", "、", "https://a.example/b", "から"]


def test_a_long_run_of_kana_becomes_short_words():
    text = "わたしはまいにちがっこうへいきます" * 200
    tokens = Tokenizer("ja").tokenize(text)
    assert "".join(tokens) == text
    assert max(map(len, tokens)) < 10


def test_a_model_stored_with_the_first_rules_tokenises_as_it_was_built():
    stored = {"version": 1, "language": "ja", "lowercase": True, "pretokenized": False}
    old = Tokenizer.from_json(stored)
    assert old.tokenize("東京のコンピューター") == ["東", "京", "のコンピューター"]
    assert Tokenizer.from_json(old.to_json()) == old
    assert old.without_region() != Tokenizer("ja").without_region()
    english = Tokenizer.from_json(stored | {"language": "en"})
    assert english.without_region() == Tokenizer("en").without_region()


def test_newer_rules_are_refused():
    assert Tokenizer.from_json(Tokenizer("de").to_json()) == Tokenizer("de")
    with pytest.raises(InputError, match="upgrade"):
        Tokenizer.from_json(Tokenizer().to_json() | {"version": 99})


@pytest.mark.parametrize(
    "file",
    ["de-en/news/dev.en.gz", "de-en/news/dev.de.gz", "fr-en/parliament/dev.fr.gz", "el-en/tatoeba/dev.el.gz"],
)  # fmt: skip
def test_tokens_agree_with_sacremoses(shared_data, file):
    from sacremoses import MosesTokenizer

    language = file.split(".")[1]
    lines = list(islice(read_lines(shared_data / "parallel" / file), 400))
    ours, moses = Tokenizer(language, lowercase=False).encode(lines), MosesTokenizer(language)
    shared = total = 0
    for i, line in enumerate(lines):
        line = re.sub("[„“”]", '"', line.replace("’", "'"))
        expected = moses.tokenize(line, escape=False, aggressive_dash_splits=language == "de")
        words = set(ours.words(i))
        shared += sum(word in words for word in expected)
        total += len(expected)
    assert shared / total > 0.98
