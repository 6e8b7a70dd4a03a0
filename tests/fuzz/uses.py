"""Sound files of every format, and what users do with each. Uses take a scratch folder as well."""

import shutil

from tests.engine.mt.moses.example import write_model
from tests.engine.mwe.example import DING
from tests.engine.text import archives
from topoglot import Atlas, Translator, lm
from topoglot.atlas import layout
from topoglot.atlas.parts import check_part
from topoglot.atlas.report.page import write_report
from topoglot.atlas.routing import route_documents
from topoglot.atlas.sources import Sources
from topoglot.dictionary import load_dictionary
from topoglot.mt.moses import export_system
from topoglot.mt.parallel.reading import read_corpus
from topoglot.mt.system import System
from topoglot.text import Tokenizer
from topoglot.text.documents import ReadSettings, read_documents
from topoglot.text.parallel.segments import read_parallel
from topoglot_api.commands.demo import EXAMPLE

GERMAN = [*(EXAMPLE / "test/park.de").read_text().splitlines()[:4], "Das Eichhörnchen im Parkhaus."]
ENGLISH = (EXAMPLE / "test/park.en").read_text().splitlines()
UNIT = '<tu>\n<tuv lang="de"><seg>Maus</seg></tuv>\n<tuv lang="en"><seg>mouse</seg></tuv>\n</tu>\n'
TEXTS = {
    "text.vert": '<doc id="a">\n<s>\nCats\tNNS\tcat\n<g/>\n!\tSENT\t!\n</s>\n</doc>\n' * 3,
    "pairs.csv": "de,en\n" + '"Ja, gut","Yes, ""good"""\n' * 3,
    "pairs.tmx": f"<tmx>\n{UNIT * 3}</tmx>\n",
    "set.sgm": '<doc docid="d">\n<seg id="1"> a & b </seg>\n<seg id="2"> c </seg>\n</doc>\n',
}
ARCHIVE = archives.record("Some text.") + archives.response(
    b"<p>A page.", "Content-Type: text/html"
)


def write_sound_files(folder, run):
    """`run` takes the arguments of a command."""
    (folder / "moses").mkdir()
    write_model(folder / "moses")
    (folder / "ding.txt").write_text(f"{DING}Eichhörnchen {{n}} :: squirrel\nWiese :: lawn\n")
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    (folder / "pages.warc").write_bytes(ARCHIVE)
    atlas, base = folder / "atlas", folder / "base"
    train, dev = (
        ["--src", EXAMPLE / f"{part}.de", "--tgt", EXAMPLE / f"{part}.en"]
        for part in ("train", "dev/*")
    )
    run("build", EXAMPLE / "crawl.jsonl", "--order", 3, "--ngrams", 2, "--out", atlas)
    run("train", *train, "--order", 3, "--clusters", 3, "--out", base)
    terms = "--dictionary", folder / "ding.txt"
    run("tune", base, *dev, *terms, "--atlas", atlas, "--rounds", 1, "--out", folder / "system")
    shutil.rmtree(base)
    lm.train(ENGLISH, order=3).save(folder / "model.lm")
    lm.train(ENGLISH[:3], order=3).save(folder / "model.arpa")


def translate(folder, scratch):
    translator = Translator.load(folder / "system", folder / "atlas")
    for adapt in ("none", "mix"):
        assert len(translator.translate(GERMAN, adapt=adapt, n_best=3, details=True)) == len(GERMAN)


def translate_alone(folder, scratch):
    translator = Translator.load(folder / "system")
    for adapt in ("nearest", "mix"):
        assert len(translator.translate(GERMAN, adapt=adapt)) == len(GERMAN)


def translate_by_map(folder, scratch):
    translator = Translator.load(folder / "system", folder / "atlas")
    assert len(translator.translate(GERMAN, adapt="nearest", route="map")) == len(GERMAN)


def export_moses(folder, scratch):
    export_system(System.load(folder / "system"), scratch / "moses")


def list_phrases(folder, scratch):
    table = System.load(folder / "system").tables[0]
    table.lookup(["die", "maus"])
    assert sum(1 for _ in table.entries()) <= len(table)


