"""The gold files and scores of SemEval's cross-lingual word sense disambiguation task."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.files import read_lines
from topoglot.text.languages import primary_code

Counts = Mapping[str, int]  # How many annotators gave each translation
Gold = dict[tuple[str, str], dict[str, int]]  # By item, such as `bank.n`, and instance id

_LINE = re.compile(r"(\S+)\.([a-z]{2,3}) (\S+) ::+(.*)")
_ANSWER = re.compile(r"(.*\S)\s+(\d{1,9})")


def read_gold(paths: Iterable[Path], language: str) -> Gold:
    """Read the translations that people chose.

    Args:
        paths: Files with lines like `bank.n.de 1 :: Bank 3;Zentralbank 2;`.
        language: The target language. Lines for other languages are skipped.

    Returns:
        For each item and instance id, how many people gave each translation.
    """
    gold: Gold = {}
    for path in paths:
        for number, line in enumerate(read_lines(path), 1):
            if not line.strip():
                continue
            match = _LINE.fullmatch(" ".join(line.split()))
            listed = filter(None, map(str.strip, match[4].split(";"))) if match else [""]
            answers = [_ANSWER.fullmatch(answer) for answer in listed]
            if match is None or not all(answers):
                cause = "this is not a gold line like 'bank.n.de 1 :: Bank 3;Zentralbank 2;'"
                raise InputError(cause, "correct it", path, number)
            if match[2] == primary_code(language):
                counts = gold[match[1], match[3]] = {}
                for answer in filter(None, answers):
                    counts[answer[1]] = counts.get(answer[1], 0) + int(answer[2])
    return gold


def candidates_of(gold: Gold) -> dict[str, list[str]]:
    """Each item's translations, in alphabetical order: nothing shows how often they were chosen."""
    found: dict[str, set[str]] = {}
    for (item, _), counts in gold.items():
        found.setdefault(item, set()).update(counts)
    return {item: sorted(words) for item, words in found.items()}


def out_of_five(answers: Sequence[str], counts: Counts) -> float:
    """Return the share, from 0 to 1, of the gold `counts` that the first five `answers` have."""
    return _share(answers[:5], counts)


def best(answers: Sequence[str], counts: Counts) -> float:
    """Return the share, from 0 to 1, of the gold `counts` that the first of the `answers` has."""
    return _share(answers[:1], counts)


def _share(answers: Sequence[str], counts: Counts) -> float:
    given = {answer.lower() for answer in answers}
    return sum(n for word, n in counts.items() if word.lower() in given) / (
        sum(counts.values()) or 1
    )
