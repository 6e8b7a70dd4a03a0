"""Files without records: one document each, or one a line."""

from collections.abc import Iterator

from topoglot.errors import InputError
from topoglot.text.documents.settings import MAX_RECORD_BYTES
from topoglot.text.documents.source import Document, Source
from topoglot.text.files import as_text, open_binary


def read_text(source: Source) -> Iterator[Document]:
    content = _content(source)
    try:
        text = source.decode(as_text(content)).replace("\r\n", "\n")
    except InputError as error:
        source.reject(error)
        return
    if text.strip():
        yield Document(source.name, text)


def read_html(source: Source) -> Iterator[Document]:
    from topoglot.text.documents.pages import decode_page

    if content := _content(source):
        yield Document(source.name, decode_page(content, None), is_html=True)


def read_lines(source: Source) -> Iterator[Document]:
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            yield Document(f"{source.name}:{number}", line)


def _content(source: Source) -> bytes:
    try:
        with open_binary(source.path) as file:
            content = file.read(MAX_RECORD_BYTES + 1)
    except InputError as error:
        source.reject_rest(error)
        return b""
    if len(content) > MAX_RECORD_BYTES:
        source.reject(source.too_large(None, "this file is one document, and"), "too large")
        return b""
    return content
