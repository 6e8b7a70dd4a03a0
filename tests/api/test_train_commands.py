import gzip
import subprocess
import sys
from itertools import product

import pytest

from topoglot import adapt, mt
from topoglot.errors import InputError
from topoglot.mt.system import System
from topoglot.translate.translator import Translator

SUBJECTS = {"Der Hund": "The dog", "Die Katze": "The cat", "Anna": "Anna", "Ein Kind": "A child"}
VERBS = {"sieht": "sees", "sucht": "seeks", "malt": "paints"}
OBJECTS = {"den Ball": "the ball", "Berlin": "Berlin", "ein Haus": "a house", "Brot": "bread"}
HELD_OUT, *PAIRS = [
    tuple(" ".join(side) + "." for side in zip(*words, strict=True))
    for words in product(SUBJECTS.items(), VERBS.items(), OBJECTS.items())
]


@pytest.fixture
def files(tmp_path):
    """Writes sentence pairs, and returns the options that name them."""

    def write(pairs=PAIRS, name="train", option="--", suffixes=("de", "en")):
        paths = [tmp_path / f"{name}.{suffix}" for suffix in suffixes]
        for side, path in enumerate(paths):
            data = "".join(f"{pair[side]}\n" for pair in pairs if side < len(pair)).encode()
            path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        return f"{option}src", paths[0], f"{option}tgt", paths[1]

    return write


@pytest.fixture
def out(tmp_path):
    return tmp_path / "system"


def models(folder):
    system = System.load(folder)
    text = system.target_tokenizer.encode(HELD_OUT)
    stored = [
        (folder / name).read_bytes() for name in ("phrases-0.bin", "clusters.bin", "recaser.bin")
    ]
    return stored, system.language_models[0].token_log10_probs(text).tolist()


def test_a_trained_system_translates_a_new_sentence(topoglot, files, out):
    corpus = files(suffixes=("de.gz", "en.gz"))
    summary = topoglot("train", *corpus, "--out", out, "--json").json
    assert (summary["pairs"], summary["languages"]) == (len(PAIRS), ["de", "en"])
    assert topoglot("translate", out, "-", stdin=HELD_OUT[0]).out == HELD_OUT[1] + "\n"


def test_the_job_the_library_and_other_formats_give_the_same_models(topoglot, files, tmp_path):
    mt.train(*zip(*PAIRS, strict=True), tmp_path / "library", languages=("de", "en"), clusters=2)
    table = tmp_path / "rest.en-de.tsv"
    table.write_text("en\tde\n" + "".join(f"{en}\t{de}\n" for de, en in PAIRS[20:]))
    for name, options in {
        "whole": (*files(), "--threads", 1),
        "parts": (*files(PAIRS[:20], "first"), "--corpus", table, "--memory", "64M"),
    }.items():
        assert topoglot("train", *options, "--clusters", 2, "--out", tmp_path / name).code == 0
        assert models(tmp_path / name) == models(tmp_path / "library")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def flags(options):
    for name, value in options.items():
        yield f"--{name.replace('_', '-')}"
        yield from () if value is True else [value]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"clusters": 3, "seed": 7, "order": 3},
        {"pretokenized": True, "symmetrisation": "intersect", "max_length": 5, "max_ratio": 1.2},
        {"max_phrase_length": 2, "max_translations": 1, "min_count": 2, "smoothing": "none"},
    ],
    ids=lambda options: ",".join(options),
)
def test_the_library_gives_the_commands_files(topoglot, files, out, tmp_path, options):
    corpus, folder = files(), tmp_path / "library"
    assert (
        topoglot("train", *corpus, "--tgt-lang", "EN_GB", *flags(options), "--out", out).code == 0
    )
    with corpus[1].open() as german, corpus[3].open() as english:
        mt.train(german, english, str(folder), languages=("de", "EN_GB"), **options)
    assert contents(folder) == contents(out)


