"""One sentence's spans and future costs. Both take space linear in the sentence's length."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, subroutine
from topoglot.kernels.intrinsics import leading_zeros, trailing_zeros
from topoglot.mt.decoder.ranking import Choices

NO_SPAN = -1
TAIL = 64  # The column of `future` for all words up to the end of the sentence.

# Source words with the choices that one table has for them.
SPAN = np.dtype(
    (
        np.record,
        [
            ("bound", np.float32, 3),  # That of the first choice.
            ("start", np.int32),
            ("length", np.int32),
            ("first_choice", np.uint32),
            ("stop_choice", np.uint32),
            ("next", np.int32),  # Another table's span of the same words, or NO_SPAN.
        ],
    )
)


class Chart(NamedTuple):
    spans: NDArray[Any]  # SPAN
    span_at: NDArray[np.int32]  # (longest + 1, n_words + 1): by length and start
    starts: NDArray[np.int64]  # Like span_at; bit i is set if there is a span i words further on
    future: NDArray[np.float64]  # (n_words + 1, TAIL + 1): by start and length


def new_chart(n_words: int, n_spans: int, longest: int) -> Chart:
    return Chart(
        spans=np.empty(n_spans, SPAN),
        span_at=np.empty((longest + 1, n_words + 1), np.int32),
        starts=np.empty((longest + 1, n_words + 1), np.int64),
        future=np.empty((n_words + 1, TAIL + 1)),
    )


@subroutine
def fill_chart(
    chart: Chart,
    choices: Choices,
    spans: NDArray[np.int64],
    first_token: int,
    n_words: int,
    distortion_limit: int,
) -> int:
    """Lay out a sentence's rows of `Options.spans`. Returns the length of the longest."""
    longest = 0
    for index in range(len(spans)):
        longest = max(longest, spans[index, 1])
    for length in range(longest + 1):
        for start in range(n_words + 1):
            chart.span_at[length, start] = NO_SPAN
        chart.starts[length, n_words] = 0
    for index in range(len(spans) - 1, -1, -1):
        span, phrase = chart.spans[index], spans[index, 2]
        span.start, span.length = spans[index, 0] - first_token, spans[index, 1]
        span.first_choice, span.stop_choice = choices.offsets[phrase], choices.offsets[phrase + 1]
        span.next = chart.span_at[span.length, span.start]
        chart.span_at[span.length, span.start] = index
        for side in range(3):
            span.bound[side] = choices.rows[span.first_choice].bound[side]

    future = chart.future
    future[n_words, 0] = future[n_words, TAIL] = 0.0
    for start in range(n_words - 1, -1, -1):
        widest = min(distortion_limit, n_words - start)
        for width in range(1, widest + 1):
            future[start, width] = -np.inf
        future[start, 0], future[start, TAIL] = 0.0, -np.inf
        for length in range(1, longest + 1):
            index = chart.span_at[length, start]
            chart.starts[length, start] = chart.starts[length, start + 1] << 1 | (index != NO_SPAN)
            while index != NO_SPAN:
                span = chart.spans[index]
                best = max(span.bound[0], span.bound[1], span.bound[2])
                rest = start + length
                future[start, TAIL] = max(future[start, TAIL], best + future[rest, TAIL])
                for width in range(length, widest + 1):
                    joined = best + future[rest, width - length]
                    future[start, width] = max(future[start, width], joined)
                index = span.next
    return longest


@inline
def cover(
    future: NDArray[np.float64], gap: int, mask: int, offset: int, length: int
) -> tuple[int, int, float]:
    """Translate `length` words from `gap + offset`: the new gap and mask, and the change in future.

    A coverage is its first untranslated word, `gap`, and a mask whose bit i is word `gap + i`.
    """
    stop = offset + length
    left = 64 - leading_zeros(mask & ((1 << offset) - 1))
    above = mask >> stop
    right = trailing_zeros(above)  # TAIL if no later word is translated.
    hole = stop + right - left if above else TAIL
    change = (
        future[np.uint32(gap + left), np.uint32(offset - left)]
        + future[np.uint32(gap + stop), np.uint32(right)]
        - future[np.uint32(gap + left), np.uint32(hole)]
    )
    mask |= ((1 << length) - 1) << offset
    done = trailing_zeros(~mask)
    return gap + done, mask >> done, change
