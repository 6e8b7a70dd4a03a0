"""Training a map on labelled documents, and labelling others with it."""

from collections.abc import Iterator

import numpy as np
import orjson
from numpy.typing import NDArray

from topoglot.atlas import layout
from topoglot.atlas.pipeline.maps import load_map, plan_map
from topoglot.atlas.pipeline.parts import Part
from topoglot.atlas.pipeline.vectors import load_vectorizer, plan_vectors
from topoglot.atlas.settings import MapOptions, TermOptions
from topoglot.errors import InputError
from topoglot.kernels.batching import batched
from topoglot.planning import File, Model, Needs, Plan, Ref, Result, Summary, TaskContext, task
from topoglot.som.settings import Classifier
from topoglot.text.documents import Document, ReadSettings, read_documents
from topoglot.text.tokenizer import Tokenizer

MAX_LABELS = 2000
PREDICTIONS = "predictions.jsonl"
_BATCH_CHARACTERS = 16 << 20
_LABELS = "labels.json"


def plan_classifier(
    plan: Plan,
    train: list[File],
    *,
    only: tuple[str, ...],
    reading: ReadSettings,
    tokenizer: Tokenizer,
    terms: TermOptions,
    map_: MapOptions,
    classifier: Classifier,
    ranks: int = 1,
) -> Result:
    """Plan the folder of a classifier.

    If `only` names labels, just the documents whose one label is among them are used.
    """
    folder = plan.add(read_labelled, files=train, only=only, reading=reading, tokenizer=tokenizer)
    plan.expect(5)
    known = plan.summary(folder)
    if not 0 < known["labels"] <= MAX_LABELS:
        raise InputError(
            f"the training documents have {known['labels']:,} different labels",
            f'give 1 to {MAX_LABELS:,}, as in {{"text": "...", "labels": ["a"]}}, '
            "or name their field with --label-field",
            train[0].name,
        )
    if known["absent"]:
        cause = f"--only: no training document has just the label {known['absent'][0]!r}"
        raise InputError(cause, "check its spelling")
    part = Part(folder, known["documents"], known["words"])
    vector_settings = terms.for_documents(part.documents)
    settings = map_.for_documents(part.documents)
    vectorizer, vectors = plan_vectors(plan, [part], vector_settings)
    fitted = plan.add(
        fit_classifier,
        Needs(seconds=1 + part.words / 2e5),
        train=folder,
        tokenizer=tokenizer,
        vectorizer=vectorizer,
        vectors=vectors,
        map_=plan_map(plan, vectors, part.words * vector_settings.ngrams, settings, ranks),
        classifier=classifier,
    )
    sizes = {"train": part.documents, "grid": [settings.rows, settings.columns]}
    return Result(fitted, plan.summary(fitted) | sizes)


def plan_classify(
    plan: Plan, model: Ref | Model, test: list[File], only: tuple[str, ...], reading: ReadSettings
) -> Result:
    """Plan a file of the labels that the classifier `model` gives the `test` documents."""
    needs = Needs(seconds=0.5 + sum(file.size for file in test) / 2e7)
    labelled = plan.add(predict_labels, needs, model=model, files=test, only=only, reading=reading)
    return Result(labelled / PREDICTIONS, plan.summary(labelled))


def _documents(
    ctx: TaskContext, files: list[File], only: tuple[str, ...], reading: ReadSettings
) -> Iterator[tuple[Document, list[str]]]:
    """Yield the wanted documents with their labels. None is cleaned, since every one is scored."""
    is_empty = True
    for file in files:
        for document in read_documents(ctx.path(file), file.name, reading):
            own = sorted(set(document.labels) - {""})
            if not only or (len(own) == 1 and own[0] in only):
                is_empty = False
                yield document, own
    if is_empty and only:
        cause = f"no document has just one of the labels {', '.join(only)}"
        raise InputError(cause, "check --only", files[0].name)
    if is_empty:
        raise InputError("there are no documents here", "give at least one", files[0].name)


@task()
def read_labelled(
    ctx: TaskContext,
    *,
    files: list[File],
    only: tuple[str, ...],
    reading: ReadSettings,
    tokenizer: Tokenizer,
) -> Summary:

    labels = []

    def texts() -> Iterator[str]:
        for document, own in _documents(ctx, files, only, reading):
            labels.append(own)
            yield document.text

    corpus = tokenizer.encode_documents(texts())
    corpus.save(ctx.out / layout.PART_TEXT)
    (ctx.out / _LABELS).write_bytes(orjson.dumps(labels))
    names = {name for own in labels for name in own}
    absent = [name for name in only if name not in names]
    return {
        "documents": len(labels),
        "words": len(corpus.tokens),
        "labels": len(names),
        "absent": absent,
    }


@task()
def fit_classifier(
    ctx: TaskContext,
    *,
    train: Ref,
    tokenizer: Tokenizer,
    vectorizer: Ref,
    vectors: Ref,
    map_: Ref,
    classifier: Classifier,
) -> Summary:
    from topoglot.atlas.classifier import StoredClassifier
    from topoglot.som.classifiers import PrototypeClassifier, VoteClassifier
    from topoglot.vectors.samples import load_samples

    known = orjson.loads(ctx.path(train / _LABELS).read_bytes())
    names = sorted({name for own in known for name in own})
    trained, labels = load_map(ctx, map_), _label_matrix(known, names)
    rule = (
        VoteClassifier.fit(trained, labels)
        if classifier == "vote"
        else PrototypeClassifier.fit(trained, load_samples(ctx.path(vectors)), labels)
    )
    terms = load_vectorizer(ctx, vectorizer)
    StoredClassifier(tokenizer, terms, names, rule).save(ctx.out)
    return {"labels": len(names), "terms": len(terms)}


@task()
def predict_labels(
    ctx: TaskContext,
    *,
    model: Ref | Model,
    files: list[File],
    only: tuple[str, ...],
    reading: ReadSettings,
) -> Summary:
    """Label the documents a batch at a time, and score the labels if they have their own."""
    from topoglot.atlas.classifier import StoredClassifier
    from topoglot.som.classifiers import f1_scores

    loaded, truth, predicted = StoredClassifier.load(ctx.path(model)), [], []
    documents = _documents(ctx, files, only, reading)
    with (ctx.out / PREDICTIONS).open("wb") as file:
        for batch in batched(documents, lambda pair: len(pair[0].text) + 500, _BATCH_CHARACTERS):
            corpus = loaded.tokenizer.encode_documents(document.text for document, _ in batch)
            for (document, own), found in zip(batch, loaded.classify(corpus), strict=True):
                row = {"id": document.id, "labels": list(found), "confidences": found}
                file.write(orjson.dumps(row) + b"\n")
                truth.append(own)
                predicted.append(list(found))
    micro, macro = f1_scores(truth, predicted) if any(truth) else (None, None)
    sizes = {"test": len(truth), "labels": len(loaded.labels), "terms": len(loaded.vectorizer)}
    return {"micro_f1": micro, "macro_f1": macro, **sizes}


def _label_matrix(labels: list[list[str]], names: list[str]) -> NDArray[np.bool_]:
    columns = {name: column for column, name in enumerate(names)}
    table = np.zeros((len(labels), len(names)), bool)
    for row, own in zip(table, labels, strict=True):
        row[[columns[name] for name in own]] = True
    return table