def test_the_library_takes_the_commands_corpora_and_links(topoglot, files, out, tmp_path):
    first, table = files(PAIRS[:20]), tmp_path / "rest.tsv"
    table.write_text("".join(f"{de}\t{en}\n" for de, en in PAIRS[20:]))
    links = [tmp_path / "first.links", tmp_path / "rest.links"]
    for path, pairs in zip(links, (PAIRS[:20], PAIRS[20:]), strict=True):
        path.write_text("0-0 1-1 2-2\n" * len(pairs))
    options = {"corpus": table, "separate": True, "pretokenized": True}
    aligned = "--alignment", links[0], "--alignment", links[1]
    assert topoglot("train", *first, *aligned, *flags(options), "--out", out).code == 0
    folder = tmp_path / "library"
    mt.train(first[1], [first[3]], folder, languages=("de", "en"), alignment=links, **options)
    assert contents(folder) == contents(out)
    assert "phrases-1.bin" in contents(folder)


def test_the_library_tunes_as_the_command_does(topoglot, files, out, tmp_path):
    corpus, dev = files(PAIRS[5:]), files([HELD_OUT, *PAIRS[:5]], "dev", "--dev-")
    assert topoglot("train", *corpus, *dev, "--out", out).code == 0
    system = mt.train(corpus[1], corpus[3], tmp_path / "untuned", languages=("de", "en"))
    tuned = adapt.tune(Translator.load(system), [adapt.DevDocument.read(dev[1], dev[3])])
    tuned.save(tmp_path / "tuned")
    assert contents(tmp_path / "tuned")["system.json"] == contents(out)["system.json"]


def test_the_library_loads_nothing_of_the_service(out):
    code = f"""
import sys
from topoglot import mt
mt.train(*zip(*{PAIRS}), {str(out)!r}, languages=("de", "en"), clusters=2)
print(*sys.modules)
"""
    loaded = {*subprocess.check_output([sys.executable, "-c", code], text=True).split()}
    assert "topoglot.mt.system" in loaded
    assert not loaded & {"celery", "sqlalchemy", "topoglot_storage", "topoglot_tasks"}


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ("train.de", {}, "sources is one str"),
        (["a", None], {}, "sources:2: None is not a sentence"),
        (["a"], {}, "sources: has 1 lines, but targets has 2"),
        (["a", "b"], {"oder": 3}, "no option 'oder'"),
        (["a", "b"], {"clusters": 0}, "--clusters is 0"),
        (["a", "b"], {"clusters": 2, "separate": True}, "keeps the corpora apart"),
        (["a", "b"], {"corpus": "absent.tsv"}, "no such file"),
    ],
)
def test_the_library_refuses_bad_input_and_leaves_nothing(tmp_path, sources, options, message):
    before = [*tmp_path.iterdir()]
    with pytest.raises(InputError, match=message):
        mt.train(sources, ["x", "y"], tmp_path / "system", languages=("de", "en"), **options)
    assert [*tmp_path.iterdir()] == before


def test_the_library_replaces_a_system_that_is_in_use(out):
    old = mt.train(*zip(*PAIRS, strict=True), out, languages=("de", "en"), clusters=2)
    new = mt.train(["Maus"], ["mouse"], out, languages=("de", "en"), clusters=None)
    assert new.clusters is None
    assert [bool(system.tables[0].lookup(["hund"])) for system in (old, new)] == [True, False]


@pytest.mark.parametrize("by_saving", [False, True])
def test_a_replaced_system_leaves_none_of_its_models_behind(out, tmp_path, by_saving):
    mt.train(*zip(*PAIRS, strict=True), out, languages=("de", "en"), clusters=2)
    (out / "notes.txt").touch()
    options = {"languages": ("de", "en"), "pretokenized": True}
    fresh = mt.train(["Maus"], ["mouse"], tmp_path / "fresh", **options)
    if by_saving:
        fresh.save(out)
    else:
        mt.train(["Maus"], ["mouse"], out, **options)
    expected = {"notes.txt", *(path.name for path in fresh.folder.iterdir())}
    assert {path.name for path in out.iterdir()} == expected


