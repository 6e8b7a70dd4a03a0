"""Selection is one task: what each document adds depends on all that were chosen before it."""

from collections import Counter
from collections.abc import Iterator

import orjson

from topoglot import runtime
from topoglot.planning import File, Model, Needs, Plan, Result, Summary, TaskContext, task
from topoglot.text.documents import Document, ReadSettings, read_documents

_SELECTED = "selected.jsonl"


def plan_select(
    plan: Plan, atlas: Model, docs: list[File], like: list[File], words: int, reading: ReadSettings
) -> Result:
    """Plan a file of the `docs` that together are most `like` a sample, in so many `words`."""
    size = sum(file.size for file in docs)
    needs = Needs(seconds=size / 1e7, memory_bytes=min(20 * size, 10**9 + 200 * words))
    selected = plan.add(
        select_documents, needs, atlas=atlas, docs=docs, like=like, words=words, reading=reading
    )
    return Result(selected / _SELECTED, plan.summary(selected))


@task()
def select_documents(
    ctx: TaskContext,
    *,
    atlas: Model,
    docs: list[File],
    like: list[File],
    words: int,
    reading: ReadSettings,
) -> Summary:
    from topoglot.atlas.selection import count_words, select
    from topoglot.atlas.stored import StoredAtlas

    dropped: Counter[str] = Counter()

    def candidates() -> Iterator[Document]:
        for done, file in enumerate(docs):
            runtime.checkpoint(0.9 * done / len(docs))
            yield from read_documents(ctx.path(file), file.name, reading, dropped)

    own = ReadSettings(text_field=reading.text_field)
    sample = [d.text for file in like for d in read_documents(ctx.path(file), None, own)]
    loaded = StoredAtlas.load(ctx.path(atlas))
    chosen = select(loaded, candidates(), sample, words)
    with (ctx.out / _SELECTED).open("wb") as out:
        for document in chosen:
            extras = {name: getattr(document, name) for name in ("url", "title", "labels")}
            record = {"id": document.id, "text": document.text}
            out.write(orjson.dumps(record | {k: v for k, v in extras.items() if v}) + b"\n")
    n_words = int(count_words([document.text for document in chosen], loaded.tokenizer).sum())
    return {"documents": len(chosen), "words": n_words, "dropped": dict(dropped)}
