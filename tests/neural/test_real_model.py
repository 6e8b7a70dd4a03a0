"""t5-small, through the library, the command, jobs, a worker and the server."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.api.server.conftest import running_server
from topoglot import Translator, runtime
from topoglot.adapt.settings import TranslationSettings
from topoglot.errors import TopoglotError
from topoglot.neural import folder
from topoglot.neural.letters import GAP, MissingLetters
from topoglot.translate.engine import Segment
from topoglot.translate.pieces import pieces_of

SOURCE = "Member States inform the Commission immediately under Article 3."
PLAIN = "Die Mitgliedstaaten informieren die Kommission gemäß Artikel 3 umgehend."
ADAPTED = "Die Mitgliedstaaten unterrichten die Kommission unverzüglich gemäß Artikel 3."
OPTIONS = "--src-lang", "en", "--tgt-lang", "de", "--beams", 2


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.en").write_text(f"{SOURCE}\n")
    Path("text.de").write_text(f"{ADAPTED}\n")
    return "text.en"


def test_the_command_adapts_and_without_weight_does_not(topoglot, t5, atlas, source):
    command = "translate", t5, source, *OPTIONS
    assert topoglot(*command).out == f"{PLAIN}\n"
    assert topoglot(*command, "--atlas", atlas.path).out == f"{ADAPTED}\n"
    assert topoglot(*command, "--atlas", atlas.path, "--weight", 0).out == f"{PLAIN}\n"


def test_no_sentence_or_character_of_the_source_is_lost(t5):
    lines = ["Use a value < 10 in the café. Really? Yes.", "Søren needs ≥ 4 GB and ~5 minutes."]
    first, second = Translator.load(t5).translate(lines, src_lang="en", tgt_lang="de", beams=2)
    assert first.endswith("< 10 im Café. Wirklich? Ja.")
    assert all(each in second for each in ("Søren", "≥ 4 GB", "~5"))


def test_the_processor_works_in_generate_and_scores_are_those_of_transformers(t5, atlas):
    import transformers as hf

    from topoglot.neural import AtlasLogitsProcessor

    path = folder.locate(t5)
    tokenizer = hf.AutoTokenizer.from_pretrained(path)
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(path)
    inputs = tokenizer(f"translate English to German: {SOURCE}", return_tensors="pt")
    processor = AtlasLogitsProcessor(atlas.path, tokenizer, PLAIN)
    options = {"num_beams": 2, "num_return_sequences": 2, "max_new_tokens": 40}
    options |= {"return_dict_in_generate": True, "output_scores": True}
    found = model.generate(**inputs, **options, logits_processor=[processor])
    texts = tokenizer.batch_decode(found.sequences, skip_special_tokens=True)
    assert texts[0] == ADAPTED

    settings = TranslationSettings(src_lang="en", beams=2, n_best=2)
    [passage] = Translator.load(t5, atlas, [PLAIN]).passages([SOURCE, ""], settings)
    candidates, (blank,) = passage.lines
    assert [candidate.text for candidate in candidates] == texts and blank.text == ""
    scores = [candidate.score for candidate in candidates]
    assert scores == pytest.approx(found.sequences_scores.tolist(), abs=1e-4)
    tokens = found.sequences[0]
    loss = model(**inputs, labels=tokens[tokens > 0][None]).loss
    assert candidates[0].confidence == pytest.approx((-loss).exp().item(), abs=1e-3)


def test_a_worker_translates_with_a_model_from_the_hub(cluster, topoglot, t5, atlas, source):
    cluster.worker()
    job = topoglot("translate", t5, source, *OPTIONS, "--atlas", atlas.path, "--detach").out.strip()
    assert topoglot("jobs", "watch", job, "--out", "out.de").code == 0
    assert Path("out.de").read_text() == f"{ADAPTED}\n"


def test_tuning_stores_the_weight_and_languages_and_experiments_compare(
    topoglot, t5, atlas, source
):
    Path("plain.de").write_text(f"{PLAIN}\n")
    pair = "--src", source, "--tgt", "plain.de", "--atlas", atlas.path
    tuned = topoglot("tune", t5, *pair, *OPTIONS, "--out", "tuned", "--json").json
    assert (tuned["weight"], round(tuned["bleu"])) == (0, 100)
    assert topoglot("translate", "tuned", source, "--atlas", atlas.path).out == f"{PLAIN}\n"

    Path("experiment.toml").write_text(f"""
        domains = ["law"]
        runs = 1
        metrics = ["bleu"]
        dev = {{ src = "text.en", tgt = "text.de" }}
        test = {{ src = "text.en", tgt = "text.de" }}
        systems.t5 = {{ model = "{t5}" }}
        atlases.own = {{ model = "{atlas.path}" }}
        settings = [
          {{ name = "plain", src_lang = "en", tgt_lang = "de", beams = 2 }},
          {{ name = "adapted", atlas = "own", src_lang = "en", tgt_lang = "de", beams = 2 }},
        ]""")
    assert topoglot("experiment", "experiment.toml", "--out", "results").code == 0
    plain, adapted = json.loads(Path("results/results.json").read_text())["domains"]["law"]
    assert plain["bleu"] < 50 and round(adapted["bleu"]) == 100


def test_a_server_loads_only_registered_models(topoglot, home, t5, atlas, tmp_path):
    assert topoglot("models", "add", "t5", t5).out == "t5 now means t5@1.\n"
    topoglot("models", "add", "law", atlas.path)
    (tmp_path / "config.json").write_text("{}")
    with running_server(home, roots=[tmp_path]) as server:
        client = server.client
        assert client.translate(SOURCE, "t5", atlas="law", src_lang="en", beams=2) == ADAPTED
        upload = client.upload(tmp_path)
        for refused in (
            lambda: client.translate(SOURCE, t5),
            lambda: client.translate(SOURCE, upload),
            lambda: client.register("other", upload),
            lambda: client.register("other", f"file://{tmp_path}"),
        ):
            with pytest.raises(TopoglotError, match="only the neural models that are registered"):
                refused()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "give --src-lang"),
        (("--src-lang", "en", "--tgt-lang", "fr"), "the atlas is in de"),
        (("--src-lang", "english"), "not a language tag"),
        (("--src-lang", "en", "--adapt", "total"), "use mix or none"),
    ],
)
def test_wrong_options_are_named(topoglot, t5, atlas, source, options, message):
    refused = topoglot("translate", t5, source, "--atlas", atlas.path, *options)
    assert refused.code == 2 and message in refused.err


def test_a_models_own_code_is_never_run(topoglot, extra, source):
    Path("own").mkdir()
    Path("own/code.py").write_text("open('ran', 'w')")
    Path("own/config.json").write_text('{"model_type": "x", "auto_map": {"AutoConfig": "code.C"}}')
    refused = topoglot("translate", "hf:own", source, *OPTIONS)
    assert "needs no code of its own" in refused.err and not Path("ran").exists()


def test_without_the_extra_the_error_says_how_to_install_it(topoglot, source, monkeypatch):
    monkeypatch.setattr(folder, "find_spec", lambda name: None)
    refused = topoglot("translate", "hf:any/model", source)
    assert refused.code == 2 and "pip install '.[neural]'" in refused.err


def test_another_engines_draft_decides_the_domain(topoglot, t5, atlas, source):
    Path("draft.de").write_text("Der Stürmer feierten im Stadion den Trainer, sagte der Verein.\n")
    command = "translate", t5, source, *OPTIONS, "--atlas", atlas.path
    Path("legal.de").write_text(f"{PLAIN}\n")
    assert topoglot(*command, "--draft", "legal.de").out == f"{ADAPTED}\n"
    other = topoglot(*command, "--draft", "draft.de")
    assert other.code == 0 and "unterrichten" not in other.out


def test_lines_without_a_draft_do_not_move_the_mixture(t5, atlas):
    engine = Translator.load(t5, atlas).with_languages("en", None).engine

    def domains(*segments):
        [passage] = engine.translate_segments(segments, TranslationSettings(beams=1))
        return passage.domains

    drafted = Segment("Yes.", draft=PLAIN)
    assert domains(drafted, *[Segment("Yes.")] * 20) == domains(drafted)
    assert domains(Segment("")) == {"total": 1}


def test_a_letter_that_the_model_cannot_write_is_reported(t5):
    settings = TranslationSettings(src_lang="en", tgt_lang="de")
    [passage] = Translator.load(t5).passages(["Open the file."], settings)  # T5 has no Ö.
    assert passage.lines[0][0].unknown == ("<unk>",)


def test_the_atlas_supplies_a_letter_that_the_model_cannot_write(t5, atlas):
    settings = TranslationSettings(src_lang="en", tgt_lang="de")
    [passage] = Translator.load(t5, atlas).passages(["Open the file."], settings)
    assert passage.lines[0][0].text == "Öffnen Sie die Datei."
    assert not passage.lines[0][0].unknown

    letters = MissingLetters(atlas, Translator.load(t5).engine.model.can_write)
    given = "?ffnen, ?FFNEN, ?ffnenfunktion, ?nbekannt, 5 ?g, ?l und ??ffnen"
    wanted = "Öffnen, ÖFFNEN, Öffnenfunktion, ?nbekannt, 5 ?g, ?l und ??ffnen"
    assert letters.filled(given.replace("?", GAP)) == wanted.replace("?", GAP)


def test_a_numbered_paragraph_reaches_the_model_whole_but_an_item_of_a_list_does_not():
    def texts(line):
        return [piece.segment.text for piece in pieces_of(Segment(line), with_number=True)]

    assert texts(f"2. {SOURCE}") == [f"2. {SOURCE}"]
    assert texts("2. Open the file.") == ["Open the file."]
    assert texts(f"  2. {SOURCE}") == [SOURCE]


def test_the_output_does_not_depend_on_the_number_of_threads(t5, atlas, monkeypatch):
    monkeypatch.setattr("topoglot.neural.model._BATCH_SENTENCES", 1)
    translator = Translator.load(t5, atlas, [PLAIN])
    lines = [SOURCE.replace("3", str(number)) for number in range(3, 7)]

    def translated(threads):
        with runtime.use(threads=threads):
            [passage] = translator.passages(lines, TranslationSettings(src_lang="en", beams=2))
        return [(best.text, best.score) for best, *_ in passage.lines]

    alone = translated(1)
    assert alone[0][0] == ADAPTED and translated(3) == alone


def test_threads_can_load_models_at_once(t5):
    def translate(_):
        return Translator.load(t5).translate(SOURCE, src_lang="en", tgt_lang="de", beams=2)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translate, range(4))) == [PLAIN] * 4