def test_a_name_gives_the_language_that_the_other_sides_region_is_not(topoglot, out, tmp_path):
    table = tmp_path / "corpus.en-de.tsv"
    table.write_text("en\tde\n" + "".join(f"{en}\t{de}\n" for de, en in PAIRS))
    done = topoglot("train", "--corpus", table, "--tgt-lang", "en-GB", "--out", out, "--json")
    assert done.json["languages"] == ["de", "en-GB"]


def test_a_development_set_tunes_the_weights(topoglot, files, out):
    development = files([HELD_OUT, *PAIRS[:5]], "dev", "--dev-")
    done = topoglot("train", *files(PAIRS[5:]), *development, "--out", out)
    assert "Tuned: BLEU" in done.out
    assert topoglot("translate", out, "-", stdin=HELD_OUT[0]).out == HELD_OUT[1] + "\n"


def test_separate_keeps_a_table_and_a_model_per_corpus(topoglot, files, out):
    corpora = *files(PAIRS[:11], "dogs"), *files(PAIRS[11:], "others")
    assert topoglot("train", *corpora, "--separate", "--out", out).code == 0
    system = System.load(out)
    assert [bool(table.lookup(["hund"])) for table in system.tables] == [True, False]
    assert [bool(table.lookup(["katze"])) for table in system.tables] == [False, True]
    assert {"LM0", "LM1", "TranslationModel1"} <= set(system.weights)
    translated = topoglot("translate", out, "-", stdin=f"{HELD_OUT[0]}\n{PAIRS[-1][0]}")
    assert translated.out.splitlines() == [HELD_OUT[1], PAIRS[-1][1]]


UNFIT = [("", "Hello."), ("Hallo.", " "), ("Wort " * 5000, "word " * 5000), ("Ja", "yes " * 20)]


def test_unfit_pairs_are_skipped_and_counted(topoglot, files, out):
    done = topoglot("train", *files(UNFIT + PAIRS), "--out", out)
    assert f"from {len(PAIRS)} sentence pairs" in done.out
    assert "skipped: 2 empty, 1 too long, 1 lopsided" in done.out


def test_align_prints_a_line_for_every_pair(topoglot, files, tmp_path):
    corpus = files([*UNFIT[:3], *PAIRS, ("", "")])
    done = topoglot("align", *corpus)
    lines = done.out.split("\n")[:-1]
    assert len(lines) == len(PAIRS) + 4
    assert lines[:4] == ["", "", "", "0-0 1-1 2-2 3-3 4-4"]
    assert "3 empty, 1 too long" in done.err
    assert topoglot("align", *corpus, "--json").json["alignments"] == lines
    assert topoglot("align", *corpus, "--tokens", "--out", tmp_path / "links").out == ""
    row = (tmp_path / "links").read_text().split("\n")[3]
    assert row == "Der Hund sieht Berlin .\tThe dog sees Berlin .\t" + lines[3]


@pytest.mark.parametrize("pretokenized", [[], ["--pretokenized"]])
def test_characters_that_are_special_to_moses_survive(topoglot, files, out, pretokenized):
    odd = "a | b <x> [1] &amp; |||"
    corpus = files([*PAIRS, (odd, odd), ("alt <s> </s> <unk>", "old <s> </s> <unk>")])
    assert topoglot("train", *corpus, *pretokenized, "--out", out).code == 0
    system = System.load(out)
    words = system.source_tokenizer.tokenize(odd)[-3:]
    assert list(system.tables[0].lookup(words)[0].target) == words
    assert topoglot("translate", out, "-", stdin=f"{odd}\n\n").out == f"{odd}\n\n"


