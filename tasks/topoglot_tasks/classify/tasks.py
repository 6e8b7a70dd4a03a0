"""Reading labelled documents, and labelling the test set."""

from collections.abc import Iterator

import numpy as np
import orjson
from numpy.typing import NDArray

from topoglot.atlas import layout
from topoglot.errors import InputError
from topoglot.som.settings import Classifier
from topoglot.text.documents import ReadSettings, read_documents
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.build.map_tasks import load_map
from topoglot_tasks.build.reading import WORD_COUNTS, Part
from topoglot_tasks.build.vector_tasks import load_text, load_vectorizer
from topoglot_tasks.inputs import File, Ref
from topoglot_tasks.task import Summary, TaskContext, task

MAX_LABELS = 2000
PREDICTIONS = "predictions.jsonl"
_RECORDS = "records.json"


@task()
def read_labelled(
    ctx: TaskContext,
    *,
    files: list[File],
    only: tuple[str, ...],
    reading: ReadSettings,
    tokenizer: Tokenizer,
) -> Summary:
    """Unlike a crawl, nothing is cleaned away: every document counts in the scores."""
    from topoglot.vectors.terms import Terms

    ids, labels = [], []

    def texts() -> Iterator[str]:
        for file in files:
            for document in read_documents(ctx.path(file), file.name, reading):
                own = sorted(set(document.labels) - {""})
                if not only or (len(own) == 1 and own[0] in only):
                    ids.append(document.id)
                    labels.append(own)
                    yield document.text

    corpus = tokenizer.encode_documents(texts())
    if not ids:
        cause = f"no document has just one of the labels {', '.join(only)}"
        raise InputError(cause, "check --only", files[0].name)
    corpus.save(ctx.out / layout.PART_TEXT)
    Terms.count_words(corpus).save(ctx.out / WORD_COUNTS)
    (ctx.out / _RECORDS).write_bytes(orjson.dumps([ids, labels]))
    names = {name for own in labels for name in own}
    absent = [name for name in only if name not in names]
    return {
        "documents": len(ids),
        "words": len(corpus.tokens),
        "labels": len(names),
        "absent": absent,
    }


@task()
def label(
    ctx: TaskContext,
    *,
    train: Ref,
    test: Part,
    vectorizer: Ref,
    vectors: Ref,
    map_: Ref,
    classifier: Classifier,
) -> Summary:
    from topoglot.som.classifiers import PrototypeClassifier, classify_by_vote, f1_scores
    from topoglot.vectors.samples import load_samples

    _, known = orjson.loads(ctx.path(train / _RECORDS).read_bytes())
    ids, truth = orjson.loads(ctx.path(test.folder / _RECORDS).read_bytes())
    names = sorted({name for own in known for name in own})
    trained, labels = load_map(ctx, map_), _table(known, names)
    samples = load_vectorizer(ctx, vectorizer).transform(load_text(ctx, test))
    if classifier == "vote":
        chosen = classify_by_vote(trained, labels, samples)
    else:
        model = PrototypeClassifier.fit(trained, load_samples(ctx.path(vectors)), labels)
        chosen = model.predict(samples)
    predicted = [[names[column] for column in np.flatnonzero(row)] for row in chosen]
    with (ctx.out / PREDICTIONS).open("wb") as file:
        for id_, own in zip(ids, predicted, strict=True):
            file.write(orjson.dumps({"id": id_, "labels": own}) + b"\n")
    micro, macro = f1_scores(truth, predicted) if any(truth) else (None, None)
    return {"micro_f1": micro, "macro_f1": macro, "terms": samples.n_features}


def _table(labels: list[list[str]], names: list[str]) -> NDArray[np.bool_]:
    columns = {name: column for column, name in enumerate(names)}
    table = np.zeros((len(labels), len(names)), bool)
    for row, own in zip(table, labels, strict=True):
        row[[columns[name] for name in own]] = True
    return table
