"""The ways to rank translations."""

import re
from typing import Literal, get_args

from topoglot.errors import InputError

Method = Literal["ngram", "source", "target", "lookups", "parts", "senses"]
METHODS: tuple[Method, ...] = get_args(Method)

Window = tuple[int, int]  # Context words before and after the focus

MAX_WINDOW_WORDS = 5
WINDOWS: tuple[Window, ...] = tuple(
    (before, size - 1 - before)
    for size in range(MAX_WINDOW_WORDS, 0, -1)
    for before in sorted(range(size), key=lambda before: (abs(2 * before + 1 - size), -before))
)


def parse_windows(text: str) -> tuple[Window, ...]:
    """A list such as `1:1,1:0,0:0`."""
    matches = [re.fullmatch(r"([0-4]):([0-4])", item.strip()) for item in text.split(",")]
    windows = tuple((int(match[1]), int(match[2])) for match in matches if match)
    if len(windows) < len(matches) or not set(windows) <= set(WINDOWS):
        fix = f"list words before and after, as in 1:1,1:0,0:0; {MAX_WINDOW_WORDS} words at most"
        raise InputError(f"these are not windows: {text}", fix)
    return windows
