import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from topoglot.errors import InputError
from topoglot.evaluate import compare, meteor
from topoglot.evaluate.segments import Segments

WORDS = ["The", "the", "cat", "cats", "sat", "on", "a", "mat", "dog", "ran", ",", "."]


def text(seed, size=40):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, random.integers(0, 14))) for _ in range(size)]


def noisy(lines, share, seed):
    random = np.random.default_rng(seed)
    return [" ".join("x" if random.random() < share else w for w in s.split()) for s in lines]


@pytest.mark.parametrize("references", [[text(0)], [text(0), text(1)], [[""] * 40]])
@pytest.mark.parametrize("output", [noisy(text(0), 0.3, 0), text(2), [""] * 40, ["a"] * 40])
def test_scores_and_signatures_are_sacrebleus(output, references):
    result = compare([[output]], references, metrics=["bleu", "chrf", "ter"])
    for name, metric in {"bleu": BLEU(), "chrf": CHRF(), "ter": TER()}.items():
        expected = metric.corpus_score(output, references).score
        assert result.systems[0][name].score == pytest.approx(expected)
        assert result.signatures[name] == str(metric.get_signature())


@pytest.mark.parametrize(("language", "style"), [("en", "13a"), ("zh", "zh"), ("ja", "char")])
@pytest.mark.parametrize("lowercase", [False, True])
def test_odd_text_is_tokenised_as_by_sacrebleu(language, style, lowercase):
    random = np.random.default_rng(0)
    pieces = [*"aΣİ1.,-( \t\n\xa0中𝄞", " ", " ", "&amp;", "<skipped>"]
    output, reference = (["".join(random.choice(pieces, 14)) for _ in range(200)] for _ in "ab")
    (found,) = compare([[output]], [reference], language=language, lowercase=lowercase).systems
    peers = BLEU(lowercase, tokenize=style), CHRF(lowercase=lowercase), TER()
    for name, peer in zip(["bleu", "chrf", "ter"], peers, strict=True):
        assert found[name].score == pytest.approx(peer.corpus_score(output, [reference]).score)


def test_intervals_and_p_values_agree_with_sacrebleus():
    reference = text(0, 150)
    a, b = noisy(reference, 0.3, 1), noisy(reference, 0.28, 2)
    first, second, same = compare([[a], [b], [a]], [reference], metrics=["bleu"]).systems
    test = PairedTest([("a", a), ("b", b)], {"bleu": BLEU()}, [reference], "ar", 2000)
    assert second["bleu"].p_value == pytest.approx(test()[1]["BLEU"][1].p_value, abs=0.04)
    assert (first["bleu"].p_value, same["bleu"].p_value) == (None, 1)
    low, high = first["bleu"].interval
    assert (high - low) / 2 == pytest.approx(BLEU().corpus_score(a, [reference], 1000)._ci, rel=0.2)


def test_runs_and_test_sets_are_averaged():
    reference = text(0)
    runs = [noisy(reference, 0.2, seed) for seed in range(3)]
    parts = slice(15), slice(15, None)
    scores = [
        np.mean([BLEU().corpus_score(r[p], [reference[p]]).score for p in parts]) for r in runs
    ]
    ((estimate,),) = map(
        dict.values, compare([runs], [reference], metrics=["bleu"], test_sets=[15, 25]).systems
    )
    assert estimate.score == pytest.approx(np.mean(scores))
    assert estimate.run_deviation == pytest.approx(np.std(scores, ddof=1))


def test_meteor_counts_stems_and_the_fewest_chunks():
    reference = "the cat sat on the mat"
    moved, whole = Segments.of([[3, 0, 4, 0, 1, 2]]), Segments.of([[0, 1, 2, 3, 0, 4]])
    assert meteor.statistics(moved, whole).tolist() == [[6, 2, 6, 6]]
    (system,) = compare([[["The cats was sat on the mat"]]], [[reference]]).systems
    precision, recall = 6 / 7, 1
    mean = 10 * precision * recall / (recall + 9 * precision)
    assert system["meteor"].score == pytest.approx(100 * mean * (1 - 0.5 * (2 / 6) ** 3))
    assert system["length"].score == pytest.approx(100 * 7 / 6)


def test_texts_of_different_lengths_are_refused():
    with pytest.raises(InputError, match="length"):
        compare([[["a"]]], [["a", "b"]])
