import json

import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from tests.engine.cluster.topics import topical_texts


def records(seed, size, several):
    texts, topics = topical_texts([size] * 4, seed, length=30)
    rows = [{"text": text, "labels": ["abcd"[t]]} for text, t in zip(texts, topics, strict=True)]
    if several:
        for row, other in zip(rows[::2], rows[1::2], strict=True):
            row["text"] += " " + other["text"]
            row["labels"] = sorted({*row["labels"], *other["labels"]})
    return [row | {"id": f"r{i}"} for i, row in enumerate(rows)]


@pytest.fixture
def classify(topoglot, tmp_path):
    def run(train, test, *options):
        for name, rows in (("train", train), ("test", test)):
            (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        files = "--train", tmp_path / "train.jsonl", "--test", tmp_path / "test.jsonl"
        return topoglot("classify", *files, *options)

    return run


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize(
    ("options", "least"),
    [([], 0.95), (["--thesis", "--epochs", "5", "--min-documents", "3"], 0.75)],
)
def test_labels_are_right_and_scored_as_scikit_learn_does(
    classify, tmp_path, several, options, least
):
    test = [*records(1, 25, several), {"id": "empty", "text": "", "labels": ["b"]}]
    out = tmp_path / "labels.jsonl"
    found = classify(records(0, 80, several), test, "--out", out, "--json", *options).json
    predicted = [json.loads(line) for line in out.read_text().splitlines()]
    assert [row["id"] for row in predicted] == [row["id"] for row in test]
    assert (max(len(row["labels"]) for row in predicted) > 1) == several
    binarizer = MultiLabelBinarizer().fit([list("abcd")])
    tables = [binarizer.transform([row["labels"] for row in rows]) for rows in (test, predicted)]
    for average in ("micro", "macro"):
        assert least < found[f"{average}_f1"] == pytest.approx(f1_score(*tables, average=average))


def test_documents_without_labels_get_them_on_standard_output(classify):
    test = records(1, 3, several=False)
    outcome = classify(records(0, 20, False), [{"id": r["id"], "text": r["text"]} for r in test])
    expected = [{"id": row["id"], "labels": row["labels"]} for row in test]
    found = [*map(json.loads, outcome.out.splitlines())]
    assert [[*row.pop("confidences")] for row in found] == [row["labels"] for row in test]
    assert found == expected


@pytest.mark.parametrize("classifier", ["prototypes", "vote"])
def test_a_saved_classifier_gives_the_same_answers(classify, topoglot, tmp_path, classifier):
    test = [{"text": row["text"]} for row in records(1, 5, several=True)]
    options = "--classifier", classifier, "--save", tmp_path / "saved"
    first = classify(records(0, 20, several=True), test, *options)
    again = topoglot("classify", "--model", tmp_path / "saved", "--test", tmp_path / "test.jsonl")
    assert len(first.out.splitlines()) == 20 and again.out == first.out
    alone = topoglot("classify", "--train", tmp_path / "train.jsonl", *options)
    assert "Trained on 80 documents with 4 labels" in alone.out
    wrong = topoglot("classify", "--model", tmp_path, "--test", tmp_path / "test.jsonl")
    assert wrong.code == 2 and "not a classifier" in wrong.err
    assert (
        "either --train or --model" in topoglot("classify", "--test", tmp_path / "test.jsonl").err
    )


def test_confidence_is_the_chance_of_being_right(classify, tmp_path):
    train, test = records(0, 250, several=False), records(1, 25, several=False)
    for row in train[::3]:  # A label is right three times in four.
        row["labels"] = ["abcd"[int(row["id"][1:]) // 3 % 4]]
    classify(train, test, "--out", tmp_path / "labels.jsonl")
    rows = map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines())
    assert sum(max(row["confidences"].values()) for row in rows) / 100 == pytest.approx(
        0.75, abs=0.1
    )


def test_fields_can_have_other_names(classify):
    rows = records(0, 20, several=False)
    renamed = [{"key": r["id"], "body": r["text"], "kind": r["labels"][0]} for r in rows]
    new = [{"key": row["key"], "body": row["body"]} for row in renamed[:1]]
    outcome = classify(
        renamed, new, "--text-field", "body", "--id-field", "key", "--label-field", "kind"
    )
    found = json.loads(outcome.out)
    assert (found["id"], found["labels"]) == ("r0", rows[0]["labels"])


def test_only_keeps_documents_with_one_listed_label(classify):
    train = records(0, 20, several=True)
    found = classify(train, train, "--only", "a, c", "--json").json
    assert found["train"] == found["test"] == sum(r["labels"] in (["a"], ["c"]) for r in train)
    assert (found["labels"], found["micro_f1"]) == (2, 1)


@pytest.mark.parametrize("classifier", ["prototypes", "vote"])
def test_one_document_without_words_is_enough(classify, classifier):
    train = [{"text": "7", "labels": ["a"]}]
    assert classify(train, train, "--classifier", classifier, "--json").json["macro_f1"] == 1


@pytest.mark.parametrize(
    ("train", "options", "message"),
    [
        ([{"text": "a b"}], [], "have 0 different labels"),
        ([{"text": "a b", "labels": ["a"]}], ["--only", "a,z"], "just the label 'z'"),
        ([{"text": "a b", "labels": ["a"]}], ["--only", "z"], "no document has just one"),
    ],
)
def test_missing_labels_get_one_message(classify, train, options, message):
    outcome = classify(train, train, *options)
    assert outcome.code == 2 and message in outcome.err
