"""Scoring with a KenLM binary, through the optional `kenlm` module."""

import re
from pathlib import Path

import numpy as np

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.lm.evaluation import Scores
from topoglot.lm.formats import read_companion
from topoglot.text.corpus import Corpus
from topoglot.text.files import plain_name

_ORIGIN = re.compile(r"^.*? threw \w+(?: because `.*?')?\. ")  # It names KenLM's source line.


class KenlmBinary:
    def __init__(self, path: Path) -> None:
        try:
            import kenlm
        except ImportError:
            fix = "run `pip install kenlm`, or give the ARPA file"
            raise InputError("reading a KenLM binary needs the kenlm module", fix, path) from None
        if plain_name(path).name != path.name:
            raise InputError("KenLM cannot map a compressed binary", "decompress it", path)
        config = kenlm.Config()
        config.show_progress = False
        try:
            self._model = kenlm.Model(str(path), config)
        except (OSError, UnicodeDecodeError) as error:
            told = _ORIGIN.sub("", " ".join(str(error).split())).removesuffix(")")
            cause = f"KenLM cannot load this: {told}"
            raise InputError(cause, "copy it again, or give the ARPA file", path) from error
        self.stated_tokenizer = read_companion(path)

    def score_corpus(self, corpus: Corpus) -> Scores:
        words = np.array(corpus.vocabulary.words(), object)
        rows = []
        for index in range(corpus.n_sentences):
            runtime.checkpoint()
            rows += self._model.full_scores(" ".join(words[corpus.sentence(index)]))
        table = np.array(rows, [("prob", np.float32), ("length", np.uint8), ("oov", np.bool_)])
        offsets = corpus.sentence_offsets + np.arange(corpus.n_sentences + 1)
        return Scores(table["prob"].copy(), table["length"], table["oov"], offsets)
