"""`topoglot.lm.kenlm` against KenLM's module: single calls, datatrove's perplexity and pyctcdecode.

It needs the packages `kenlm`, `datatrove[processing]` and `pyctcdecode`. Both modules read the same
ARPA file, a 5-gram model of subwords for datatrove and of words otherwise.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import kenlm as real
import numpy as np
import sentencepiece

from benchmarks.measure import parser, print_table
from topoglot import lm
from topoglot.lm import kenlm as ours
from topoglot.text.files import read_lines
from topoglot.text.tokenizer import Tokenizer

_LETTERS = " abcdefghijklmnopqrstuvwxyz"
_ROUNDS = 3


def sentence_scores(module, model, lines):
    return [model.score(line) for line in lines]


def token_scores(module, model, lines):
    return [row[0] for line in lines for row in model.full_scores(line)]


def word_scores(module, model, lines):
    scores, state, following = [], module.State(), module.State()
    for line in lines:
        model.BeginSentenceWrite(state)
        for word in line.split():
            scores.append(model.BaseScore(state, word, following))
            state, following = following, state
    return scores


def datatrove_perplexities(module, folder, documents):
    """Make the step with local files in place of those that it would download."""
    from datatrove.data import Document
    from datatrove.pipeline.stats import CCNetPerplexityStats

    def local(url):
        return str(folder / ("pieces.model" if url.endswith(".sp.model") else "pieces.arpa"))

    def run():
        given = (Document(text, str(number)) for number, text in enumerate(documents))
        return [done.metadata["ccnet_perplexity_local_en"] for done in step.run(given)]

    with (
        patch.dict(sys.modules, kenlm=module),
        patch("datatrove.utils.perplexity.cached_asset_path_or_download", local),
    ):
        step = CCNetPerplexityStats(str(folder / "stats"), "local", "en", 3, ["summary"])
        step.model.get_perplexity("This loads the models.")
    return run


def noisy_frames(line, random):
    """Log probabilities such as a recogniser might give: a frame for each letter, then a blank."""
    labels = [n for c in line if c in _LETTERS for n in (_LETTERS.index(c), len(_LETTERS))]
    logits = random.normal(0, 1.5, (len(labels), len(_LETTERS) + 1))
    logits[np.arange(len(labels)), labels] += 8
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def ctc_scores(module, path, utterances, transcripts):
    """Make a decoder. Running it gives each best beam's score, and notes its text."""
    from pyctcdecode import build_ctcdecoder

    with patch("pyctcdecode.decoder.kenlm", module):
        decoder = build_ctcdecoder([*_LETTERS, ""], str(path))

    def run():
        with patch("pyctcdecode.language_model.kenlm", module):
            best = [decoder.decode_beams(frames, beam_width=25)[0] for frames in utterances]
        transcripts[module] = [beam[0] for beam in best]
        return [beam[-1] for beam in best]

    return run


def compare(name, calls, runs):
    """Time KenLM's run and ours in turns, and give the best CPU time of each."""
    seconds, scores = [np.inf, np.inf], [None, None]
    for side in [0, 1] * _ROUNDS:
        start = time.process_time()
        scores[side] = runs[side]()
        seconds[side] = min(seconds[side], time.process_time() - start)
    difference = np.max(np.abs(np.subtract(*scores) / scores[0]))
    each = [1e6 * taken / calls for taken in seconds]
    return [name, calls, *each, seconds[0] / seconds[1], f"{difference:.0e}"]


def tokenised(lines):
    corpus = Tokenizer().encode(lines)
    words = np.array(corpus.vocabulary.words(), object)
    return [" ".join(words[corpus.sentence(index)]) for index in range(corpus.n_sentences)]


def write_models(folder, text):
    model = lm.train(text, 5)
    model.save(folder / "words.arpa")
    lm.write_ngrams(folder / "compact.lm", lm.ngrams_of(model), None, compact=True)
    sample = [line.lower() for line in text[:5000]]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sample),
        model_prefix=folder / "pieces",
        vocab_size=2000,
        model_type="bpe",
        num_threads=1,
        minloglevel=2,
    )
    cutter = sentencepiece.SentencePieceProcessor(str(folder / "pieces.model"))
    lm.train([cutter.encode_as_pieces(line) for line in sample], 5).save(folder / "pieces.arpa")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--domain", default="news")
    arguments.add_argument("--lines", type=int, default=30_000, help="to estimate the model from")
    options = arguments.parse_args()
    data, modules = options.data / "parallel/de-en" / options.domain, (real, ours)
    held_out = [line for name in ("dev", "test") for line in read_lines(data / f"{name}.en.gz")]
    lines, rows = tokenised(held_out), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_models(folder, list(read_lines(data / "train.en.gz"))[: options.lines])
        models = [(module, module.Model(str(folder / "words.arpa"))) for module in modules]
        n_words = sum(len(line.split()) for line in lines)
        for title, calls, score in [
            ("`score`, a sentence", len(lines), sentence_scores),
            ("`full_scores`, a sentence", len(lines), token_scores),
            ("`BaseScore`, a word", n_words, word_scores),
        ]:
            runs = [partial(score, *pair, lines) for pair in models]
            rows.append(compare(title, calls, runs))
        compact = ours.Model(folder / "compact.lm")
        runs = [partial(sentence_scores, None, model, lines) for model in (models[0][1], compact)]
        rows.append(compare("`score`, with our model compact", len(lines), runs))
        documents = ["\n".join(held_out[at : at + 10]) for at in range(0, len(held_out), 10)]
        runs = [datatrove_perplexities(module, folder, documents) for module in modules]
        rows.append(compare("datatrove, a document", len(documents), runs))
        random, transcripts = np.random.default_rng(0), {}
        utterances = [noisy_frames(line, random) for line in lines[:10]]
        runs = [ctc_scores(m, folder / "words.arpa", utterances, transcripts) for m in modules]
        rows.append(compare("pyctcdecode, an utterance", len(utterances), runs))
    header = ["Call", "Calls", "KenLM, µs", "topoglot, µs", "Speed", "Largest relative difference"]
    print_table(header, rows)
    print("pyctcdecode's transcripts are equal:", transcripts[real] == transcripts[ours])


if __name__ == "__main__":
    main()
