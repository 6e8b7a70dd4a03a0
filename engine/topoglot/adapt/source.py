"""Lines of raw text as the sentences that the decoder sees, with the way back."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import offsets_of, positions_of
from topoglot.text.corpus import Corpus
from topoglot.text.languages import language as rules_of
from topoglot.text.tokenizer import Tokenizer

LONG_LINE = 40  # Lines with fewer tokens stay whole: a wrong cut costs more than a missed one.
MAX_SENTENCE = 200  # Sentences with more tokens are cut, after punctuation if they have any.
_ENDS = (".", "!", "?")
_PAUSES = (*_ENDS, ";", ":", ",")


class SourceLine(NamedTuple):
    """One line's tokens. Tags are left out, so that they do not break up phrases."""

    text: str
    words: list[str]  # These are as the tokenizer normalised them.
    spellings: list[str]  # These are as they stand in the text.
    starts: list[int]  # These count the characters of the text before each word.


@dataclass(frozen=True, eq=False)
class SourceText:
    lines: list[SourceLine]
    sentences: Corpus  # These hold the lines' words in order, and none is empty.
    line_offsets: NDArray[np.int64]  # (n_lines + 1,), into the sentences

    @classmethod
    def prepare(
        cls,
        texts: Sequence[str],
        tokenizer: Tokenizer,
        split: bool = True,
        whole: Sequence[tuple[int, int, int]] = (),
    ) -> "SourceText":
        """Tokenise lines, and cut long ones into sentences.

        Args:
            texts: The lines.
            tokenizer: That of the lines' language.
            split: If false, only lines of over `MAX_SENTENCE` tokens are cut.
            whole: Ranges of characters that no cut may divide, each as line, start and stop.
        """
        corpus, edges, starts = tokenizer.spans(texts)
        joined = "\n".join(texts)
        if not joined.isascii():
            data = np.frombuffer(joined.encode(errors="replace"), np.uint8)
            edges = offsets_of(data & 0xC0 != 0x80)[edges]
        spellings = [joined[start:stop] for start, stop in edges.tolist()]
        is_word = np.array([tokenizer.pretokenized or not _is_tag(s) for s in spellings], np.bool_)
        tokens, word_offsets = corpus.tokens[is_word], offsets_of(is_word)[corpus.sentence_offsets]
        vocabulary, spellings = corpus.vocabulary.words(), list(compress(spellings, is_word))
        words = [vocabulary[token] for token in tokens.tolist()]
        line_starts, places = offsets_of([len(text) + 1 for text in texts]), edges[is_word, 0]
        within = (places - np.repeat(line_starts[:-1], np.diff(word_offsets))).tolist()
        lines = [
            SourceLine(text, words[a:b], spellings[a:b], within[a:b])
            for text, (a, b) in zip(texts, pairwise(word_offsets.tolist()), strict=True)
        ]

        cuts = word_offsets
        if split and not tokenizer.pretokenized:
            lengths = np.diff(word_offsets)
            opens = starts[is_word]
            after_tag = np.diff(np.flatnonzero(is_word), prepend=-1) > 1
            opens[1:] |= after_tag[1:] & np.isin(tokens[:-1], corpus.vocabulary.ids(_ENDS))
            cuts = np.append(cuts, np.flatnonzero(opens & np.repeat(lengths > LONG_LINE, lengths)))
        cuts = _limited(np.unique(cuts), np.isin(tokens, corpus.vocabulary.ids(_PAUSES)))
        if whole:
            ranges = np.array(whole)
            first, stop = np.searchsorted(places, ranges[:, 1:].T + line_starts[ranges[:, 0]])
            cuts = np.setdiff1d(cuts, positions_of(first + 1, (stop - first - 1).clip(0)))
        sentences = Corpus(corpus.vocabulary, tokens, cuts, offsets_of([len(cuts) - 1]))
        return cls(lines, sentences, np.searchsorted(cuts, word_offsets))

    def names(self, language: str) -> set[str]:
        """The words that capitals mark as names, and that are never written without them."""
        marked, plain = set[str](), set[str]()
        for line in self.lines:
            plain.update(w for w, s in zip(line.words, line.spellings, strict=True) if s.islower())
            if not line.text.isupper():
                marked.update(compress(line.words, _look_like_names(line, language)))
        return marked - plain

    def take_lines(self, start: int, stop: int) -> "SourceText":
        offsets = self.line_offsets[start : stop + 1]
        sentences = self.sentences.take_sentences(np.arange(offsets[0], offsets[-1]))
        return SourceText(self.lines[start:stop], sentences, offsets - offsets[0])


def _look_like_names(line: SourceLine, language: str) -> list[bool]:
    """Capitals inside a word, or at its start inside a sentence: in German, of two in a row."""
    before = [_ENDS[0], *line.words]
    titled = [s.istitle() and b not in _ENDS for s, b in zip(line.spellings, before, strict=False)]
    if rules_of(language).capitalises_nouns:
        beside = zip([False, *titled], [*titled[1:], False], strict=False)
        titled = [own and any(others) for own, others in zip(titled, beside, strict=False)]
    return [own or s[1:] != s[1:].lower() for own, s in zip(titled, line.spellings, strict=True)]


def _is_tag(spelling: str) -> bool:
    return spelling[:1] == "<" and spelling[-1] == ">" and len(spelling) > 2


def _limited(cuts: NDArray[np.int64], is_pause: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Add cuts until no sentence is longer than `MAX_SENTENCE`."""
    added = []
    for sentence in np.flatnonzero(np.diff(cuts) > MAX_SENTENCE):
        start, stop = cuts[sentence : sentence + 2]
        while stop - start > MAX_SENTENCE:
            pauses = np.flatnonzero(is_pause[start : start + MAX_SENTENCE])
            start += pauses[-1] + 1 if len(pauses) else MAX_SENTENCE
            added.append(start)
    return np.union1d(cuts, np.array(added, np.int64))
