"""The text of a neural model's tokens, spelt as an atlas spells words."""

import threading
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.neural.spelling import END, PIECE_BYTES, Pieces
from topoglot.text.tokenizer import Tokenizer


class PieceTable:
    """Decodes each token when it is first met, so that any tokenizer serves. Threads may share one.

    Args:
        tokenizer: The neural model's tokenizer.
        rules: The atlas's tokenizer, which lowercases and normalises characters.
    """

    def __init__(self, tokenizer: Any, rules: Tokenizer) -> None:
        self._tokenizer, self._lock = tokenizer, threading.Lock()
        self._spell = cache(lambda character: "".join(rules.tokenize(character)) or " ")
        self._special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        self._pieces = Pieces(np.zeros((0, PIECE_BYTES), np.uint8), np.zeros(0, np.int32))
        # Decoding drops the space before a first token, so each one is decoded after a word.
        self._anchor = tokenizer.encode("a", add_special_tokens=False)
        self._skipped = len(self._decode(self._anchor))

    def covering(self, tokens: NDArray[np.int64]) -> Pieces:
        """Return a table in which all of `tokens` are filled in."""
        with self._lock:
            if len(self._pieces.lengths) <= (last := int(tokens.max())):
                n_tokens = max(2 * last, len(self._tokenizer))  # A model can have more tokens.
                data = np.zeros((n_tokens, PIECE_BYTES), np.uint8)
                self._pieces = Pieces(data, np.full(n_tokens, -1, np.int32))
            data, lengths = self._pieces
            for token in np.unique(tokens[lengths[tokens] < 0]).tolist():
                piece = self._piece(token)[:PIECE_BYTES]
                data[token, : len(piece)], lengths[token] = list(piece), len(piece)
            return self._pieces

    def _piece(self, token: int) -> bytes:
        if token == self._tokenizer.eos_token_id:
            return bytes([END])
        if token in self._special or token >= len(self._tokenizer):
            return b""
        # Some tokenizers strip a space at the end, which leaves nothing of the token for a space.
        text = self._decode([*self._anchor, token])[self._skipped :] or " "
        return "".join(map(self._spell, text)).encode()

    def _decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
