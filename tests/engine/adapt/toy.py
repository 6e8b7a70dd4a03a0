"""A model-written German-English system small enough to reason about, and text for its atlas."""

from math import log
from random import Random

from topoglot import lm
from topoglot.mt.features import default_weights
from topoglot.mt.phrases.table import Entry, PhraseTable
from topoglot.mt.system import System
from topoglot.text.casing import Recaser
from topoglot.text.tokenizer import Tokenizer

PHRASES = """
der|the|1  die|the|1  das|the|1  ist|is|1  und|and|1  in|in|1  .|.|1  ,|,|1  ich|i|1  siehe|see|1
bank|bank|.55  bank|bench|.45  park|park|1  geld|money|1  baum|tree|1  kredit|loan|1
alt|old|1  haus|house|1  habe|have|1  gekauft|bought|1  berlin|berlin|1  sehr|very|1
17|18|1  1,5|1.5|1  http://a.example/x|the|1  kostet|costs|1  @-@|and|.6  @-@|,|.4
"""
TARGET_TEXT = [
    "I have bought the house.",
    "Now I have bought the house in Berlin.",
    "The house is old.",
    "The bank is old.",
    "The bench is old.",
    "The money is in the park, and the tree is very old.",
    "The loan costs money.",
]
PARK, MONEY = ["bench", "tree", "park"], ["bank", "loan", "money"]
PATTERNS = ["The {} is old.", "The {} and the {}.", "{} is in the {}.", "The {} costs {}."]


def text_about(nouns, n_lines, seed=0):
    random = Random(seed)
    return [random.choice(PATTERNS).format(*random.sample(nouns, 2)) for _ in range(n_lines)]


def toy_system():
    rows = [entry.split("|") for entry in PHRASES.split()]
    common = {"links": [(0, 0)], "counts": (10_000,) * 3}
    entries = [Entry([f], [e], [log(float(p))] * 4, **common) for f, e, p in rows]
    return System(
        tables=[PhraseTable.from_entries(entries)],
        language_models=[lm.train(Tokenizer("en").encode(TARGET_TEXT), order=3)],
        weights=default_weights(reordering=False).updated({"Distortion0": [0.05]}),
        source_tokenizer=Tokenizer("de"),
        target_tokenizer=Tokenizer("en"),
        recaser=Recaser.train(Tokenizer("en", lowercase=False).encode(TARGET_TEXT)),
    )
