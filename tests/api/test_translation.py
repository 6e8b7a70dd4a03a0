import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.engine.adapt.toy import MONEY, PARK, text_about, toy_system
from topoglot import Translator
from topoglot.adapt import development, tune, windows
from topoglot.adapt.development import DevDocument
from topoglot.adapt.domain import Domain
from topoglot.adapt.inference import DomainEvidence
from topoglot.adapt.models import features
from topoglot.adapt.weights import ModeWeights
from topoglot.mt.decoder import SearchSettings
from topoglot.mt.tuning.settings import TuningSettings
from topoglot_api import cli
from topoglot_api.commands import translation
from topoglot_tasks.tune import plan

OLD_BANK = "Die Bank ist alt."
IN_THE_PARK = [*["Der Baum ist in Park.", "Der Park ist alt."] * 11, OLD_BANK, OLD_BANK]
AT_THE_BANK = [*["Der Kredit kostet Geld.", "Das Geld und der Kredit."] * 11, OLD_BANK, OLD_BANK]


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def records(texts):
    return [json.dumps({"id": name, "text": "\n".join(lines)}) for name, lines in texts.items()]


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    folder = tmp_path_factory.mktemp("system")
    toy_system().save(folder)
    return folder


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    folder = tmp_path_factory.mktemp("atlas")
    texts = {
        f"{name}{i}": [*text_about(nouns, 12, seed=i), f"The {nouns[2]} {nouns[0]} is old."]
        for name, nouns in (("park", PARK), ("money", MONEY))
        for i in range(12)
    }
    crawl = write(folder / "crawl.jsonl", records(texts))
    arguments = [
        "build",
        crawl,
        "--clusters",
        2,
        "--grid",
        4,
        "--order",
        2,
        "--out",
        folder / "atlas",
    ]
    assert cli.invoke([str(argument) for argument in arguments]) == 0
    return folder / "atlas"


@pytest.fixture
def dev(tmp_path):
    """Two documents whose references want `bench`, which the untuned system does not choose."""
    sources = [*IN_THE_PARK[:2], OLD_BANK] * 8
    references = ["The tree is in park.", "The park is old.", "The bench is old."] * 8
    options = []
    for name, stop in (("a", 24), ("b", 12)):
        options += ["--src", write(tmp_path / f"{name}.de", [*sources[:stop], ""])]
        options += ["--tgt", write(tmp_path / f"{name}.en", [*references[:stop], "Alone."])]
    return options


def test_standard_input_is_translated_line_by_line(topoglot, system):
    done = topoglot("translate", system, stdin="\ufeffDas Haus ist alt.\r\n\r\nDer Park")
    assert (done.code, done.out) == (0, "The house is old.\n\nThe park\n")


def test_scores_alignments_and_n_best_lists(topoglot, system):
    source = "Ich habe Berlin gekauft.\nDie Bank\n"
    out = topoglot("translate", system, "--scores", "--alignments", stdin=source).out
    text, score, links = out.splitlines()[1].split("\t")
    assert (text, links) == ("The bank", "0-0 1-1")
    listed = topoglot("translate", system, "--n-best", 2, stdin=source).out.splitlines()
    fields = [line.split(" ||| ") for line in listed]
    assert [row[0] for row in fields] == ["0", "0", "1", "1"]
    assert [fields[2][1], fields[3][1], fields[2][3]] == ["The bank", "The bench", score]
    assert "WordPenalty0= -2 " in fields[2][2]


@pytest.mark.parametrize("mode", ["mix", "nearest"])
def test_each_record_is_adapted_on_its_own(topoglot, system, atlas, tmp_path, mode):
    path = write(tmp_path / "in.jsonl", records({"p": IN_THE_PARK, "m": AT_THE_BANK}))
    out = topoglot("translate", system, path, "--atlas", atlas, "--adapt", mode).out
    park, money = map(json.loads, out.splitlines())
    assert (park["id"], park["text"].split("\n")[-1]) == ("p", "The bench is old.")
    assert (money["id"], money["text"].split("\n")[-1]) == ("m", "The bank is old.")
    domains = [record["passages"][0]["domains"] for record in (park, money)]
    assert [sum(weights.values()) for weights in domains] == pytest.approx([1, 1])
    assert (domains[0].get("1", 0) > domains[0].get("2", 0)) != (
        domains[1].get("1", 0) > domains[1].get("2", 0)
    )


def test_the_total_model_does_not_depend_on_the_document(topoglot, system, atlas):
    options = ["--atlas", atlas, "--adapt", "total", "--json", "--scores"]
    found = [
        topoglot("translate", system, *options, stdin="\n".join(lines)).json["documents"][0]
        for lines in (IN_THE_PARK, AT_THE_BANK)
    ]
    assert found[0]["scores"][-1] == found[1]["scores"][-1]
    assert found[0]["passages"] == [{"first_line": 1, "last_line": 24, "domains": {"total": 1}}]


