import random
from collections import Counter

import pytest

import topoglot
from tests.api.crawls import write
from tests.engine.curation.results import dropped, rows
from topoglot.atlas.pipeline import reading
from topoglot.curation.drawing import RowIndex, draw
from topoglot.curation.weights import read_weights
from topoglot.errors import InputError

NAMES = {1: "bank, rates", 2: "park", 3: "covid 19"}


@pytest.fixture(scope="module")
def labelled():
    rng = random.Random(0)
    domains = rng.choices([1, 2, 3, None], [10, 10, 1, 1], k=1500)
    return [
        {"id": at, "text": f"w{at} " * rng.randint(1, 60), "language": rng.choice(["en", "de"])}
        | {"domain": domain, "domain_name": NAMES.get(domain), "fluency": rng.gauss(0.5, 0.5)}
        for at, domain in enumerate(domains)
    ]


def words_by_domain(folder):
    return Counter(row["domain"] for row in rows(folder) for _ in row["text"].split())


def test_the_mix_follows_the_weights_however_the_rows_are_filed(labelled, tmp_path, monkeypatch):
    options = {"words": 8000, "weights": {"Bank rates": 3, 2: 1}}
    summary = topoglot.sample(labelled, out := tmp_path / "one", **options)
    assert words_by_domain(out) == {1: 6000, 2: 2000} and summary["words"] == 8000
    assert all(row == labelled[row["id"]] for row in rows(out))
    assert sorted(int(row["id"]) for row in rows(out) + dropped(out)) == list(range(1500))
    assert summary["dropped"].keys() == {"not sampled", "no weight", "no domain"}

    monkeypatch.setattr(reading, "_PART_BYTES", 1)
    files = [write(tmp_path / f"{start}.jsonl", labelled[start::3]) for start in range(3)]
    topoglot.sample(files, tmp_path / "three", **options)
    assert sorted(rows(tmp_path / "three"), key=lambda row: row["id"]) == rows(out)
    topoglot.sample(files, tmp_path / "other", seed=1, **options)
    assert {row["id"] for row in rows(tmp_path / "other")} != {row["id"] for row in rows(out)}


def test_a_domain_that_runs_short_is_reported_and_may_be_made_up_for(labelled, tmp_path):
    has = sum(len(row["text"].split()) for row in labelled if row["domain"] == 3)
    with pytest.warns(UserWarning, match=f"3 has {has:,} of 5,000"):
        topoglot.sample(labelled, tmp_path, words=15_000)
    assert words_by_domain(tmp_path) == {1: 5000, 2: 5000, 3: has}
    with pytest.warns(UserWarning):
        assert topoglot.sample(labelled, tmp_path, words=15_000, fill=True)["words"] == 15_000


def test_filters_come_before_the_draw(labelled, tmp_path):
    options = {"weights": {"*": 1, 3: 0}, "min_fluency": 0.5, "lang": "de"}
    assert topoglot.sample(labelled, tmp_path, words=4000, **options)["words"] > 3990
    assert all(row["fluency"] >= 0.5 and row["language"] == "de" for row in rows(tmp_path))


@pytest.mark.parametrize("seed", range(10))
def test_drawing_takes_each_row_that_fits_in_the_order_of_the_keys(seed):
    rng = random.Random(seed)
    table = [(rng.getrandbits(64), rng.randint(1, 99), rng.randrange(3)) for _ in range(600)]
    budgets = {"a": rng.randrange(12_000), "c": rng.randrange(200)}
    left, expected = dict(budgets), set()
    for key, words, domain in sorted(table):
        if words <= left.get("abc"[domain], 0):
            left["abc"[domain]] -= words
            expected.add(key)
    parts = [table[:100], table[100:]]
    indexes = [RowIndex.of(*zip(*p, strict=True), [0] * len(p), list("abc")) for p in parts]
    drawn = draw(lambda: indexes, budgets)
    assert {key for index, chosen in drawn for key in index.keys[chosen].tolist()} == expected


@pytest.mark.parametrize(
    "text",
    [
        '{"bank, rates": 0.5, "2": 30}',
        "bank, rates\t0.5\n2\t30\n",
        '\ufeffMy mix of 2025\r\n\r\nDomain,Weight\r\n"bank, rates",.5\r\n2,30\r\n,\r\n',
        "sep=;\ndomain;weight\nbank, rates;0,5\n2;30,0",
        "# A comment\nbank, rates: 0.5%\n2 = 3e1",
    ],
)
def test_weights_are_read_as_people_write_them(tmp_path, text):
    (path := tmp_path / "weights").write_text(text)
    assert [weight[:2] for weight in read_weights(path)] == [("bank, rates", 0.5), ("2", 30)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 half\n2 1", r"weights:1: this line does not end in a weight"),
        ("1 1\n2 -1", r"weights:2: the weight of '2' is -1"),
        ("1\t1,000", "decimals or thousands"),
        ("1 0", "no domain has a weight above 0"),
        ('{"1": "much"}', "is not a number"),
        ("1 1\nprak 1", r"weights:2: no row has the domain 'prak'"),
        ("2 1\npark 1", "listed twice"),
    ],
)
def test_wrong_weights_are_named(labelled, tmp_path, text, message):
    (path := tmp_path / "weights").write_text(text)
    with pytest.raises(InputError, match=message):
        topoglot.sample(labelled[:50], tmp_path / "out", words=10, weights=path)


def test_rows_must_be_labelled(tmp_path):
    with pytest.raises(InputError, match="has no field 'domain'"):
        topoglot.sample(["a text"], tmp_path, words=10)
    with pytest.raises(InputError, match="has no fluency"):
        topoglot.sample([{"text": "a", "domain": 1}], tmp_path, words=10, min_fluency=0)


def test_words_are_counted_in_a_language_without_spaces(tmp_path):
    row = {"text": "東京の銀行", "language": "ja", "domain": 1}
    summary = topoglot.sample([row | {"id": at} for at in range(9)], tmp_path / "mix", words=6)
    assert (summary["documents"], summary["words"]) == (2, 6)


@pytest.mark.parametrize(
    "text",
    [
        "weight,domain\n3,1\n0.5,2\n",
        "Mix\n;Domain;Share;Weight;Note\n;1;40;3;a, b\n;;;;\n;2;60;0,5;9\n",
    ],
)
def test_a_header_names_the_columns_of_weights(tmp_path, text):
    (path := tmp_path / "weights.csv").write_text(text)
    assert [weight[:2] for weight in read_weights(path)] == [("1", 3), ("2", 0.5)]


def test_labels_that_went_through_a_spreadsheet_are_read_or_named(tmp_path):
    (path := tmp_path / "rows.csv").write_text("Text;Domain;Fluency\nTwo words;1;0,5\n")
    assert topoglot.sample(path, tmp_path / "mix", words=2)["documents"] == 1
    with pytest.raises(InputError, match="has the fluency '0,5'"):
        topoglot.sample(path, tmp_path / "mix", words=2, min_fluency=0)
