"""Which way round a bilingual file is to be read."""

from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.languages import CODES, primary_code


def is_reversed(stated: tuple[str, str], wanted: tuple[str, str], path: Path) -> bool:
    """Whether a file's translations are in the wanted source language.

    Args:
        stated: The file's own source and target language. Either may be empty.
        wanted: The languages that it is read for.
        path: The file, for the error that is raised if it fits neither way.
    """
    codes = [primary_code(tag.partition("@")[0]) for tag in stated]
    for step in (1, -1):
        pairs = zip(codes, map(primary_code, wanted[::step]), strict=True)
        if all(ours == theirs or not {ours, theirs} <= CODES for ours, theirs in pairs):
            return step < 0
    origin = f"from {stated[0]} " if stated[0] else ""
    into = f"into {stated[1]}" if stated[1] else "into another language"
    cause = f"this file translates {origin}{into}, not between {wanted[0]} and {wanted[1]}"
    raise InputError(cause, "give a file in those languages", path)