def test_a_job_in_batches_gives_what_the_library_gives(
    topoglot, system, atlas, tmp_path, monkeypatch
):
    lines = (IN_THE_PARK + AT_THE_BANK) * 260
    assert len(windows.windows(lines)) == 2
    files = [
        write(tmp_path / "long.de", lines),
        write(tmp_path / "r.jsonl", records({"r": ["Haus"]})),
    ]
    arguments = ["translate", system, *files, "--atlas", atlas, "--pop-limit", 5]
    as_job = topoglot(*arguments).out
    assert as_job.splitlines()[:-1] == Translator.load(system, atlas).translate(lines, pop_limit=5)
    monkeypatch.setattr(translation, "_SHORT_BYTES", 10**9)
    assert topoglot(*arguments).out == as_job


@pytest.mark.parametrize("optimizer", ["risk", "mira", "mert"])
def test_tuning_changes_the_translation(topoglot, system, dev, tmp_path, optimizer):
    out = tmp_path / "tuned"
    summary = topoglot("tune", system, *dev, "--optimizer", optimizer, "--out", out, "--json").json
    assert (summary["pairs"], summary["skipped"]) == (36, 2)
    assert summary["bleu"] > summary["bleu_before"] + 10
    assert Translator.load(system).translate("Die Bank ist alt.") == "The bank is old."
    assert Translator.load(out).translate("Die Bank ist alt.") == "The bench is old."


def test_tuning_in_batches_equals_the_library(topoglot, system, atlas, dev, tmp_path, monkeypatch):
    documents = [
        DevDocument(str(source), source.read_text().splitlines(), target.read_text().splitlines())
        for source, target in zip(dev[1::4], dev[3::4], strict=True)
    ]
    expected = tune(Translator.load(system, atlas), documents, settings=TuningSettings(rounds=4))
    monkeypatch.setattr(plan, "_SMALL_BYTES", 0)
    monkeypatch.setattr(development, "_BATCH_CHARACTERS", 200)
    out = tmp_path / "tuned"
    assert topoglot("tune", system, *dev, "--atlas", atlas, "--rounds", 4, "--out", out).code == 0
    tuned = Translator.load(out, atlas)
    assert tuned.system.meta == expected.meta
    assert tuned.system.weights == toy_system().weights
    for mode in ("total", "nearest", "mix"):
        assert len(tuned.translate(IN_THE_PARK, adapt=mode)) == len(IN_THE_PARK)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "in.de: this file is empty"),
        (b"Haus\n\xff\n", "in.de:2: byte 0xFF is not valid UTF-8"),
        (b'{"text": "Haus"}\n{"text"\n', "in.de:2: broken JSON"),
        (None, "in.de: there is no such file"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(topoglot, system, tmp_path, content, message):
    if content is not None:
        (tmp_path / "in.de").write_bytes(content)
    done = topoglot("translate", system, write(tmp_path / "good.de", ["Haus"]), tmp_path / "in.de")
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_unequal_development_files_are_refused(topoglot, system, tmp_path):
    source, target = write(tmp_path / "a.de", ["Haus"] * 3), write(tmp_path / "a.en", ["house"] * 2)
    done = topoglot("tune", system, "--src", source, "--tgt", target, "--out", tmp_path / "out")
    assert done.code == 2
    assert all(part in done.err for part in ("a.de", "3", "2"))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"language": "fr"}, "translates into fr"), ({"pretokenized": True}, "split at whitespace")],
)
def test_an_atlas_that_does_not_match_is_refused(topoglot, atlas, tmp_path, change, message):
    toy_system().save(tmp_path)
    manifest = json.loads((tmp_path / "system.json").read_text())
    manifest["target_tokenizer"] |= change
    (tmp_path / "system.json").write_text(json.dumps(manifest))
    done = topoglot("translate", tmp_path, "--atlas", atlas, stdin="Haus")
    assert done.code == 2
    assert message in done.err


def test_an_atlas_suits_a_system_for_a_region_of_its_language(topoglot, atlas, tmp_path):
    system = toy_system()
    replace(system, target_tokenizer=replace(system.target_tokenizer, language="en-GB")).save(
        tmp_path
    )
    assert topoglot("translate", tmp_path, "--atlas", atlas, stdin="das Haus").out == "the house\n"


def test_a_file_of_two_subjects_is_adapted_passage_by_passage(topoglot, system, atlas):
    text = "\n".join(IN_THE_PARK * 2 + AT_THE_BANK * 2)
    (found,) = topoglot("translate", system, "--atlas", atlas, "--json", stdin=text).json[
        "documents"
    ]
    lines, (first, second) = found["text"].split("\n"), found["passages"]
    assert (lines[22], lines[-1]) == ("The bench is old.", "The bank is old.")
    assert first["last_line"] + 1 == second["first_line"] == pytest.approx(49, abs=2)


@pytest.mark.parametrize("mode", ["mix", "nearest"])
@pytest.mark.parametrize("route", ["perplexity", "map"])
@pytest.mark.parametrize(("sample", "word"), [(PARK, "bench"), (MONEY, "bank")])
def test_a_sample_decides_the_domain(topoglot, system, atlas, tmp_path, mode, route, sample, word):
    options = [
        "--sample",
        write(tmp_path / "like.en", text_about(sample, 30)),
        "--route",
        route,
        "--adapt",
        mode,
    ]
    done = topoglot("translate", system, "--atlas", atlas, *options, stdin="Die Bank ist alt.")
    assert done.out == f"The {word} is old.\n"


