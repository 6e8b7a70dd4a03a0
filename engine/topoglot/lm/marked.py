"""Text with `<s>` and `</s>` around each sentence, in blocks of whole sentences."""

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import BOS, EOS


class MarkedText:
    """A corpus cut into blocks of about `block_tokens`. A position counts markers too."""

    def __init__(self, corpus: Corpus, block_tokens: int) -> None:
        self.corpus = corpus
        starts = corpus.sentence_offsets + 2 * np.arange(corpus.n_sentences + 1)
        cuts = np.searchsorted(starts, np.arange(0, starts[-1], block_tokens))
        self.first_sentences = np.unique(np.append(cuts, corpus.n_sentences))
        self.first_positions = starts[self.first_sentences]

    def __len__(self) -> int:
        return len(self.first_sentences) - 1

    def block(self, index: int) -> NDArray[np.int32]:
        first, stop = self.first_sentences[index : index + 2]
        text = np.empty(self.first_positions[index + 1] - self.first_positions[index], np.int32)
        _mark(self.corpus.tokens, self.corpus.sentence_offsets[first : stop + 1], text)
        return text

    def predicted(self, index: int) -> slice:
        """Return the block's rows among all the tokens that are scored, which are all but `<s>`."""
        return slice(
            *(self.first_positions[i] - self.first_sentences[i] for i in (index, index + 1))
        )


@kernel
def _mark(tokens: NDArray[np.int32], offsets: NDArray[np.int64], text: NDArray[np.int32]) -> None:
    position = 0
    for sentence in range(len(offsets) - 1):
        words = tokens[offsets[sentence] : offsets[sentence + 1]]
        marked = text[position:]
        marked[0] = BOS
        for index in range(len(words)):
            marked[index + 1] = words[index]
        marked[len(words) + 1] = EOS
        position += len(words) + 2
