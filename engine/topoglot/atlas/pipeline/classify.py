"""Training a map on labelled documents, and labelling others with it."""

from collections.abc import Iterator

import numpy as np
import orjson
from numpy.typing import NDArray

from topoglot.atlas import layout
from topoglot.atlas.pipeline.maps import load_map, plan_map
from topoglot.atlas.pipeline.parts import (
    Part,
    load_text,
)
from topoglot.atlas.pipeline.vectors import load_vectorizer, plan_vectors
from topoglot.atlas.settings import MapOptions, TermOptions
from topoglot.errors import InputError
from topoglot.planning import File, Needs, Plan, Ref, Result, Summary, TaskContext, task
from topoglot.som.settings import Classifier
from topoglot.text.documents import ReadSettings, read_documents
from topoglot.text.tokenizer import Tokenizer

MAX_LABELS = 2000
PREDICTIONS = "predictions.jsonl"
_RECORDS = "records.json"


def plan_classify(
    plan: Plan,
    train: list[File],
    test: list[File],
    *,
    only: tuple[str, ...],
    reading: ReadSettings,
    tokenizer: Tokenizer,
    terms: TermOptions,
    map_: MapOptions,
    classifier: Classifier,
    ranks: int = 1,
) -> Result:
    """Plan a file of predicted labels for the `test` documents.

    If `only` names labels, just the documents whose one label is among them are used.
    """
    train_folder, test_folder = (
        plan.add(
            read_labelled,
            files=files,
            only=only,
            reading=reading,
            tokenizer=tokenizer,
        )
        for files in (train, test)
    )
    plan.expect(5)
    known, unknown = plan.summaries([train_folder, test_folder])
    if not 0 < known["labels"] <= MAX_LABELS:
        raise InputError(
            f"the training documents have {known['labels']:,} different labels",
            f'give 1 to {MAX_LABELS:,}, as in {{"text": "...", "labels": ["a"]}}',
            train[0].name,
        )
    if known["absent"]:
        cause = f"--only: no training document has just the label {known['absent'][0]!r}"
        raise InputError(cause, "check its spelling")
    part = Part(train_folder, known["documents"], known["words"])
    vector_settings = terms.for_documents(part.documents)
    settings = map_.for_documents(part.documents)
    vectorizer, vectors = plan_vectors(plan, [part], vector_settings)
    labelled = plan.add(
        predict_labels,
        Needs(seconds=1 + part.words / 3e5),
        train=train_folder,
        test=Part(test_folder, unknown["documents"], unknown["words"]),
        vectorizer=vectorizer,
        vectors=vectors,
        map_=plan_map(plan, vectors, part.words * vector_settings.ngrams, settings, ranks),
        classifier=classifier,
    )
    sizes = {"train": part.documents, "test": unknown["documents"], "labels": known["labels"]}
    sizes["grid"] = [settings.rows, settings.columns]
    return Result(labelled / PREDICTIONS, plan.summary(labelled) | sizes)


@task()
def read_labelled(
    ctx: TaskContext,
    *,
    files: list[File],
    only: tuple[str, ...],
    reading: ReadSettings,
    tokenizer: Tokenizer,
) -> Summary:
    """Tokenise documents without cleaning them, since every one counts in the scores."""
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
    Terms.count_words(corpus).save(ctx.out / layout.PART_WORDS)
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
def predict_labels(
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
    trained, labels = load_map(ctx, map_), _label_matrix(known, names)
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


def _label_matrix(labels: list[list[str]], names: list[str]) -> NDArray[np.bool_]:
    columns = {name: column for column, name in enumerate(names)}
    table = np.zeros((len(labels), len(names)), bool)
    for row, own in zip(table, labels, strict=True):
        row[[columns[name] for name in own]] = True
    return table
