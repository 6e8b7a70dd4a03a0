"""Files to translate, read as windows, and translations written in the forms that users ask for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import orjson

from topoglot.adapt.settings import OutputSettings
from topoglot.adapt.windows import WINDOW_CHARACTERS, windows
from topoglot.errors import InputError
from topoglot.text.documents import holds_records, read_documents
from topoglot.text.files import read_lines
from topoglot.translate.results import Candidate, Passage


@dataclass(frozen=True)
class Window:
    """Lines of a document that are translated together."""

    id: str  # The document's
    is_record: bool  # Whether it came as a record, and so goes out as one.
    first_line: int  # Within the document, from 0
    lines: list[str]


Translated = tuple[Window, list[Passage]]


def read_windows(path: Path, name: str, size: int = WINDOW_CHARACTERS) -> Iterator[Window]:
    """The documents of a file: one per record, or else the file's lines."""
    is_record = holds_records(path)
    if is_record:
        documents = ((d.id, d.text.split("\n")) for d in read_documents(path, name))
    elif lines := list(read_lines(path)):
        documents = (document for document in [(name, lines)])
    else:
        raise InputError("this file is empty", "give a file that holds text", path)
    for id_, lines in documents:
        yield from (
            Window(id_, is_record, part.start, lines[part]) for part in windows(lines, size)
        )


def to_json_line(translated: Translated) -> bytes:
    return orjson.dumps(translated, option=orjson.OPT_APPEND_NEWLINE)


def from_json_line(line: bytes) -> Translated:
    window, passages = orjson.loads(line)
    return Window(**window), [
        Passage(**p | {"lines": [[Candidate(**c) for c in line] for line in p["lines"]]})
        for p in passages
    ]


def render(translated: Iterable[Translated], output: OutputSettings) -> Iterator[bytes]:
    """The output, in pieces, for the windows in their order."""
    if output.json:
        yield b'{"documents":['
        for index, document in enumerate(_documents(translated)):
            yield b"," * (index > 0) + orjson.dumps(_record(document, output))
        yield b"]}\n"
        return
    number = 0
    for document in _documents(translated):
        first = next(document)
        parts = chain([first], document)
        if output.records or first[0].is_record:
            yield orjson.dumps(_record(parts, output), option=orjson.OPT_APPEND_NEWLINE)
            continue
        for candidates in (line for _, passages in parts for p in passages for line in p.lines):
            if output.n_best:
                yield "".join(_n_best_line(number, c, output) for c in candidates).encode()
            else:
                yield _plain_line(candidates[0], output).encode()
            number += 1


def _documents(translated: Iterable[Translated]) -> Iterator[Iterator[Translated]]:
    count = 0

    def document_number(item: Translated) -> int:
        nonlocal count
        count += item[0].first_line == 0
        return count

    return (group for _, group in groupby(translated, document_number))


def _record(document: Iterable[Translated], output: OutputSettings) -> dict[str, Any]:
    parts = list(document)
    lines: list[list[Candidate]] = []
    passages = []
    for passage in (passage for _, found in parts for passage in found):
        span = {"first_line": len(lines) + 1, "last_line": len(lines) + len(passage.lines)}
        extra = {"training_domains": passage.training_domains, "system": passage.system}
        passages.append(span | {"domains": passage.domains} | {k: v for k, v in extra.items() if v})
        lines += passage.lines
    text = "\n".join(line[0].text for line in lines)
    record: dict[str, Any] = {"id": parts[0][0].id, "text": text, "passages": passages}
    if output.scores:
        record["scores"] = [line[0].score for line in lines]
    if output.alignments:
        record["alignments"] = [line[0].links for line in lines]
    if output.n_best:
        record["n_best"] = lines
    return record


def _plain_line(candidate: Candidate, output: OutputSettings) -> str:
    columns = [candidate.text]
    if output.scores:
        columns.append(f"{candidate.score:.4f}")
    if output.alignments:
        columns.append(_links(candidate))
    return "\t".join(columns) + "\n"


def _n_best_line(number: int, candidate: Candidate, output: OutputSettings) -> str:
    features = " ".join(
        f"{name}= {' '.join(f'{value:g}' for value in values)}"
        for name, values in (candidate.features or {}).items()
    )
    text = candidate.text.replace("|||", "&#124;" * 3)
    columns = [str(number), text, features, f"{candidate.score:.4f}"]
    if output.alignments:
        columns.append(_links(candidate))
    return " ||| ".join(columns) + "\n"


def _links(candidate: Candidate) -> str:
    return " ".join(f"{source}-{target}" for source, target in candidate.links or ())
