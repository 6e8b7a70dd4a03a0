"""A trained classifier as a folder: its tokenizer, terms, labels and rule."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from topoglot import arrayfile
from topoglot.atlas import layout
from topoglot.errors import InputError
from topoglot.som.classifiers import Confidences, PrototypeClassifier, VoteClassifier
from topoglot.som.training import Map
from topoglot.text.corpus import Corpus
from topoglot.text.tokenizer import Tokenizer
from topoglot.vectors.vectorizer import Vectorizer

FORMAT = arrayfile.Format("classifier", 1)
_RULE = "classifier.bin"


@dataclass(frozen=True, eq=False)
class StoredClassifier:
    tokenizer: Tokenizer
    vectorizer: Vectorizer
    labels: list[str]
    rule: PrototypeClassifier | VoteClassifier

    def classify(self, corpus: Corpus) -> list[dict[str, float]]:
        """Return each document's labels, in the order of `labels`, with the confidence in each."""
        found: Confidences = self.rule.predict(self.vectorizer.transform(corpus))
        return [
            {self.labels[column]: round(float(row[column]), 4) for column in np.flatnonzero(row)}
            for row in found
        ]

    def save(self, folder: Path) -> None:
        self.vectorizer.save(folder / layout.VECTORIZER)
        meta: dict[str, object] = {"tokenizer": self.tokenizer.to_json(), "labels": self.labels}
        if isinstance(rule := self.rule, VoteClassifier):
            rule.map_.save(folder / layout.MAP)
            arrays = {"confidences": rule.confidences}
        else:
            meta["label_counts"] = rule.fewest, rule.most
            arrays = {name: getattr(rule, name) for name in ("weights", "biases", "calibration")}
        arrayfile.save(folder / _RULE, FORMAT, arrays, meta)

    @classmethod
    def load(cls, folder: Path) -> "StoredClassifier":
        if not (folder / _RULE).is_file():
            fix = "give a folder that `topoglot classify --save` wrote"
            raise InputError("this is not a classifier", fix, folder)
        arrays, meta, _ = arrayfile.load(folder / _RULE, FORMAT)
        vectorizer = Vectorizer.load(folder / layout.VECTORIZER)
        rule: PrototypeClassifier | VoteClassifier
        with arrayfile.checking(folder, FORMAT):
            labels = [*map(str, meta["labels"])]
            if "confidences" in arrays:
                map_ = Map.load(folder / layout.MAP)
                arrayfile.require(map_.codebook.n_features == len(vectorizer))
                shapes: dict[str, tuple[int, ...]] = {
                    "confidences": (len(np.unique(map_.units)), len(labels))
                }
                rule = VoteClassifier(map_, **arrays)
            else:
                shapes = {"weights": (len(vectorizer), len(labels)), "biases": (len(labels),)}
                shapes["calibration"] = (3,)
                fewest, most = map(int, meta["label_counts"])
                rule = PrototypeClassifier(fewest=fewest, most=most, **arrays)
            for name, shape in shapes.items():
                arrayfile.require_array(arrays[name], np.float32, shape)
            return cls(Tokenizer.from_json(meta["tokenizer"]), vectorizer, labels, rule)
