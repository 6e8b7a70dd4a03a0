"""A tokenizer with the preparation that language models need. Importing it loads no Numba."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from topoglot.errors import InputError
from topoglot.text.cleaning.repair import clean_text
from topoglot.text.cleaning.rules import TokenRepair, parse_cleaning
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from topoglot.text.corpus import Corpus

_LEAST_LETTERS = 10


class Units(StrEnum):
    WORD = "word"
    CHARACTER = "character"
    SUBWORD = "subword"


def parse_alphabet(given: str) -> str:
    """Return the letters, apostrophe and hyphen among a recogniser's characters, sorted."""
    found = {*unicodedata.normalize("NFC", given).replace("’", "'")}
    letters = {character for character in found if unicodedata.category(character)[0] in "LM"}
    if len(letters) < _LEAST_LETTERS or "/" in given or given.endswith((".json", ".txt")):
        fix = """give the characters themselves, as in "abcdefghijklmnopqrstuvwxyz'\""""
        raise InputError(f"{given[:60]!r} is not an alphabet", fix)
    return "".join(sorted(letters | found & {"'", "-"}))


@dataclass(frozen=True)
class UnitTokenizer(Tokenizer):
    """A `Tokenizer` that can also clean text, write it as it is spoken, and cut words up.

    Attributes:
        units: Whether the tokens are words, characters or subwords.
        cleaning: The names of the cleaning rules to apply; `noise` stands for most of them.
        subword_model: A SentencePiece model in Base64, which subword units need.
        spoken: Whether to give words as they are said, with numbers written out.
        alphabet: The characters of spoken words; by default any letters and the apostrophe.
    """

    units: Units = Units.WORD
    cleaning: tuple[TokenRepair, ...] = ()
    subword_model: str = ""
    spoken: bool = False
    alphabet: str = ""
    spells_numbers: bool = True  # Otherwise spoken text leaves its numbers out.

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", Units(self.units))
        object.__setattr__(self, "cleaning", parse_cleaning(self.cleaning))
        if self.alphabet:
            object.__setattr__(self, "alphabet", parse_alphabet(self.alphabet))
            object.__setattr__(self, "spoken", True)
        if self.spoken and {TokenRepair.NUMBERS, TokenRepair.DATES} & {*self.cleaning}:
            cause = "spoken text has its numbers in words, not as @card or @date"
            raise InputError(cause, "leave numbers and dates out of --clean")

    def simplest(self) -> Tokenizer:
        """Return a plain `Tokenizer` if that does the same, and otherwise this one."""
        if self.cleaning or self.spoken or self.units is not Units.WORD:
            return self
        return Tokenizer(**{field.name: getattr(self, field.name) for field in fields(Tokenizer)})

    def encode_bytes(self, data: bytes) -> Corpus:
        if self.cleaning:
            data = clean_text(data.decode(), self.cleaning).encode()
        return self._finish(super().encode_bytes(data))

    def encode_documents(self, texts: Iterable[str], *, by_line: bool = False) -> Corpus:
        cleaned = (clean_text(text, self.cleaning) for text in texts)
        return self._finish(super().encode_documents(cleaned, by_line=by_line))

    def _finish(self, corpus: Corpus) -> Corpus:
        from topoglot.text.cleaning.noise import clean_tokens

        return self.cut(self.say(clean_tokens(corpus, self.cleaning)))

    def say(self, corpus: Corpus) -> Corpus:
        """Turn written tokens into spoken words, if this tokenizer is for those."""
        from topoglot.lm.preparation.spoken import as_spoken

        if not self.spoken:
            return corpus
        return as_spoken(corpus, self.language, self.alphabet, self.spells_numbers)

    def cut(self, corpus: Corpus) -> Corpus:
        """Cut words into this tokenizer's units."""
        from topoglot.lm.preparation.units import characters, subwords

        if self.units is Units.SUBWORD:
            return subwords(corpus, self.subword_model)
        return characters(corpus) if self.units is Units.CHARACTER else corpus


def tokenizer_from_json(stored: Mapping[str, Any]) -> Tokenizer:
    names = "units", "cleaning", "subword_model", "spoken", "alphabet", "spells_numbers"
    extras = {name: stored[name] for name in names if name in stored}
    if stored.get("spoken"):
        # Release 0.2.0 found no rules for numbers under a code in capitals, such as `DE`.
        extras.setdefault("spells_numbers", stored["language"][:2].islower())
    return UnitTokenizer(**vars(Tokenizer.from_json(stored)), **extras).simplest()