def test_the_users_own_links_are_used(topoglot, files, out, tmp_path):
    corpus = files([("a B", "X y"), ("", "z"), ("c", "w")])
    (tmp_path / "links").write_text("1-0 0-1 0-1\r\n\r\n0-0\r\n")
    options = *corpus, "--pretokenized", "--alignment", tmp_path / "links"
    assert topoglot("train", *options, "--out", out).code == 0
    pairs = {(" ".join(e.source), " ".join(e.target)) for e in System.load(out).tables[0].entries()}
    assert pairs == {("a", "y"), ("B", "X"), ("a B", "X y"), ("c", "w")}


def refused(done, out, *phrases):
    assert (done.code, done.out, out.exists()) == (2, "", False)
    assert done.err.count("error:") == 1
    assert "Traceback" not in done.err
    for phrase in phrases:
        assert phrase in done.err


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ("0-0\n", "has 1 lines, but its corpus has 2"),
        ("0-0\n0-0 1-1\n", "links:2: link 1-1 is outside a pair of 1 and 1 words"),
        ("0-0\n256-0\n", "links:2: link 256-0 is outside"),
        ("0-0 1p1\n0-0\n", "links:1: '1p1' is not a link"),
    ],
)
def test_faulty_links_are_refused(topoglot, files, out, tmp_path, links, message):
    (tmp_path / "links").write_text(links)
    options = *files([("a b", "x y"), ("c", "w")]), "--alignment", tmp_path / "links", "--out", out
    refused(topoglot("train", *options, "--pretokenized"), out, message)
    refused(topoglot("train", *options), out, "--pretokenized")


@pytest.mark.parametrize("command", ["train", "align"])
def test_faulty_files_are_refused(topoglot, files, out, command):
    corpus = files([*PAIRS, ("Noch eine.",)])
    sizes = f"train.en: has {len(PAIRS)} lines", f"train.de has {len(PAIRS) + 1}"
    refused(topoglot(command, *corpus, "--out", out), out, *sizes)
    corpus[3].write_bytes(b"fine\n\xfc\n")
    refused(topoglot(command, *corpus, "--out", out), out, "train.en:2:", "UTF-8")
    corpus[3].write_bytes(b"")
    refused(topoglot(command, *corpus, "--out", out), out, "train.en:")
    corpus[3].unlink()
    refused(topoglot(command, *corpus, "--out", out), out, "train.en:", "no such file")
    refused(topoglot(command, *corpus[:2], "--out", out), out, "--tgt")
    refused(topoglot(command, "--out", out), out, "--src and --tgt")


def test_faults_are_found_before_training(topoglot, files, out):
    development = files([("Eins.", "One."), ("Zwei.",)], "dev", "--dev-")
    refused(topoglot("train", *files(), *development, "--out", out), out, "dev.en: has 1 lines")
    refused(topoglot("train", *files(UNFIT, "bad"), "--out", out), out, "bad.de: no pair is fit")
    refused(topoglot("train", *files(), "--max-length", 999, "--out", out), out, "1 to 255")
    refused(
        topoglot("train", *files(), "--clusters", "many", "--out", out),
        out,
        "auto or a whole number",
    )
    mixed = *files(), *files(name="more", suffixes=("fr", "en"))
    refused(topoglot("train", *mixed, "--out", out), out, "--src mixes languages")


def test_languages_come_from_options_where_names_do_not_tell(topoglot, files, out):
    corpus = files(suffixes=("src", "ref"))
    refused(topoglot("train", *corpus, "--out", out), out, "--src-lang")
    topoglot("train", *corpus, "--src-lang", "DE", "--tgt-lang", "en", "--out", out)
    system = System.load(out)
    assert (system.source_language, system.target_language) == ("de", "en")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "newer release"),
        ('"tables": 1', '"tables": "x"', "damaged"),
        ('"tables": 1', '"tables": 2', "phrases-1.bin"),
        ('"LM0"', '"LM7"', "LM0 has 0 weights"),
    ],
)
def test_a_changed_manifest_is_refused(out, old, new, message):
    mt.train(*zip(*PAIRS, strict=True), out, languages=("de", "en"))
    manifest = out / "system.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        System.load(out)
