"""Matching the language tags that files carry, such as `EN-GB`, to the language asked for."""

from collections.abc import Iterable


def best_match(language: str, tags: Iterable[str]) -> str | None:
    """The tag that is `language` in any case, or else the first for another region of it."""
    wanted = _parts(language)
    related = [tag for tag in tags if _parts(tag)[0] == wanted[0]]
    return min(related, key=lambda tag: _parts(tag) != wanted, default=None)


def _parts(tag: str) -> list[str]:
    return tag.strip().lower().replace("_", "-").split("-")
