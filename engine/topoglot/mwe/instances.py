"""Words in context, from SemEval's files or from plain sentences."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from topoglot.dictionary.index import Dictionary
from topoglot.dictionary.matching import find_matches
from topoglot.errors import InputError
from topoglot.text.files import open_binary, read_lines
from topoglot.text.lemmas import stop_words_of
from topoglot.text.parallel.xmlfile import elements
from topoglot.text.tokenizer import Tokenizer

_SEMEVAL = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|corpus|lexelt|!)")
_HEAD = re.compile(r"<head>(.*?)</head>")
_LONGEST_EXPRESSION = 7


class Instance(NamedTuple):
    """A word or expression to translate, the `focus`, with the raw text on either side of it."""

    before: str
    focus: str
    after: str
    id: str = ""
    item: str = ""  # SemEval's lemma and part of speech, such as `bank.n`


def read_instances(path: Path, dictionary: Dictionary) -> list[Instance]:
    """Read the words to translate from a file.

    Args:
        path: A SemEval XML file, or plain sentences, which `find_instances` searches.
        dictionary: It tells the multiword expressions of plain sentences.

    Returns:
        The instances in the file's order. Those of plain sentences have their line number as id.
    """
    with open_binary(path) as file:
        start = file.read(1024)
    if not start.strip():
        raise InputError("this file is empty", "give sentences or a SemEval file", path)
    if not _SEMEVAL.match(start):
        return find_instances(list(read_lines(path)), dictionary)
    if not (instances := list(_read_semeval(path))):
        raise InputError("this XML has no <instance> in a <lexelt>", "give a SemEval file", path)
    return instances


def _read_semeval(path: Path) -> Iterator[Instance]:
    for lexelt in elements(path, ["lexelt"]):
        for instance in lexelt.iter("instance"):
            id_, context = instance.get("id", ""), instance.find("context")
            heads = [] if context is None else [e for e in context if e.tag == "head"]
            if context is None or not heads or not (heads[0].text or "").strip():
                fix = "mark the word as in <context>a <head>bank</head> loan</context>"
                raise InputError(f"instance {id_} has no word in <head>", fix, path)
            texts = [context.text or ""]
            for child in context:
                texts += ["".join(child.itertext()), child.tail or ""]
            at = 1 + 2 * list(context).index(heads[0])
            before, after = "".join(texts[:at]), "".join(texts[at + 1 :])
            yield Instance(before, texts[at].strip(), after, id_, lexelt.get("item", ""))


def find_instances(lines: Sequence[str], dictionary: Dictionary) -> list[Instance]:
    """Each line's words in `<head>` tags or, if it has none, its multiword expressions.

    Those are the dictionary's entries of several words, not all stop words; leftmost and longest.
    """
    language = dictionary.languages[0]
    plain = ["" if _HEAD.search(line) else line for line in lines]
    text, edges, _ = Tokenizer(language).spans(plain)
    stop_words, lengths = stop_words_of(language), dict[int, int]()
    for match in find_matches(dictionary, text, _LONGEST_EXPRESSION):
        words = match.form.split()
        if len(words) > 1 and not stop_words.issuperset(words) and all(map(str.isalpha, words)):
            for position in match.positions:
                lengths[position] = max(lengths.get(position, 0), len(match.words))

    instances, line_start = [], 0
    for index, line in enumerate(lines):
        found = [
            (_HEAD.sub(r"\1", line[: m.start()]), m[1].strip(), _HEAD.sub(r"\1", line[m.end() :]))
            for m in _HEAD.finditer(line)
            if m[1].strip()
        ]
        data = plain[index].encode(errors="replace")
        position, stop = text.sentence_offsets[index : index + 2].tolist()
        while position < stop:
            if length := lengths.get(position, 0):
                first, last = edges[[position, position + length - 1], [0, 1]] - line_start
                found.append(
                    (data[:first].decode(), data[first:last].decode(), data[last:].decode())
                )
            position += length or 1
        line_start += len(data) + 1
        instances += [Instance(*parts, str(index + 1)) for parts in found]
    return instances
