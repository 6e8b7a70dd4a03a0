"""A crawl of any size, made of varied copies of a small one.

In each copy, about a quarter of the words are replaced by others of the same document. The document
keeps its subject, but is no near-duplicate, and most of its long n-grams are new. A few words are
also misspelt, so that the vocabulary goes on growing as that of a real crawl does.
"""

from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.kernels.ragged import take_runs
from topoglot.text.documents.pieces import open_spool
from topoglot.text.files import read_lines

_REPLACED, _MISSPELT = 0.3, 0.015  # These shares are of the words that are tried.
_LETTERS = ord("a"), ord("z") + 1


class Source:
    """A file of JSON lines, cut after every space."""

    def __init__(self, path: Path) -> None:
        texts = [orjson.loads(line)["text"] for line in read_lines(path)]
        lines = b"".join(orjson.dumps({"text": f" {text} "}) + b"\n" for text in texts)
        self.n_words = sum(len(text.split()) for text in texts)
        self._bytes = np.frombuffer(bytearray(lines), np.uint8)
        spaces = np.flatnonzero(self._bytes == ord(" "))
        self._offsets = np.concatenate([[0], spaces + 1, [len(lines)]])
        # Words with JSON's quotes or escapes stay as they are, and so do the ends of paragraphs.
        self._is_free = np.ones(len(spaces) + 1, bool)
        self._is_free[np.searchsorted(spaces, self._places_of(b'"\\'))] = False
        self._line_ends = np.append(0, np.searchsorted(spaces, self._places_of(b"\n")))

    def _places_of(self, characters: bytes) -> NDArray[np.intp]:
        return np.flatnonzero(np.isin(self._bytes, list(characters), kind="table"))

    def varied(self, rng: np.random.Generator) -> NDArray[np.uint8]:
        words = np.arange(len(self._is_free))
        at = np.flatnonzero((rng.random(len(words), np.float32) < _REPLACED) & self._is_free)
        lines = np.searchsorted(self._line_ends, at)
        others = rng.integers(self._line_ends[lines - 1], self._line_ends[lines])
        words[at] = np.where(self._is_free[others], others, at)
        text, offsets = take_runs(self._bytes, self._offsets, words)

        at = rng.integers(len(words), size=int(_MISSPELT * len(words)))
        at = at[self._is_free[at] & (offsets[at + 1] - offsets[at] > 6)]
        places = (offsets[at, None] + [2, 3]).ravel()
        places = places[(text[places] >= _LETTERS[0]) & (text[places] < _LETTERS[1])]
        text[places] = rng.integers(*_LETTERS, len(places))
        return text.astype(np.uint8)


def write_crawl(files: list[Path], copies: int, out: Path) -> int:
    """Write copy N of the `files` to the folder `out/N`, and return the words of one copy."""

    def write(numbered: tuple[int, Path]) -> int:
        number, source = numbered[0], Source(numbered[1])
        for copy in range(copies):
            (out / str(copy)).mkdir(parents=True, exist_ok=True)
            with open_spool(out / str(copy) / f"{number:03}.jsonl.zst", "wb") as file:
                file.write(source.varied(np.random.default_rng([copy, number])).tobytes())
        return source.n_words

    return sum(runtime.parallel_map(write, enumerate(files)))
