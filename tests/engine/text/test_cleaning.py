import json
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from tests.api.crawls import write
from topoglot.atlas import layout
from topoglot.atlas.pipeline import reading, repeats
from topoglot.atlas.pipeline.reading import plan_dropped, plan_reading
from topoglot.atlas.pipeline.reading_tasks import ReadingRules
from topoglot.errors import InputError
from topoglot.planning.local import LocalPlan, local_file
from topoglot.text import Corpus, Document, Tokenizer, read_documents
from topoglot.text.cleaning import hashing
from topoglot.text.cleaning.language import can_identify, identify
from topoglot.text.cleaning.noise import denoised
from topoglot.text.cleaning.repair import repaired
from topoglot.text.cleaning.screening import Screen
from topoglot.text.cleaning.settings import CleanSettings
from topoglot.text.documents import ReadSettings

ENGLISH = "The children were playing in the garden while their parents talked about the weather. "
GERMAN = "Die Kinder spielten im Garten, während ihre Eltern sich über das Wetter unterhielten. "


def words(rng, count):
    return " ".join(f"w{rng.randrange(5000)}" for _ in range(count))


def edited(rng, text, count):
    tokens = text.split(" ")
    for at in rng.sample(range(len(tokens)), count):
        tokens[at] = "changed" + "\n" * ("\n" in tokens[at])
    return " ".join(tokens)


@pytest.fixture
def clean(tmp_path_factory):
    def run(texts, cuts=(), keep=()):
        """Each document's reason for being dropped, and the sentences of those that stay."""
        folder, reasons = tmp_path_factory.mktemp("parts"), [""] * len(texts)
        files = []
        for start, stop in pairwise([0, *cuts, len(texts)]):
            records = ({"id": at, "text": texts[at]} for at in range(start, stop))
            files.append(local_file(write(folder / f"{start}.jsonl", records)))
        settings = {"reading": ReadSettings(), "cleaning": CleanSettings.keeping(keep)}
        plan = LocalPlan(folder)
        read = plan_reading(plan, files, ReadingRules(tokenizer=Tokenizer("xx"), **settings))
        for line in plan.path(plan_dropped(plan, read.dropped_lists, public=False)).open():
            lost = json.loads(line)
            reasons[int(lost["id"])] = f"{lost['reason']} {lost.get('duplicate_of', '')}".strip()
        corpora = [Corpus.load(plan.path(part.folder / layout.PART_TEXT)) for part in read.parts]
        text = Corpus.concatenate(corpora)
        assert text.counts()[3:].all()
        runs = pairwise(text.document_offsets)
        return reasons, [[" ".join(text.words(index)) for index in range(*run)] for run in runs]

    return run


MANUAL = (
    "Module identifier: echo_module. Source file: mod_echo.c. The ProtocolEcho directive is on. "
    "このモジュールは、受け取った文字をそのまま送り返す簡単なサーバを動かします。"
) * 4


@pytest.mark.parametrize(
    ("text", "expected", "found"),
    [
        (ENGLISH, "de", "en"),
        (ENGLISH + "\0\x85\ufffe", "en-GB", "en-GB"),
        (GERMAN * 50, "en", "de"),
        (GERMAN * 2 + ENGLISH * 4, "en", "en"),
        ("Home\nSign in\nContact us\n" * 5 + GERMAN * 30, "de", "de"),
        *((MANUAL, code, "ja") for code in ("en", "ja")),
        (ENGLISH * 2 + "東京の銀行 (Москва)", "en", "en"),
        ("Guten Tag.", "en", None),
        ("12 + 34 = 46; " * 20, "en", None),
    ],
)
def test_languages(text, expected, found):
    assert identify(text, expected) == found


def test_a_language_that_cannot_be_identified_loses_nothing():
    assert [can_identify(code) for code in ("he", "nb", "zh", "xx", "kv")] == [1, 1, 1, 0, 0]
    documents = [Document("", ENGLISH), Document("", GERMAN)]
    for code, count in [("kv", 2), ("de", 1)]:
        screen = Screen(Tokenizer(code), CleanSettings(), Counter())
        assert len(list(screen.passed(documents))) == count


def test_real_text_keeps_its_language(shared_data):
    for name, code in [("crawl-en/part-018.jsonl.gz", "en"), ("mono-de/news.jsonl.gz", "de")]:
        found = Counter(identify(d.text, code) for d in read_documents(shared_data / name))
        assert found[code] > 0.995 * found.total()


@pytest.mark.parametrize(
    ("code", "text", "result"),
    [
        ("de", "fÃ¼r GrÃ¶ÃŸe â€“ FÃœR Ã\x96l", "für Größe – FÜR Öl"),
        ("pt", "“IRMÃ” e château, PÅ” Änderung", None),
        ("de", "Bewaff- net und ge- prüft", "Bewaffnet und geprüft"),
        ("de", "Ein- und Ausgang, Nord- Süd, Vor- oder nach, hin- her- und", None),
        ("en", "a long- term plan - for now", None),
        ("en", "The govern- ment is a government", "The government is a government"),
    ],
)
def test_repairs(code, text, result):
    assert repaired(text, code) == (result or text)


