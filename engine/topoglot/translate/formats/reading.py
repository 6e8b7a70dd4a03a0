"""Tells a document's format from its name, and reads it."""

import codecs
import pkgutil
from dataclasses import replace
from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.files import as_text, check_utf8, open_binary, plain_name
from topoglot.text.languages import CODES, primary_code
from topoglot.translate.formats.document import Document, Languages
from topoglot.translate.settings import DocumentFormat

MAX_DOCUMENT_BYTES = 256 << 20

_PARSERS = {
    "po": "po:parse",
    "xliff": "xliff:parse",
    "html": "html:parse",
    "markdown": "markdown:parse",
    "srt": "subtitles:parse_srt",
    "vtt": "subtitles:parse_vtt",
    "paragraphs": "paragraphs:parse",
}
_BY_SUFFIX: dict[str, DocumentFormat] = {
    **dict.fromkeys((".po", ".pot"), "po"),
    **dict.fromkeys((".xlf", ".xliff"), "xliff"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".md", ".markdown"), "markdown"),
    **{".srt": "srt", ".vtt": "vtt"},
}
_OTHER_FORMATS = {
    "Word": "doc docx", "Excel": "xls xlsx", "PowerPoint": "ppt pptx", "PDF": "pdf", "RTF": "rtf",
    "OpenDocument": "odt ods odp", "EPUB": "epub", "InDesign": "idml", "XML": "xml dita xsl",
    "YAML": "yaml yml", "TOML": "toml", "INI": "ini desktop", "Java properties": "properties",
    "Apple strings": "strings stringsdict xcstrings plist", ".NET resource": "resx resw",
    "Qt Linguist or TypeScript": "ts", "ARB": "arb", "Fluent": "ftl", "LaTeX": "tex", "SVG": "svg",
    "reStructuredText": "rst", "AsciiDoc": "adoc", "MDX": "mdx", "Jupyter notebook": "ipynb",
    "SubStation Alpha": "ass ssa", "TTML": "ttml dfxp", "TMX": "tmx", "TBX": "tbx",
    "compiled gettext (MO)": "mo gmo", "SDLXLIFF": "sdlxliff", "memoQ XLIFF": "mqxliff",
    "SGML": "sgm sgml", "CSS": "css", "JavaScript": "js", "PHP": "php",
}  # fmt: skip
_REFUSED = {f".{end}": name for name, ends in _OTHER_FORMATS.items() for end in ends.split()}


def document_format(name: str, given: DocumentFormat = "auto") -> DocumentFormat:
    """Return the format that was given, or else that of the name. `auto` means lines or records.

    Raises:
        InputError: The name stands for a structured format that would be damaged.
    """
    suffix = plain_name(Path(name)).suffix
    if given == "auto" and suffix in _REFUSED:
        raise unsupported(_REFUSED[suffix], name)
    return _BY_SUFFIX.get(suffix, "auto") if given == "auto" else given


def is_translatable(name: str) -> bool:
    """Whether a file that was found in a folder is a document or plain text, going by its name."""
    return plain_name(Path(name)).suffix in (*_BY_SUFFIX, ".txt", ".jsonl")


def unsupported(format_name: str, name: str) -> InputError:
    fix = "convert it to XLIFF, PO, HTML or Markdown; --format text would treat it as plain lines"
    return InputError(f"{format_name} files cannot be translated with their structure", fix, name)


def has_structure(format_: DocumentFormat) -> bool:
    return format_ in _PARSERS


def check_languages(stated: Languages, ours: Languages, name: str) -> None:
    """Refuse a document that states other languages than those of the system."""
    for role, theirs, own in zip(("source", "target"), stated, ours, strict=True):
        codes = {primary_code(theirs.partition("@")[0]), primary_code(own)}
        if len(codes) > 1 and codes <= CODES:
            cause = f"its {role} language is {theirs}, but the system's is {own}"
            raise InputError(cause, "give a system for its languages, or correct the file", name)


def read_document(path: Path, format_: DocumentFormat) -> Document:
    """Read a file in UTF-8."""
    with open_binary(path) as file:
        data = file.read(MAX_DOCUMENT_BYTES + 1)
    if len(data) > MAX_DOCUMENT_BYTES:
        cause = f"this document is larger than {MAX_DOCUMENT_BYTES >> 20} MB"
        raise InputError(cause, "split it into several files", path)
    try:
        body = as_text(data)
    except InputError as error:
        raise InputError(error.cause, error.fix, path) from None
    check_utf8(body, path)
    return parse_document(
        "\ufeff" * data.startswith(codecs.BOM_UTF8) + body.decode(), format_, path
    )


def parse_document(text: str, format_: DocumentFormat, path: Path) -> Document:
    """Parse a document, which keeps its byte-order mark and line ends. `path` is for errors."""
    body = text.removeprefix("\ufeff")
    newline = "\r\n" if 0 < body.count("\r\n") == body.count("\n") else "\n"
    parse = pkgutil.resolve_name(f"{__package__}.{_PARSERS[format_]}")
    document: Document = parse(body.replace(newline, "\n"), path)
    # msgfmt refuses a byte-order mark.
    mark = "" if format_ == "po" else text[: len(text) - len(body)]
    return replace(document, template=[mark, *document.template], newline=newline)
