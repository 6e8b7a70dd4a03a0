"""Files to translate, read as windows, and translations written in the forms that users ask for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import orjson

from topoglot.adapt.settings import OutputSettings
from topoglot.adapt.windows import windows
from topoglot.errors import InputError
from topoglot.text.documents import holds_records, read_documents
from topoglot.text.files import plain_name, read_lines
from topoglot.translate.engine import Kind, Segment, Span
from topoglot.translate.formats.document import Document
from topoglot.translate.formats.reading import (
    document_format,
    has_structure,
    read_document,
    unsupported,
)
from topoglot.translate.results import Candidate, Passage
from topoglot.translate.settings import DocumentFormat

_FLAG_NAMES = {
    "number": "a changed number",
    "placeholder": "a changed placeholder",
    "negation": "a lost negation",
    "term": "a lost term",
    "length": "a length that suggests an omission or a repetition",
    "copy": "no translation",
    "fragments": "parts that were translated apart",
    "unknown": "unknown words",
    "language": "a source in another language",
}

NamedFile = tuple[Path, str]  # The name is the one that the user knows the file by.


@dataclass(frozen=True)
class Window:
    """Lines of a document that are translated together."""

    id: str  # It is the document's.
    is_record: bool  # Whether it came as a record, and so goes out as one.
    first_line: int  # This counts within the document, from 0.
    lines: list[str]
    # If the lines are the segments of a document with structure, these are the spans of each.
    spans: list[list[tuple[int, int, Kind]]] | None = None
    languages: tuple[str, str] = ("", "")  # They are those stated, and later those translated.
    drafts: list[str] | None = None
    context: list[str] = field(default_factory=list)

    @classmethod
    def of_document(cls, document: Document, id_: str, is_record: bool) -> "Window":
        segments = [unit.segment for unit in document.units]
        spans = [[span[:3] for span in segment.spans] for segment in segments]
        return cls(id_, is_record, 0, [s.text for s in segments], spans, document.languages)

    def cut(self, size: int) -> Iterator["Window"]:
        """Yield the windows of about `size` characters that a whole document makes."""
        for part in windows(self.lines, size) or [slice(0, 0)]:
            spans = self.spans and self.spans[part]
            yield replace(self, first_line=part.start, lines=self.lines[part], spans=spans)

    def segments(self) -> list[Segment]:
        drafts: Sequence[str | None] = self.drafts or [None] * len(self.lines)
        if self.spans is None:
            return [Segment.of_line(*pair) for pair in zip(self.lines, drafts, strict=True)]
        return [
            Segment(text, [Span(a, b, kind, (text[a:b],)) for a, b, kind in spans], draft)
            for text, spans, draft in zip(self.lines, self.spans, drafts, strict=True)
        ]


Translated = tuple[Window, list[Passage]]


def check_output(
    names: Sequence[str], format_: DocumentFormat, output: OutputSettings, checks: bool
) -> None:
    """Refuse files that cannot be translated, or whose translations cannot be written as asked."""
    structured = [name for name in names if has_structure(document_format(name, format_))]
    if not structured or output.json or output.records:
        return
    if output.scores or output.alignments or output.n_best or checks:
        cause = "a document has no place for scores, checks, alignments or alternatives"
        raise InputError(cause, "add --jsonl, which gives them beside the document", structured[0])
    if len(names) > 1:
        cause = "a document cannot share the output with another file"
        raise InputError(cause, "add --out FOLDER, or --jsonl", structured[0])


def read_windows(
    files: Sequence[NamedFile], format_: DocumentFormat, size: int, draft: Path | None = None
) -> Iterator[Window]:
    """Yield the windows of the files. `draft` has a line for each line or segment of them all."""
    found = (part for file in files for whole in _read(*file, format_) for part in whole.cut(size))
    if draft is None:
        yield from found
        return
    drafts, count = list(read_lines(draft)), 0
    for window in found:
        yield replace(window, drafts=drafts[count : (count := count + len(window.lines))])
    if len(drafts) < count or "".join(drafts[count:]).strip():
        cause = f"the draft has {len(drafts)} lines, but the text has {count}"
        raise InputError(cause, "give a line for each line, or give it with --sample", draft)


def _read(path: Path, name: str, given: DocumentFormat) -> Iterator[Window]:
    format_ = document_format(name, given)
    if has_structure(format_):
        yield Window.of_document(read_document(path, format_), name, is_record=False)
    elif format_ == "auto" and holds_records(path):
        try:
            yield from (
                Window(d.id, True, 0, d.text.split("\n")) for d in read_documents(path, name)
            )
        except InputError as error:
            if plain_name(Path(name)).suffix != ".json" or (error.line or 0) > 1:
                raise
            raise unsupported('JSON (other than lines of {"id", "text"})', name) from error
    elif lines := list(read_lines(path)):
        yield Window(name, False, 0, lines)
    else:
        raise InputError("this file is empty", "give a file that holds text", path)


def structured_documents(files: Sequence[NamedFile], given: DocumentFormat) -> Iterator[Document]:
    """Read again those files that have a structure, for `render` to put translations into."""
    for path, name in files:
        if has_structure(format_ := document_format(name, given)):
            yield read_document(path, format_)


def count_flags(translated: Iterable[Translated]) -> Counter[str]:
    """Return how many lines failed each check."""
    lines = (line for _, passages in translated for passage in passages for line in passage.lines)
    return Counter(flag for line in lines for flag in line[0].flags)


def describe_flags(counts: Mapping[str, int]) -> str:
    """Return a sentence for the user, or nothing if every line passed."""
    found = [
        f"{counts[flag]:,} with {name}" for flag, name in _FLAG_NAMES.items() if counts.get(flag)
    ]
    return f"Lines to check: {', '.join(found)}. --jsonl tells which." if found else ""


def to_json_line(translated: Translated) -> bytes:
    return orjson.dumps(translated, option=orjson.OPT_APPEND_NEWLINE)


def from_json_line(line: bytes) -> Translated:
    window, passages = orjson.loads(line)
    return Window(**window), [
        Passage(**p | {"lines": [[Candidate(**c) for c in line] for line in p["lines"]]})
        for p in passages
    ]


def render(
    translated: Iterable[Translated],
    output: OutputSettings,
    checks: bool = False,
    originals: Iterable[Document] = (),
) -> Iterator[bytes]:
    """Yield the output, in pieces, for the windows in their order.

    Args:
        translated: The windows with their translations.
        output: The form of the output.
        checks: Whether plain lines get their confidence and flags. Records always have them.
        originals: The documents that have a structure, in their order.
    """
    originals = iter(originals)
    if output.json:
        yield b'{"documents":['
        for index, document in enumerate(_documents(translated)):
            yield b"," * (index > 0) + orjson.dumps(_record(document, output, originals))
        yield b"]}\n"
        return
    number = 0
    for document in _documents(translated):
        first = next(document)
        parts = chain([first], document)
        if output.records or first[0].is_record:
            yield orjson.dumps(_record(parts, output, originals), option=orjson.OPT_APPEND_NEWLINE)
            continue
        if first[0].spans is not None:
            yield _record(parts, output, originals)["text"].encode()
            continue
        for candidates in (line for _, passages in parts for p in passages for line in p.lines):
            if output.n_best:
                yield "".join(_n_best_line(number, c, output) for c in candidates).encode()
            else:
                yield _plain_line(candidates[0], output, checks).encode()
            number += 1


def _documents(translated: Iterable[Translated]) -> Iterator[Iterator[Translated]]:
    count = 0

    def document_number(item: Translated) -> int:
        nonlocal count
        count += item[0].first_line == 0
        return count

    return (group for _, group in groupby(translated, document_number))


def _record(
    document: Iterable[Translated], output: OutputSettings, originals: Iterator[Document]
) -> dict[str, Any]:
    parts = list(document)
    lines: list[list[Candidate]] = []
    passages = []
    for passage in (passage for _, found in parts for passage in found):
        span = {"first_line": len(lines) + 1, "last_line": len(lines) + len(passage.lines)}
        extra = {"training_domains": passage.training_domains, "system": passage.system}
        passages.append(span | {"domains": passage.domains} | {k: v for k, v in extra.items() if v})
        lines += passage.lines
    window, best = parts[0][0], [line[0] for line in lines]
    record: dict[str, Any] = {"id": window.id}
    if window.spans is None:
        record["text"] = "\n".join(candidate.text for candidate in best)
    else:
        record["text"] = next(originals).translated(best, window.languages)
        record["segments"] = [line for part, _ in parts for line in part.lines]
    record["passages"] = passages
    record["confidence"] = [_rounded(candidate.confidence) for candidate in best]
    record["flags"] = [candidate.flags for candidate in best]
    if output.scores:
        record["scores"] = [line[0].score for line in lines]
    if output.alignments:
        record["alignments"] = [line[0].links for line in lines]
    if output.n_best:
        record["n_best"] = lines
    return record


def _rounded(confidence: float | None) -> float | None:
    return None if confidence is None else round(confidence, 4)


def _plain_line(candidate: Candidate, output: OutputSettings, checks: bool) -> str:
    columns = [candidate.text]
    if output.scores:
        columns.append(f"{candidate.score:.4f}")
    if output.alignments:
        columns.append(_links(candidate))
    if checks:
        confidence = "" if candidate.confidence is None else f"{candidate.confidence:.4f}"
        columns += [confidence, ",".join(candidate.flags)]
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
