"""Dictionaries in Ding's format, as TSV or CSV, and as TBX or TMX."""

import re
from collections.abc import Iterator
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple

import simplemma
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from topoglot.errors import InputError
from topoglot.text.cleaning.language import are_swapped
from topoglot.text.files import plain_name, read_lines
from topoglot.text.languages import best_match, primary_code
from topoglot.text.lemmas import stop_words_of
from topoglot.text.parallel.faults import Reject, refuse
from topoglot.text.parallel.reading import CATALOGUE_READERS, read_pairs
from topoglot.text.parallel.tables import read_csv, read_tsv
from topoglot.text.parallel.xmlfile import elements, language_tag, text_of

_MARK = re.compile(r"\{[^{}]*\}|\[[^\[\]]*\]|<[^<>]*>|(?<!\S)/[^/\s][^/|]*/(?![^\s;])")
_NOTE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"(?<![\w.])(?:(?:etw|jd[mns]?|sth|sb)\.(?:[’']s)?/?)+")
_INFINITIVE = re.compile(r"^to (?=\S)")
_MOST_VARIANTS = 4
_SAMPLE_PAIRS = 200
_OTHER_PAIRS = (".tmx", ".jsonl", ".json", *CATALOGUE_READERS)


class Sense(NamedTuple):
    """Synonyms in each language, the most usual first."""

    source: list[str]
    target: list[str]


class Article(NamedTuple):
    """Senses, forms and examples that belong together, and the notes on them in each language."""

    senses: list[Sense]
    notes: tuple[str, str] = ("", "")


def is_ding(path: Path) -> bool:
    if plain_name(path).suffix in (".csv", ".tsv", ".tbx", ".xml", *_OTHER_PAIRS):
        return False
    lines = (line for line in read_lines(path) if line.strip() and not line.startswith("#"))
    return any("::" in line and "\t" not in line for line in islice(lines, 5))


def read_articles(path: Path, languages: tuple[str, str], reject: Reject = refuse) -> list[Article]:
    suffix = plain_name(path).suffix
    if suffix in (".tbx", ".xml"):
        found = _read_tbx(path, languages)
    elif is_ding(path):
        found = _read_ding(path, languages, reject)
    else:
        if suffix in _OTHER_PAIRS:
            pairs = read_pairs(path, languages, reject=reject)
        else:
            read = read_csv if suffix == ".csv" else read_tsv
            pairs = read(path, languages, reject)
        pairs = in_order(pairs, languages, path)
        found = (Article([Sense(_words(source), _words(target))]) for source, target in pairs)
    articles = [a for a in found if any(sense.source and sense.target for sense in a.senses)]
    if not articles:
        cause = f"this file has no entry in both {languages[0]} and {languages[1]}"
        raise InputError(cause, "give a dictionary in Ding format, TSV, CSV, TBX or TMX", path)
    return articles


def in_order(
    pairs: Iterator[tuple[str, str]], languages: tuple[str, str], path: Path
) -> Iterator[tuple[str, str]]:
    """Return the pairs, unless the first ones plainly have each side in the other's language."""
    head = list(islice(pairs, _SAMPLE_PAIRS))
    sources, targets = (" ".join(pair[side] for pair in head) for side in range(2))
    if len({*map(primary_code, languages)}) > 1 and _are_swapped((sources, targets), languages):
        cause = f"this text suggests that {languages[1]} is the first column, not {languages[0]}"
        fix = "add or correct a header row that names the columns' languages"
        raise InputError(cause, f"{fix}, or correct the file's language tags", path)
    return chain(head, pairs)


