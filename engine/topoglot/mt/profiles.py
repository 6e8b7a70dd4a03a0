"""What a tuned system remembers of its development text, in a form that cannot be read back.

A profile holds neither words nor their order. Each word is hashed to one of a few thousand
buckets, which it shares with countless others, and only the size of each bucket is kept.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from topoglot.text.corpus import Corpus

TUNED_ON = "tuned_on"  # The key, in a system's `meta`, of the profile of all its development text.
N_BUCKETS = 4096
_STORED = np.dtype("<u4")

Profile = NDArray[np.int64]  # (N_BUCKETS,), counts of tokens


def buckets_of_words(words: Iterable[str]) -> NDArray[np.int64]:
    hashes = [zlib.crc32(word.encode(errors="replace")) for word in words]
    return np.array(hashes, np.int64) % N_BUCKETS


def buckets_of(text: Corpus) -> NDArray[np.int64]:
    """Return the bucket of each token."""
    ids, inverse = np.unique(text.tokens, return_inverse=True)
    return buckets_of_words(text.vocabulary[id_] for id_ in ids.tolist())[inverse]


def profile_of(buckets: NDArray[np.int64]) -> Profile:
    return np.bincount(buckets, minlength=N_BUCKETS)


def pack(profile: Profile) -> str:
    """Return a profile as text that JSON can hold."""
    return b64encode(zlib.compress(profile.astype(_STORED).tobytes())).decode()


def unpack(text: str) -> Profile:
    """Undo `pack`. Raises `ValueError` if the text is damaged."""
    try:
        data = zlib.decompressobj().decompress(b64decode(text), N_BUCKETS * _STORED.itemsize)
    except zlib.error as error:
        raise ValueError("the profile is damaged") from error
    return np.frombuffer(data, _STORED, N_BUCKETS).astype(np.int64)
