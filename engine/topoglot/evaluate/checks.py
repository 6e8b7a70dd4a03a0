"""What the texts themselves say about how they must be scored."""

import re
from collections.abc import Sequence

from topoglot.text.languages import UNSPACED_LETTERS, language

_SAMPLE_LINES = 200
_TOKENISED_LINES = 100  # sacreBLEU warns from this number on.
_UNSPACED = re.compile("[{}]".format("".join(f"{chr(a)}-{chr(b)}" for a, b in UNSPACED_LETTERS)))
_IDEOGRAPH = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3041-\u30ff]")


def default_language(reference: Sequence[str]) -> str:
    """Return Chinese or Japanese for text in their scripts, and otherwise English."""
    text = _sample(reference)
    n_ideographs, n_kana = len(_IDEOGRAPH.findall(text)), len(_KANA.findall(text))
    if not _is_much(n_ideographs + n_kana, text):
        return "en"
    return "ja" if 10 * n_kana > n_ideographs else "zh"


def warnings_about(
    texts: Sequence[tuple[str, Sequence[str]]], tag: str, metrics: Sequence[str]
) -> list[str]:
    """Return the reasons to distrust the scores of named texts, of which a reference is first."""
    warnings = []
    for name, lines in texts:
        n_tokenised = sum(line.rstrip().endswith(" .") for line in lines)
        if n_tokenised >= _TOKENISED_LINES or 2 * n_tokenised > max(len(lines), 10):
            warnings.append(
                f'{name} looks tokenised, since {n_tokenised:,} of its lines end in " .". '
                "Detokenise it, or the scores cannot be compared with published ones."
            )
    text = _sample(texts[0][1])
    n_unspaced = len(_UNSPACED.findall(text))
    if _is_much(n_unspaced, text) and n_unspaced > 4 * text.count(" "):
        is_cut = language(tag).bleu_tokenizer != "13a"
        if by_word := [m for m in metrics if m == "ter" or (m != "chrf" and not is_cut)]:
            fix = (
                "Use bleu or chrf" if is_cut else "Use chrf, or give the language if it is zh or ja"
            )
            warnings.append(
                f"The text has no spaces between its words, so {', '.join(by_word)} will take "
                f"whole clauses for words. {fix}."
            )
    return warnings


def _sample(lines: Sequence[str]) -> str:
    return "".join(lines[:: len(lines) // _SAMPLE_LINES + 1])


def _is_much(count: int, text: str) -> bool:
    return 3 * count > sum(map(str.isalpha, text))