def test_noise_leaves_the_tokens_and_documents_stay():
    texts = [f"• ● He had had {'no ' * 30}idea {'x' * 256} {'é' * 255}", "• ▪", '"0 0 0" - so']
    corpus = denoised(Tokenizer().encode_documents(texts))
    assert corpus.document_offsets.tolist() == [0, 1, 1, 2]
    assert " ".join(corpus.words(0)) == f"he had had no idea {'é' * 255}"
    assert " ".join(corpus.words(1)) == '" 0 0 0 " - so'


@pytest.mark.parametrize(
    "text",
    [
        *("-5 degrees", "– 40 is where both scales meet.", ".5 mg", "> 5% of them", "+3 points"),
        *("SSO No No No Yes", "Fa la la la la, la la la la.", "if (a === b) return g(h(k(a)))"),
        *(">>> f(1)", "--force", "!important", "./configure", ".btn {\n}", "*p = ~x"),
        f"The SHA-256 is {'e3b0c442' * 8}, see https://example.com/{'a/long/path/' * 8}page.html",
    ],
)
def test_cleaning_keeps_meaning(text):
    plain = Tokenizer().encode_documents([text])
    cleaned = denoised(Tokenizer().encode_documents([repaired(text, "en")]))
    assert cleaned.tokens.tolist() == plain.tokens.tolist()
    assert cleaned.vocabulary.words() == plain.vocabulary.words()


@pytest.mark.parametrize("length", [30, 300, 3000])
def test_signatures_estimate_the_share_of_common_shingles(length):
    def shingles(text):
        tokens = text.split()
        return {tuple(tokens[i : i + hashing.SHINGLE]) for i in range(length - hashing.SHINGLE + 1)}

    rng, errors = random.Random(length), []
    for _ in range(40):
        first = words(rng, length)
        second = edited(rng, first, rng.randint(0, length // 6))
        rows = []
        for text in (first, second):  # Each has its own vocabulary.
            lines = Tokenizer().encode_documents([text])
            rows.append(hashing.signatures(lines, np.array([0, 1]), np.ones(1, bool)))
        a, b = shingles(first), shingles(second)
        errors.append(np.mean(rows[0] == rows[1]) - len(a & b) / len(a | b))
    assert abs(np.mean(errors)) < 0.025 and np.std(errors) < 0.07


def test_the_first_of_a_kind_stays_however_the_crawl_is_cut(clean, monkeypatch):
    rng = random.Random(0)
    menu = "\n".join(words(rng, 3) for _ in range(100))
    articles = ["\n".join(words(rng, 40) for _ in range(5)) for _ in range(15)]
    texts = [f"{menu}\n{words(rng, 20)}\nThank you." for _ in range(12)] + articles
    texts += [articles[0].upper(), " ", menu, edited(rng, articles[1], 40)]
    texts += [edited(rng, articles[2], 2) for _ in range(15)]
    reasons, kept = clean(texts)
    assert reasons[:31] == [""] * 27 + ["duplicate 12", "empty", "boilerplate", ""]
    assert reasons[31:] == ["near duplicate 14"] * 15
    assert len(kept[0]) == 102 and {len(document) for document in kept[1:12]} == {2}
    assert kept[14] == articles[2].split("\n")

    monkeypatch.setattr(reading, "_PART_BYTES", 1)
    for group_words in (repeats.GROUP_WORDS, 5000, 1):
        monkeypatch.setattr(repeats, "GROUP_WORDS", group_words)
        assert clean(texts, cuts=[1, 5, 14, 27, 29, 30, 35]) == (reasons, kept)
    assert Counter(clean(texts, keep=["all"])[0]) == {"": len(texts) - 1, "empty": 1}
    assert "duplicate 12" not in clean(texts, keep=["duplicates"])[0]


@pytest.mark.parametrize("group_words", [1, 3000, repeats.GROUP_WORDS])
def test_new_documents_are_compared_with_every_old_part(tmp_path, monkeypatch, group_words):
    monkeypatch.setattr(reading, "_PART_BYTES", 1)
    monkeypatch.setattr(repeats, "GROUP_WORDS", group_words)
    rng, plan = random.Random(1), LocalPlan(tmp_path)
    rules = ReadingRules(
        tokenizer=Tokenizer("xx"), reading=ReadSettings(), cleaning=CleanSettings()
    )

    def read(name, texts, old=()):
        records = [{"id": f"{name}{at}", "text": text} for at, text in enumerate(texts)]
        paths = [write(tmp_path / f"{name}{at}.jsonl", records[at::3]) for at in range(3)]
        return plan_reading(plan, [*map(local_file, paths)], rules, old)

    texts = [f"Home page\n{words(rng, 300)}" for _ in range(11)]
    old = read("old", texts[:9])
    new = read("new", [texts[4], edited(rng, texts[8], 1), *texts[9:], texts[9]], old.parts)
    lost = map(json.loads, plan.path(plan_dropped(plan, new.dropped_lists, public=True)).open())
    assert [[*each.values()] for each in lost] == [
        ["new0", "duplicate", "old4"],
        ["new1", "near duplicate", "old8"],
        ["new2", "duplicate", "new4"],
    ]
    assert (old.boilerplate_lines, new.boilerplate_lines) == (0, 5)


def test_an_unknown_step_is_named():
    with pytest.raises(InputError, match="no cleaning step removes 'spam'"):
        CleanSettings.keeping(["noise", "spam"])
