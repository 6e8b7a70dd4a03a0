"""Like `uses`, for updated atlases, classifiers and the inputs of training sets."""

import pandas as pd
import pytest

import topoglot
from tests.api.crawls import documents, write
from topoglot import Atlas, lm
from topoglot.atlas.classifier import StoredClassifier
from topoglot.atlas.pipeline import layers
from topoglot.curation.weights import read_weights, weights_by_domain
from topoglot.lm.layers import description
from topoglot.text.documents import read_documents

OLD = documents("art", 60) + documents("bio", 60)
NEW = documents("law", 15)
TEXTS = [OLD[0]["text"], NEW[0]["text"], "Nothing that it knows.", ""]
_PAGE = b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>A page."
_ARC_HEAD = b"1 0 test\nURL IP-address Archive-date Content-type Archive-length\n"
ARC = b"filedesc://pages.arc 0.0.0.0 20010101000000 text/plain %d\n%s\n" % (
    len(_ARC_HEAD),
    _ARC_HEAD,
) + 2 * (b"http://example.org/ 0.0.0.0 20010101000000 text/html %d\n%s\n" % (len(_PAGE), _PAGE))


def write_sound_files(folder, run):
    with pytest.MonkeyPatch.context() as patch:  # Even so little text then gets layers.
        patch.setattr(description, "LEAST_LAYER_TOKENS", 0)
        patch.setattr(layers, "_BATCH_TOKENS", (1, 1))
        atlas = Atlas.build(OLD, order=3).update(remove_ids=OLD[1]["id"], bar_hosts="bad.example")
        atlas.update(NEW).save(folder / "updated")
    assert Atlas.load(folder / "updated").cluster_ids == (1, 2, 3)
    rows = [
        {"id": r["id"], "text": r["text"][:80], "domain": r["id"][:3], "fluency": 0.5}
        for r in OLD[::20]
    ]
    labelled = write(folder / "labelled.jsonl", rows)
    pd.DataFrame(rows).to_parquet(folder / "labelled.parquet", compression=None)
    for kind in ("prototypes", "vote"):
        options = "--label-field", "domain", "--classifier", kind, "--save", folder / kind
        run("classify", "--train", labelled, *options)
    (folder / "weights.csv").write_text('domain,weight\n1,3\n"bank, rates",0.5\n*,1\n')
    (folder / "weights.json").write_text('{"1": 3, "*": 0.5}')
    (folder / "pages.arc").write_bytes(ARC)


def route(folder, scratch):
    assert len(Atlas.load(folder / "updated").route(TEXTS)) == len(TEXTS)


def place(folder, scratch):
    atlas = Atlas.load(folder / "updated")
    assert len(atlas.assign(atlas.tokenizer.encode_documents(TEXTS)).units) == len(TEXTS)


def export(folder, scratch):
    lm.write_ngrams(scratch / "x.arpa", lm.ngrams_of(Atlas.load(folder / "updated").mixture), None)


def add_barred(folder, scratch):
    Atlas.load(folder / "updated").update(OLD[1:2])


def classifying(name):
    def classify(folder, scratch):
        classifier = StoredClassifier.load(folder / name)
        assert len(classifier.classify(classifier.tokenizer.encode_documents(TEXTS))) == len(TEXTS)

    return classify


def sampling(name):
    return lambda folder, scratch: topoglot.sample(
        folder / name, scratch / "mix", words=50, min_fluency=0, to="parquet"
    )


def weighing(name):
    names = {"1": "mice", "2": "bank, rates"}
    return lambda folder, scratch: weights_by_domain(read_weights(folder / name), names, name)


def read_arc(folder, scratch):
    assert list(read_documents(folder / "pages.arc"))


USES = {
    "updated/model.lm": [route, export],
    "updated/models/0/000.shard": [route, export],
    "updated/models/1/000.shard": [route, export],
    "updated/rule.bin": [route],
    "updated/subjects.bin": [place],
    "updated/fluency.bin": [route],
    "updated/bars.json": [add_barred],
    "prototypes/classifier.bin": [classifying("prototypes")],
    "prototypes/vectorizer.bin": [classifying("prototypes")],
    "vote/classifier.bin": [classifying("vote")],
    "vote/map.bin": [classifying("vote")],
    "labelled.jsonl": [sampling("labelled.jsonl")],
    "labelled.parquet": [sampling("labelled.parquet")],
    "weights.csv": [weighing("weights.csv")],
    "weights.json": [weighing("weights.json")],
    "pages.arc": [read_arc],
}
