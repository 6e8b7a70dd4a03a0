"""Finds personal names, by titles, given names, and what the rest of the document shows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import Literal

from topoglot.text.languages import language, primary_code
from topoglot.translate.engine import Span

# A `name` is its own translation and has a capital in the target language. A `rare` word is one of
# which too little is known to tell.
WordClass = Literal["name", "rare", "ordinary"]
Classifier = Callable[[Sequence[str]], list[WordClass]]

_CAPITALISED = r"[A-ZÀ-ÖØ-ÞĀ-Ž](?:['’][A-Z])?[^\W\d_]*(?:-[A-ZÀ-ÖØ-ÞĀ-Ž][^\W\d_]+)*"
_PARTICLES = "al|bin|da|de|del|della|den|di|dos|du|el|la|le|ten|ter|van|van de[nr]|von|von der"
_WORD = re.compile(rf"(?<![\w-]){_CAPITALISED}(?!\w)")
_JOINT = re.compile(rf"[ \u00a0](?:(?:{_PARTICLES})[ -])?")
_NOUN_ENDING = re.compile("...(?:ung|heit|keit|schaft|tion|nis|ion|tät)(?:en|se)?$|...isch$")
_LAST_WORD = re.compile(r"(\w+)\s+$")


@cache
def _listed(section: str) -> frozenset[str]:
    text = files(__package__).joinpath("names.txt").read_text(encoding="utf-8")
    return frozenset(text.partition(f"[{section}]")[2].partition("[")[0].split())


# By language, the titles of a man and of a woman. The first of each is the usual translation.
_COURTESY = {
    "de": (("Herr", "Herrn"), ("Frau",)),
    "en": (("Mr", "Mr."), ("Mrs", "Ms", "Mrs.", "Ms.")),
    "fr": (("M.", "Monsieur"), ("Mme", "Madame")),
}


def find_names(
    texts: Sequence[str], languages: tuple[str, str], classify: Classifier | None
) -> list[list[Span]]:
    """Return the names in each line of a document.

    Args:
        texts: The lines.
        languages: The source and the target language.
        classify: What the engine knows of words. Without it, only the listed ones count.
    """
    words = [[] if text.isupper() else list(_WORD.finditer(text)) for text in texts]
    distinct = list({part: 0 for line in words for word in line for part in word[0].split("-")})
    classes = dict(zip(distinct, classify(distinct), strict=True)) if classify and distinct else {}
    # A given name that mostly stands alone, as in a story, is not the start of a longer name.
    alone = Counter[str]()
    for text, line in zip(texts, words, strict=True):
        for word in line:
            alone[word[0]] += -1 if text[word.end() : word.end() + 2].istitle() else 1
    finder = _Finder(languages, classes, {word for word, count in alone.items() if count > 1})
    found = [list(finder.full_names(text, line)) for text, line in zip(texts, words, strict=True)]
    return [
        [*spans, *finder.lone_names(text, line)]
        for text, line, spans in zip(texts, words, found, strict=True)
    ]


class _Finder:
    def __init__(
        self, languages: tuple[str, str], classes: dict[str, WordClass], alone: set[str]
    ) -> None:
        self._classes, self._given, self._alone = classes, _listed("given names"), alone
        self._nouns_have_capitals = language(languages[0]).capitalises_nouns
        theirs, ours = (_COURTESY.get(primary_code(tag), ((), ())) for tag in languages)
        self._courtesy = {
            title: own for titles, own in zip(theirs, ours, strict=True) for title in titles
        }
        self._surnames: set[str] = set()

    def _class(self, word: str) -> WordClass:
        if "-" not in word:
            return self._classes.get(word, "ordinary")
        found = {self._classes.get(part, "ordinary") for part in word.split("-")}
        return "ordinary" if "ordinary" in found else "rare" if "rare" in found else "name"

    def _is_given(self, word: str) -> bool:
        return word.partition("-")[0] in self._given

    def _may_be_surname(self, word: str, previous: str) -> bool:
        if word.isupper() or word in _listed("offices"):
            return False
        if self._is_given(previous) and previous not in self._alone:
            # A noun may follow a given name, as in `dass Anna Hunger hat`.
            is_noun = word in _listed("bare nouns") or _NOUN_ENDING.search(word)
            if not is_noun and self._is_short(word):
                return True
        return (
            self._class(word) != "ordinary"
            or self._is_given(word)
            or not self._nouns_have_capitals
            or all(
                self._classes.get(part) in ("name", "rare") or part in _listed("surnames")
                for part in word.split("-")
            )
        )

    def full_names(self, text: str, words: list[re.Match[str]]) -> Iterator[Span]:
        """Yield the names that follow a title or begin with a given name."""
        index = 0
        while index + 1 < len(words):
            first, second = words[index : index + 2]
            gap, stop = text[first.end() : second.start()], index
            title = first[0] + gap.rstrip()
            if (title in self._courtesy or title in _listed("titles")) and gap in (" ", ". "):
                if self._follows_title(text, first, second[0]):
                    if targets := self._courtesy.get(title):
                        yield Span(first.start(), first.start() + len(title), "name", targets)
                    index = stop = index + 1
                    stop = self._end(text, words, index) if self._opens(second[0]) else stop + 1
            elif self._opens(first[0]) or self._may_open(text, first):
                stop = self._end(text, words, index)
                is_sure = self._is_given(first[0]) or self._class(words[stop - 1][0]) == "name"
                stop = (
                    stop
                    if stop > index + 1 and (is_sure or self._is_short(words[stop - 1][0]))
                    else index
                )
            if stop > index:
                start, end = words[index].start(), words[stop - 1].end()
                self._surnames.add(words[stop - 1][0])
                yield Span(start, end, "name", (text[start:end],))
            index = max(stop, index + 1)

    def _is_short(self, word: str) -> bool:
        """Whether a rare word is likelier a name than a compound."""
        return not self._nouns_have_capitals or max(map(len, word.split("-"))) <= 10

    def _opens(self, word: str) -> bool:
        return self._is_given(word) or (self._class(word) == "name" and word not in self._courtesy)

    def _may_open(self, text: str, word: re.Match[str]) -> bool:
        """Whether the word may be a given name that is not listed, or is an ordinary word too."""
        if word[0] in _listed("ambiguous given names"):
            return True
        before = text[max(word.start() - 2, 0) : word.start()]
        is_inside = before[:1].islower() or before == ", "
        return (
            is_inside
            and self._class(word[0]) == "rare"
            and self._is_short(word[0])
            and not _follows(text, word, "determiners")
        )

    def _follows_title(self, text: str, title: re.Match[str], word: str) -> bool:
        """`Frau Fuchs` is a name, but `Frau Präsidentin` and `gab der Frau Geld` hold none."""
        if (
            word in _listed("offices")
            or word in _listed("titles")
            or word + "." in _listed("titles")
        ):
            return False
        is_noun = _follows(text, title, "determiners")
        return not word.isupper() and (not is_noun or word in _listed("surnames"))

    def _end(self, text: str, words: list[re.Match[str]], first: int) -> int:
        """Return the index after the last word of the name that begins at `first`."""
        stop = first + 1
        for index in range(first + 1, min(first + 5, len(words))):
            previous, word = words[index - 1], words[index][0]
            gap = text[previous.end() : words[index].start()]
            if len(previous[0]) == 1 and gap == ". ":
                gap = " "
            if not _JOINT.fullmatch(gap) or (len(gap) > 1 and not self._is_given(words[first][0])):
                break
            if len(word) > 1:
                if not self._may_be_surname(word, previous[0]):
                    break
                stop = index + 1
                if not self._opens(word) or (word.endswith("s") and not self._is_given(word)):
                    break  # A noun may follow, as in `Merkels Regierung`.
        return stop

    def lone_names(self, text: str, words: list[re.Match[str]]) -> Iterator[Span]:
        """Yield given names, places, and the surnames that the document has given in full."""
        for word in words:
            if word[0] in self._surnames:
                is_name = self._class(word[0]) != "ordinary" or not _follows(
                    text, word, "determiners"
                )
            elif word[0] in _listed("places"):
                is_name = _follows(text, word, "before places")
            else:
                is_name = word[0] in self._given
            if is_name:
                yield Span(*word.span(), "name", (word[0],))


def _follows(text: str, word: re.Match[str], section: str) -> bool:
    before = _LAST_WORD.search(text, max(word.start() - 12, 0), word.start())
    return before is not None and before[1].lower() in _listed(section)
