"""Scoring pieces under a model of words, against whole words and sums over the vocabulary."""

import random
from itertools import pairwise

import numpy as np
import pytest

from topoglot import lm
from topoglot.atlas.contrast import Contrast
from topoglot.atlas.rescoring import Hypothesis, rescore
from topoglot.neural import spelling
from topoglot.neural.lookahead import Lookahead, score_candidates
from topoglot.text.corpus import Corpus


def piece_scores(model, weights, pieces):
    """The natural log probability of each piece after those before it."""
    table = spelling.Pieces(
        np.zeros((len(pieces) + 1, spelling.PIECE_BYTES), np.uint8),
        np.array([0, *map(len, pieces)], np.int32),
    )
    for row, piece in zip(table.data[1:], pieces, strict=True):
        row[: len(piece)] = list(piece)
    tokens = np.arange(1, len(pieces) + 1)
    hypotheses = np.tril(np.tile(tokens, (len(tokens), 1)), -1)
    words = spelling.SortedWords.of(model.vocabulary)
    lookahead = Lookahead.of(model, weights, words)
    readings = np.zeros((len(pieces), 3), spelling.READING)
    text, out = np.zeros(spelling.TEXT_BYTES, np.uint8), np.zeros((len(pieces), 1), np.float32)
    spelling.read_candidates(
        words, lookahead.mass, table, model.order, hypotheses, tokens.reshape(-1, 1), text, readings
    )
    score_candidates(lookahead, readings, out)
    return out[:, 0]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    "line",
    [
        "die eu-kommission erlässt die richtlinie gemäß artikel 7 absatz 1 unverzüglich.",
        "die spieler müssen (den) xylophonbauer informieren, sagte der verein",
    ],
)
def test_the_pieces_of_a_sentence_add_up_to_its_words_however_it_is_cut(atlas, line, seed):
    rng, model = random.Random(seed), atlas.mixture
    weights = np.array([rng.random() for _ in range(model.n_components)])
    cuts = sorted({0, len(line), *rng.sample(range(len(line)), 25)})
    pieces = [line[start:stop].encode() for start, stop in pairwise(cuts)]
    found = piece_scores(model, weights, [*pieces, bytes([spelling.END])]).sum()
    wanted = model.token_log10_probs(atlas.tokenizer.encode([line]), weights).sum() * np.log(10)
    assert found == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(("prefix", "tolerance"), [("ab", 1e-4), ("abc", 1e-4), ("a", 0.3)])
def test_an_open_word_has_the_probability_of_all_its_completions(prefix, tolerance):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdef", k=4)) for _ in range(400)]
    frequencies = 1 / np.arange(1, len(words) + 1)
    model = lm.train([" ".join(rng.choices(words, frequencies, k=8)) for _ in range(500)], 3)
    following = 10 ** model.next_log10_probs([words[0]])[0]
    fits = [word.startswith(prefix) for word in model.vocabulary.words()]
    assert (sum(fits) > spelling.COMPLETIONS) == (prefix == "a")  # Only then is it an estimate.
    scores = piece_scores(model, np.ones(1), [f"{words[0]} ".encode(), prefix.encode()])
    assert scores[1] == pytest.approx(np.log(following[fits].sum() + following[0]), abs=tolerance)


def test_the_background_leaves_out_the_domain_and_mixed_text_gets_no_strength(atlas):
    def fitted(text):
        return Contrast.of(atlas, atlas.tokenizer.encode_documents([text]))

    law = "Die Kommission erlässt diese Verordnung gemäß Artikel 3."
    found = fitted(law)
    own = found.domain[:3].argmax()
    assert found.strength == 1 and found.background[own] < 1e-4
    assert found.background.sum() == pytest.approx(1)
    everything = Corpus.concatenate([*atlas.corpora()])
    assert Contrast.of(atlas, everything).strength == fitted("").strength == 0


@pytest.mark.parametrize("totals", [(-0.3, -0.5), (-4, -7)], ids=["means", "sums"])
def test_rescoring_a_neural_list_uses_the_ratio_on_the_scale_of_its_totals(atlas, totals):
    texts = (
        "informieren die Kommission gemäß Artikel 3",
        "unterrichten die Kommission gemäß Artikel 3",
    )

    def best(second):
        scores = totals[0], second
        listed = [
            Hypothesis("0", f"Die Mitgliedstaaten {text}.", "", score)
            for text, score in zip(texts, scores, strict=True)
        ]
        return rescore(atlas, listed)[0].text.split()[2]

    assert (best(totals[1]), best(5 * totals[1])) == ("unterrichten", "informieren")