def route(folder, scratch):
    atlas = Atlas.load(folder / "atlas")
    corpus = atlas.tokenizer.encode_documents(ENGLISH)
    assert len(route_documents(atlas.mixture, corpus)) == len(ENGLISH)


def export_mixture(folder, scratch):
    model = Atlas.load(folder / "atlas").mixture
    for ngrams in (lm.ngrams_of(model), lm.ngrams_of(model, [1] * model.n_components)):
        lm.write_ngrams(scratch / "pruned.arpa", lm.prune(ngrams, sum(model.counts) // 2), None)


def export_cluster(folder, scratch):
    atlas = Atlas.load(folder / "atlas")
    ngrams = lm.ngrams_of(atlas.mixture, atlas.weights_of(atlas.cluster_ids[0]))
    lm.write_ngrams(scratch / "cluster.arpa", ngrams, None)


def report(folder, scratch):
    write_report(Atlas.load(folder / "atlas"), scratch / "report.html")


def reread(folder, scratch):
    """What an update reads."""
    atlas = Atlas.load(folder / "atlas")
    Sources.load(atlas.path)
    for index, size in enumerate(atlas.manifest.parts):
        check_part(atlas.path / layout.part_folder(index), size)
    for corpus in atlas.corpora():
        assert len(atlas.assign(corpus).units) == corpus.n_documents


def scoring(name):
    def score(folder, scratch):
        model = lm.load(folder / name)
        assert len(model.score(ENGLISH)) == len(ENGLISH)
        model.save(scratch / "copy.arpa")

    return score


def translate_moses(folder, scratch):
    translator = Translator.load(folder / "moses/moses.ini")
    assert len(translator.translate(["das haus", "haus kein das"], n_best=3)) == 2
    export_system(translator.system, scratch / "moses")


def look_up(folder, scratch):
    dictionary = load_dictionary(folder / "ding.txt", ("de", "en"))
    translator = Translator.load(folder / "system").with_terms(dictionary, dictionary)
    assert len(translator.translate(GERMAN)) == len(GERMAN)


def read_vertical(folder, scratch):
    for column in ("form", "lemma"):
        assert list(read_documents(folder / "text.vert", None, ReadSettings(column=column)))


def read_archive(folder, scratch):
    assert list(read_documents(folder / "pages.warc"))


def read_pairs(name):
    return lambda folder, scratch: read_corpus(folder / name, (Tokenizer("de"), Tokenizer("en")))


def read_test_set(folder, scratch):
    assert read_parallel([folder / "set.sgm"])[0]


USES = {
    "model.arpa": [scoring("model.arpa")],
    "model.lm": [scoring("model.lm")],
    "moses/moses.ini": [translate_moses],
    "moses/phrases": [translate_moses],
    "moses/reordering": [translate_moses],
    "moses/lm.arpa": [translate_moses],
    "ding.txt": [look_up],
    "text.vert": [read_vertical],
    "pages.warc": [read_archive],
    "pairs.csv": [read_pairs("pairs.csv")],
    "pairs.tmx": [read_pairs("pairs.tmx")],
    "set.sgm": [read_test_set],
    "system/system.json": [translate, translate_alone, export_moses],
    "system/phrases-0.bin": [translate, translate_alone, export_moses, list_phrases],
    "system/lm-0.bin": [translate, translate_alone, export_moses],
    "system/clusters.bin": [translate, translate_alone],
    "system/memory.bin": [translate],
    "system/recaser.bin": [translate],
    "system/dictionary.bin": [translate],
    "atlas/atlas.json": [translate, translate_by_map, route, export_cluster, report, reread],
    "atlas/model.lm": [translate, route, export_cluster, export_mixture],
    "atlas/map.bin": [report],
    "atlas/rule.bin": [translate_by_map, route, report],
    "atlas/labels.bin": [report],
    "atlas/clusters.bin": [report],
    "atlas/unit-terms.json": [report],
    "atlas/sources.json": [reread],
    "atlas/documents/00000/text.corpus": [reread],
    "atlas/documents/00000/fingerprints.bin": [reread],
    "atlas/documents/00000/entries.jsonl": [report],
}
