"""Gives back the source's characters that a neural model cannot write, such as ≥ or ø for T5."""

import re
from collections.abc import Callable
from unicodedata import normalize

from topoglot.neural.letters import GAP

_CONTEXT = 12  # So many characters on either side of a gap are compared.
_RESPELT = "…™"  # Tokenizers turn these into `...` and `TM`.


def with_lost_characters(
    source: str, output: str, can_write: Callable[[str], bool]
) -> tuple[str, list[str]]:
    """Fill each `GAP` of a model's output with the source's characters that it stands for.

    Returns:
        The output, in which a gap remains for each letter that the model wanted of its own accord,
        and the source's symbols for which there was no gap.
    """
    for sign in _RESPELT:
        if sign in source and (spelt := normalize("NFKC", sign)) not in source:
            output = output.replace(spelt, sign)
    source = normalize("NFC", source)
    unknown = "".join(each for each in set(source) if not each.isspace() and not can_write(each))
    if not unknown:
        return output, []
    pattern = re.compile(f"[{re.escape(unknown)}]+")  # A run of them makes one unknown token.
    runs, gapped = pattern.findall(source), pattern.sub(GAP, source)
    theirs, ours = _surroundings(gapped), _surroundings(output)
    pairs = sorted(
        (-agreement, abs(run - gap), run, gap)
        for run, given in enumerate(theirs)
        for gap, written in enumerate(ours)
        if (agreement := _agreement(runs[run], given, written)) is not None
    )
    chosen: dict[int, int] = {}
    for *_, run, gap in pairs:
        if gap not in chosen and run not in chosen.values():
            chosen[gap] = run
    fillers = (runs[chosen[gap]] if gap in chosen else GAP for gap in range(len(ours)))
    lost = [
        text
        for run, text in enumerate(runs)
        if run not in chosen.values() and not _is_in_word(text, theirs[run])
    ]
    return re.sub(GAP, lambda _: next(fillers), output), lost


def _surroundings(text: str) -> list[tuple[str, str]]:
    """Return the characters before each gap and those after it, both from the gap outwards."""
    text = text.lower()
    places = (gap.start() for gap in re.finditer(GAP, text))
    return [(text[:at][::-1][:_CONTEXT], text[at + 1 :][:_CONTEXT]) for at in places]


def _is_in_word(run: str, sides: tuple[str, str]) -> bool:
    return run.isalpha() and any(side[:1].isalpha() for side in sides)


def _common_start(first: str, second: str) -> str:
    return next(first[:n] for n in range(len(first), -1, -1) if second.startswith(first[:n]))


def _agreement(run: str, given: tuple[str, str], written: tuple[str, str]) -> int | None:
    """Return how many neighbouring characters are the same, or None if the run cannot be meant."""
    common = [*map(_common_start, given, written)]
    if not any(side[:1].isalpha() for side in common):
        # A letter must be in the same word. A sign may touch a translated word, if it touched one.
        touches = [any(side[:1].isalpha() for side in sides) for sides in (given, written)]
        if _is_in_word(run, given) or touches == [False, True]:
            return None
    return sum(map(len, common))
