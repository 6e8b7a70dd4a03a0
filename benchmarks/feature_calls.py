"""What each command of `benchmarks.features` does, as calls of the library or of `Client`.

They read the current folder, and write in its `library/`.
"""

from collections.abc import Callable
from pathlib import Path

import topoglot
from topoglot import lm, mt
from topoglot.adapt import DevDocument
from topoglot.adapt import tune as tune_system
from topoglot.atlas import rescoring
from topoglot.atlas.routing import route_documents
from topoglot.atlas.selection import select as select_documents
from topoglot.dictionary import load_dictionary
from topoglot.evaluate import compare
from topoglot.mt import moses
from topoglot.mwe import Ranker, read_instances
from topoglot.text import Tokenizer, read_documents
from topoglot.text.files import read_lines
from topoglot.translate.settings import DocumentFormat

OUT = Path("library")
NGRAMS_KEPT = 200_000
WORDS_SELECTED = 100_000
NEURAL_MODEL = "hf:google-t5/t5-small"


def lines(name: str) -> list[str]:
    return list(read_lines(Path(name)))


def texts(name: str) -> list[str]:
    return [document.text for document in read_documents(Path(name))]


def build(**options: object) -> None:
    topoglot.Atlas.build("crawl.jsonl", **options).save(OUT / "atlas")


def edit(
    change: Callable[[topoglot.Atlas], topoglot.Atlas], name: str = "atlas"
) -> Callable[[], None]:
    """A call that opens an atlas, and saves the version that `change` makes of it."""
    return lambda: change(topoglot.Atlas.load(name)).save(OUT / "atlas")


def route() -> object:
    return topoglot.Atlas.load("atlas").route(texts("crawl.jsonl"))


def clean() -> object:
    return topoglot.clean("crawl.warc.gz", OUT / "cleaned")


def label() -> object:
    return topoglot.label("atlas", "cleaned", OUT / "labelled")


def sample() -> object:
    return topoglot.sample("labelled", OUT / "sampled", words=WORDS_SELECTED)


def select() -> object:
    atlas, documents = topoglot.Atlas.load("atlas"), read_documents(Path("crawl.jsonl"))
    return select_documents(atlas, documents, lines("dev.en"), WORDS_SELECTED)


def rescore() -> object:
    hypotheses = rescoring.read_n_best(Path("n-best.out"))
    return rescoring.rescore(topoglot.Atlas.load("atlas"), hypotheses, None)


def export() -> None:
    atlas = topoglot.Atlas.load("atlas")
    sample = atlas.tokenizer.encode_documents(texts("dev.en"))
    ngrams = lm.ngrams_of(atlas.mixture, route_documents(atlas.mixture, sample)[0])
    lm.write_ngrams(OUT / "mixture.arpa", ngrams, atlas.tokenizer)


def lm_build() -> None:
    lm.train(Tokenizer().encode_documents(texts("crawl.jsonl"))).save(OUT / "crawl.lm")


def lm_build_compact() -> None:
    model = lm.train(Tokenizer().encode_documents(texts("crawl.jsonl")))
    lm.write_ngrams(OUT / "compact.lm", lm.ngrams_of(model), Tokenizer(), compact=True)


def lm_score() -> object:
    return lm.load("crawl.lm").score(lines("train.en"))


def lm_mix() -> None:
    models = [lm.load("crawl.lm"), lm.load("train.lm")]
    weights = lm.tune_weights(models, Tokenizer().encode(lines("dev.en")))
    lm.write_ngrams(OUT / "mixed.lm", lm.mix([*map(lm.ngrams_of, models)], weights), Tokenizer())


def lm_prune() -> None:
    pruned = lm.prune(lm.ngrams_of(lm.load("crawl.lm")), NGRAMS_KEPT)
    lm.write_ngrams(OUT / "pruned.lm", pruned, Tokenizer())


def lm_convert() -> None:
    lm.load("crawl.lm").save(OUT / "crawl.arpa")


def align() -> object:
    return mt.align(*(Tokenizer(code).encode(lines(f"train.{code}")) for code in ("fr", "en")))


def train() -> object:
    return mt.train(lines("train.fr"), lines("train.en"), OUT / "system", languages=("fr", "en"))


def export_moses() -> object:
    return moses.export_system(mt.System.load(Path("system")), OUT / "moses")


def import_moses() -> object:
    return moses.load_system("moses/moses.ini")


def tune() -> object:
    document = DevDocument("dev", lines("dev.fr"), lines("dev.en"))
    return tune_system(topoglot.Translator.load("system", "atlas"), [document])


def _translator() -> topoglot.Translator:
    return topoglot.Translator.load("tuned", "atlas")


def translate(mode: str) -> object:
    return _translator().translate(lines("test.fr"), adapt=mode)


def translate_document(name: str, format_: DocumentFormat) -> object:
    return _translator().translate_document(Path(name).read_text("utf-8"), format_)


def translate_with_memory() -> object:
    return _translator().with_memory("memory.tsv").translate(lines("test.fr"))


def translate_short() -> object:
    return [*map(_translator().translate, texts("short.jsonl"))]


def translate_neural() -> object:
    translator = topoglot.Translator.load(NEURAL_MODEL, "german-atlas")
    return translator.translate(lines("neural.en"), src_lang="en")


def evaluate() -> object:
    return compare([[lines("translate-mix.out")]], [lines("test.en")])


def mwe() -> object:
    ranker = Ranker(load_dictionary("ding.txt.gz", ("en", "de")), lm.load("de.lm"))
    instances = list(read_instances(Path("test.en"), ranker.dictionary))
    return [choices.ranked() for choices in ranker.choices(instances)]
