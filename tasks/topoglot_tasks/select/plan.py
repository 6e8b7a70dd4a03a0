"""Selection is one task: what each document adds depends on all that were chosen before it."""

from collections import Counter
from collections.abc import Iterator

import orjson

from topoglot import runtime
from topoglot.planning import Needs, Plan, Result
from topoglot.text.documents import Document, ReadSettings, read_documents
from topoglot_tasks.select.spec import SelectSpec
from topoglot_tasks.task import Summary, TaskContext, task

_SELECTED = "selected.jsonl"


def plan_select(plan: Plan, spec: SelectSpec) -> Result:
    size = sum(file.size for file in spec.docs)
    needs = Needs(seconds=size / 1e7, memory_bytes=min(20 * size, 10**9 + 200 * spec.words))
    selected = plan.add(select_documents, needs, spec=spec)
    return Result(selected / _SELECTED, plan.summary(selected))


@task()
def select_documents(ctx: TaskContext, *, spec: SelectSpec) -> Summary:
    from topoglot.atlas import Atlas
    from topoglot.atlas.selection import select

    dropped: Counter[str] = Counter()

    def candidates() -> Iterator[Document]:
        for done, file in enumerate(spec.docs):
            runtime.checkpoint(0.9 * done / len(spec.docs))
            yield from read_documents(ctx.path(file), file.name, spec.reading, dropped)

    reading = ReadSettings(text_field=spec.reading.text_field)
    sample = [d.text for file in spec.like for d in read_documents(ctx.path(file), None, reading)]
    chosen = select(Atlas.load(ctx.path(spec.atlas)), candidates(), sample, spec.words)
    with (ctx.out / _SELECTED).open("wb") as out:
        for document in chosen:
            extras = {name: getattr(document, name) for name in ("url", "title", "labels")}
            record = {"id": document.id, "text": document.text}
            out.write(orjson.dumps(record | {k: v for k, v in extras.items() if v}) + b"\n")
    words = sum(len(document.text.split()) for document in chosen)
    return {"documents": len(chosen), "words": words, "dropped": dict(dropped)}