@pytest.mark.parametrize("method", ["perplexity", "bayes"])
def test_each_document_goes_to_the_system_tuned_on_its_like(topoglot, system, tmp_path, method):
    translator, folders = Translator.load(system), [tmp_path / "park", tmp_path / "money"]
    for folder, lines, word in zip(
        folders, [IN_THE_PARK, AT_THE_BANK], ["bench", "bank"], strict=True
    ):
        lines = [*lines[:2], OLD_BANK] * 40
        references = [line.replace("bank", word) for line in translator.translate(lines)]
        tune(translator, [DevDocument("dev", lines, references)]).save(folder)
    texts = {
        "m": ["Das Geld.", "Die Bank ist alt."],
        "p": ["Der Baum im Park.", "Die Bank ist alt."],
    }
    stdin = "\n".join(records(texts))
    done = topoglot(
        "translate", folders[0], "--or", folders[1], "--choose", method, "--json", stdin=stdin
    )
    chosen = [(d["passages"][0]["system"], d["text"].split()[-3]) for d in done.json["documents"]]
    assert chosen == [(str(folders[1]), "bank"), (str(folders[0]), "bench")]
    refused = topoglot("translate", folders[0], "--or", system, stdin=stdin)
    assert refused.code == 2
    assert "never tuned" in refused.err


@pytest.mark.parametrize(
    ("lines", "mode", "expected"),
    [
        (IN_THE_PARK, "mix", "The park bench is old."),
        (AT_THE_BANK, "mix", "The park bank is old."),
    ],
)
def test_the_domain_chooses_among_guesses_at_a_word(system, atlas, lines, mode, expected):
    output = Translator.load(system, atlas).translate(
        [*lines, "Die Parkbanken ist alt."], adapt=mode
    )
    assert output[-1] == expected


@pytest.mark.parametrize("mode", ["none", "total", "nearest", "mix"])
def test_every_mode_guesses_unless_told_to_copy(system, atlas, mode):
    translate = partial(Translator.load(system, atlas).translate, "Die Geldhaus ist alt.")
    assert translate(adapt=mode) == "The money house is old."
    assert translate(adapt=mode, copy_unknown=True) == "The Geldhaus is old."


def test_a_tuned_system_keeps_no_word_of_its_development_text(system, atlas, tmp_path):
    lines, names = ["Das Xyzzy ist alt.", "Die Bank ist alt."], ("plugh", "quux")
    references = ["The Xyzzy is old.", "The bench is old."]

    def tuned(step):
        documents = [DevDocument(name, lines[::step], references[::step]) for name in names]
        return tune(Translator.load(system, atlas), documents, settings=TuningSettings(rounds=3))

    forwards = tuned(1)
    forwards.save(tmp_path)
    stored = (tmp_path / "system.json").read_text().lower()
    assert len(forwards.meta["tuned"]["mix"]["anchors"]) == 2
    assert not [word for word in ("xyzzy", "bank", "bench", *names) if word in stored]
    assert forwards.meta["tuned_on"] == tuned(-1).meta["tuned_on"]


def test_guessing_can_be_turned_off(topoglot, system, atlas):
    text = "\n".join([*IN_THE_PARK, "Die Parkbanken ist alt."])
    out = topoglot("translate", system, "--atlas", atlas, "--copy-unknown", stdin=text).out
    assert out.splitlines()[-2:] == ["The bench is old.", "The Parkbanken is old."]


def test_text_like_the_training_text_gets_the_systems_own_weights(system, atlas):
    models = Translator.load(system, atlas).models
    tuned = ModeWeights(ModeWeights.of(models, "mix").shared.updated({"WordPenalty0": [-3]}))
    text = models.system.source_tokenizer.encode(["Das Haus ist alt."])
    strange, familiar = (
        tuned.for_passage(models, Domain(familiarity=np.array([share, 1 - share])), text)
        for share in (0.4, 1)
    )
    assert strange == tuned.shared
    assert familiar["WordPenalty0"] == models.system.weights["WordPenalty0"]
    assert familiar["LM0"] + familiar["DomainLM0"] == pytest.approx((0.4, 0.1))


def test_weight_moves_between_the_models_without_changing_the_score(system, atlas):
    models = Translator.load(system, atlas).models
    weights = ModeWeights.of(models, "mix").shared
    options = models.options(
        models.system.source_tokenizer.encode(["Ich habe das Haus gekauft."] * 9), "mix"
    )
    domain = DomainEvidence.gather(models, options, "mix").domain("mix")
    found = models.decode(
        models.adapted(options, "mix", domain), "mix", domain, weights, SearchSettings(n_best=5)
    )
    assert found.weights["LM0"] != weights["LM0"]
    assert features(found, domain, weights) @ weights.vector == pytest.approx(
        found.scores, abs=1e-3
    )
