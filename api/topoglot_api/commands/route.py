"""`route`: which of an atlas's domains fit each document."""

import logging
import sys
from collections.abc import Callable
from typing import Annotated, Any

import orjson
import typer

from topoglot.kernels.batching import batched
from topoglot.text.documents import ReadSettings, read_documents
from topoglot.text.documents.dropped import DropLog, Dropped
from topoglot_api.answers import route_texts
from topoglot_api.command import Run, command
from topoglot_api.messages import RoutedText

_BATCH_CHARACTERS = 16 << 20
_NAMED = 20  # So many of the skipped records are named. `label` lists them all.

log = logging.getLogger("topoglot")


class _Skipped(DropLog):
    """Counts the records that hold no document, and names the first of them in the log."""

    def add(self, document: Dropped) -> None:
        self[document.reason] += 1
        if self.total() <= _NAMED:
            log.warning("Skipped %s: %s.", document.id, document.reason)


@command(ReadSettings)
def route(
    run: Run,
    atlas: Annotated[str, typer.Argument(help="A path or a name.")],
    docs: Annotated[list[str], typer.Argument(help="Documents in the atlas's language.")],
    **options: Any,
) -> None:
    """Print each document's id, domain, topic, mixture weights and fluency as JSON Lines."""
    router = _router(run, atlas)
    settings = ReadSettings(**options)
    dropped = _Skipped()
    documents = (
        found for path in run.files(docs) for found in read_documents(path, None, settings, dropped)
    )
    records = (
        {"id": document.id} | vars(found)
        for batch in batched(
            documents, lambda document: len(document.text) + 200, _BATCH_CHARACTERS
        )
        for document, found in zip(batch, router([each.text for each in batch]), strict=True)
    )
    if run.json:
        listed = list(records)
        run.show({"documents": listed, "dropped": dict(dropped)}, "")
    else:
        sys.stdout.writelines(orjson.dumps(record).decode() + "\n" for record in records)
    for reason, count in dropped.items():
        log.warning("Skipped %d record(s): %s.", count, reason)


def _router(run: Run, atlas: str) -> Callable[[list[str]], list[RoutedText]]:
    """Return a function that routes texts, on the server if the atlas is there."""
    if (client := run.client) and (reference := run.on_server(atlas)):
        return lambda texts: client.route(texts, reference).documents
    from topoglot.atlas import Atlas

    loaded = Atlas.load(run.model(atlas))
    return lambda texts: route_texts(loaded, texts)