def _are_swapped(columns: tuple[str, str], languages: tuple[str, str]) -> bool:
    """Whether the columns' words belong to each other's language. A few terms are enough."""
    if are_swapped(columns, languages):
        return True
    first, second = (set(re.findall(r"[^\W\d_]{3,}", column)) for column in columns)
    first, second = first - second, second - first  # Names stand in both, and tell nothing.
    ours, theirs = map(stop_words_of, languages)
    if len(first & ours) + len(second & theirs) > 2 * (len(first & theirs) + len(second & ours)):
        return False  # Most sentences are settled so, without loading a lexicon.
    known = _known(first | second, languages[0])
    if known and len(known & first) * len(second) > 1.5 * len(known & second) * len(first):
        return False  # This spares loading the second lexicon.
    in_target = _known(first | second, languages[1])
    only_source, only_target = known - in_target, in_target - known
    as_given = len(first & only_source) + len(second & only_target)
    as_swapped = len(first & only_target) + len(second & only_source)
    return as_swapped >= max(2, 3 * as_given)


def _known(words: set[str], language: str) -> set[str]:
    """Those of the words that the language's lexicon has, if there is one."""
    code = primary_code(language)
    return {
        word for word in words if code in SUPPORTED_LANGUAGES and simplemma.is_known(word, code)
    }


def _words(text: str) -> list[str]:
    return [" ".join(text.split())] if text.strip() else []


def _read_tbx(path: Path, languages: tuple[str, str]) -> Iterator[Article]:
    """Both the 2008 and the 2019 element names. Terms marked as not to be used are left out."""
    for entry in elements(path, ("termEntry", "conceptEntry")):
        sections = {
            language_tag(child): child for child in entry if child.tag in ("langSet", "langSec")
        }
        sides: list[list[str]] = []
        for language in languages:
            tag = best_match(language, sections)
            ranked = []
            for group in sections[tag] if tag is not None else ():
                notes = (e for e in group.iter() if e.tag in ("termNote", "administrativeStatus"))
                status = " ".join(map(text_of, notes)).lower()
                if not re.search("deprecated|superseded|obsolete|notrecommended", status):
                    ranked += [("preferred" not in status, text_of(t)) for t in group.iter("term")]
            sides.append([term for _, term in sorted(ranked, key=lambda r: r[0]) if term])
        yield Article([Sense(*sides)])


def _read_ding(path: Path, languages: tuple[str, str], reject: Reject) -> Iterator[Article]:
    """`German :: English`, where `|` parts related senses and `;` their synonyms.

    If neither language is German, the source is on the left.
    """
    step = -1 if best_match("de", languages[1:]) and not best_match("de", languages[:1]) else 1
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip() or line.startswith("#"):
            continue
        sides = line.split(" :: " if " :: " in line else "::")[::step]
        if len(sides) != 2:
            reject(InputError("this line is not 'German :: English'", "correct it", path, number))
            continue
        (sources, source_notes), (targets, target_notes) = map(_ding_side, sides)
        if len(sources) != len(targets):  # Only the headwords surely correspond.
            sources, targets = sources[:1], targets[:1]
        yield Article(list(map(Sense, sources, targets)), (source_notes, target_notes))


def _ding_side(text: str) -> tuple[list[list[str]], str]:
    """The synonyms of each sense, without marks, notes and slots such as `sth.`; and the notes."""
    notes = []
    text = _MARK.sub("", text)
    for _ in range(3 * ("(" in text)):
        notes += _NOTE.findall(text)
        text = _NOTE.sub("", text)
    senses = []
    for sense in _SLOT.sub("", text).split("|"):
        phrases = (_INFINITIVE.sub("", " ".join(phrase.split())) for phrase in sense.split(";"))
        senses.append([variant for phrase in phrases if phrase for variant in _variants(phrase)])
    return senses, " ".join(notes)


def _variants(phrase: str) -> list[str]:
    """`raise/lift the rate` as two phrases."""
    if "/" not in phrase:
        return [phrase]
    words = [word.split("/") for word in phrase.split(" ")]
    if min(len(choice) for choices in words if choices[1:] for choice in choices) < 2:
        return [phrase]
    return [" ".join(choice) for choice in islice(product(*words), _MOST_VARIANTS)]
