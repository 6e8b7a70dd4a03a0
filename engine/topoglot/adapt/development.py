"""A development set: documents with reference translations, ready to be decoded in batches."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topoglot.adapt.domain import Domain
from topoglot.adapt.inference import DomainEvidence
from topoglot.adapt.models import Models, features
from topoglot.adapt.settings import Mode
from topoglot.adapt.source import SourceText
from topoglot.adapt.windows import WINDOW_CHARACTERS, size_of, windows
from topoglot.errors import InputError
from topoglot.evaluate.bleu import Segments, statistics
from topoglot.kernels.ragged import offsets_of
from topoglot.mt.features import Weights
from topoglot.mt.profiles import buckets_of, pack, profile_of
from topoglot.mt.tuning.pool import Pool
from topoglot.runtime import parallel_map
from topoglot.text.corpus import Corpus
from topoglot.text.marks import JOINER
from topoglot.text.parallel.segments import read_parallel

_BATCH_CHARACTERS = 50_000


@dataclass(frozen=True)
class DevDocument:
    """A document to tune on: its name, its lines, and a reference translation of each line."""

    name: str
    sources: list[str]
    references: list[str]
    # `DevSet.prepare` fills in the rest.
    domain: tuple[list[float] | None, ...] = ()
    profile: str = ""  # This is the packed profile of the sources.

    def __post_init__(self) -> None:
        if len(self.sources) != len(self.references):
            cause = f"it has {len(self.sources)} lines, but its references {len(self.references)}"
            raise InputError(cause, "give one reference line per source line", self.name)

    @classmethod
    def read(cls, source: str | Path, reference: str | Path, name: str = "") -> "DevDocument":
        """Read two files of lines, or of WMT SGML. By default the name is the source's path."""
        sources, references = read_parallel([Path(source), Path(reference)])
        return cls(name or str(source), sources, references)


class Batch(NamedTuple):
    document: int
    start: int
    stop: int


@dataclass(frozen=True)
class DevSet:
    mode: Mode
    documents: list[DevDocument]
    skipped: int  # Pairs that had an empty or overlong side.

    @classmethod
    def prepare(cls, models: Models, documents: Sequence[DevDocument], mode: Mode) -> "DevSet":
        """Keep the usable pairs, and adapt to each document without seeing its references."""
        if not documents:
            raise InputError("there is no development set", "give sources and their references")
        kept = parallel_map(lambda d: _adapted(models, _usable(models, d), mode), documents)
        return cls(mode, kept, _n_pairs(documents) - _n_pairs(kept))

    @property
    def sizes(self) -> list[int]:
        return [len(document.sources) for document in self.documents]

    def batches(self) -> list[Batch]:
        return [
            Batch(index, window.start, window.stop)
            for index, document in enumerate(self.documents)
            for window in windows(document.sources, _BATCH_CHARACTERS)
        ]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(self, default=vars))

    @classmethod
    def load(cls, path: Path) -> "DevSet":
        data = json.loads(path.read_text())
        return cls(**data | {"documents": [DevDocument(**entry) for entry in data["documents"]]})


class BatchDecoder:
    """Decodes one batch with any weights, and scores the candidates against the references."""

    def __init__(self, models: Models, dev: DevSet, batch: Batch) -> None:
        document, lines = dev.documents[batch.document], slice(batch.start, batch.stop)
        system = models.system
        sources = SourceText.prepare(document.sources[lines], system.source_tokenizer, split=False)
        targets = SourceText.prepare(
            document.references[lines], system.target_tokenizer, split=False
        )
        self._models, self._references = models, targets.sentences
        self._mode = dev.mode
        self._domain = Domain(*(None if w is None else np.array(w) for w in document.domain))
        options = models.options(sources.sentences, dev.mode, sources.names(system.source_language))
        self._options = models.adapted(options, dev.mode, self._domain)

    def candidates(self, weights: Weights, n_best: int) -> Pool:
        """Each sentence's candidates, best first, with their tunable features."""
        search = replace(self._models.system.search, n_best=n_best)
        found = self._models.decode(self._options, self._mode, self._domain, weights, search)
        vocabulary, (ours, theirs) = found.text.vocabulary.merge(
            [found.text.vocabulary, self._references.vocabulary]
        )
        hypotheses = _as_scored(found.text.recoded(vocabulary, ours))
        references = _as_scored(self._references.recoded(vocabulary, theirs))
        values = features(found, self._domain, weights)
        # No tunable weight makes up for passing through one more word than the best candidate.
        fixed = values[:, ~weights.tunable].sum(axis=1)
        kept = fixed == np.repeat(fixed[found.offsets[:-1]], np.diff(found.offsets))
        return Pool(
            np.ascontiguousarray(values[kept][:, weights.tunable], np.float32),
            statistics(hypotheses, references, found.offsets)[kept],
            offsets_of(kept)[found.offsets],
        )


def _as_scored(corpus: Corpus) -> Segments:
    """Rejoin what the tokenizer splits but BLEU counts as one word: `well-known`, `it's`."""
    vocabulary, tokens = corpus.vocabulary, corpus.tokens
    lengths, firsts = np.diff(vocabulary.offsets), vocabulary.data[vocabulary.offsets[:-1]]
    is_clitic = (firsts == ord("'")) & (lengths > 1)
    is_elided = (vocabulary.data[vocabulary.offsets[1:] - 1] == ord("'")) & (lengths > 1)
    is_joiner = tokens == vocabulary.ids([JOINER])[0]
    continues = np.append(is_joiner | is_clitic[tokens], False)
    continues[1:] |= is_joiner | is_elided[tokens]
    continues[corpus.sentence_offsets] = False
    starts = np.flatnonzero(~continues[:-1])
    codes = np.random.default_rng(0).integers(1 << 31, size=len(vocabulary))
    words = np.diff(offsets_of(codes[tokens])[np.append(starts, len(tokens))]) % (1 << 31)
    return Segments(words.astype(np.int32), np.searchsorted(starts, corpus.sentence_offsets))


def _n_pairs(documents: Iterable[DevDocument]) -> int:
    return sum(len(document.sources) for document in documents)


def _usable(models: Models, document: DevDocument) -> DevDocument:
    system = models.system
    sources = SourceText.prepare(document.sources, system.source_tokenizer, split=False)
    targets = SourceText.prepare(document.references, system.target_tokenizer, split=False)
    kept = np.flatnonzero(np.diff(sources.line_offsets) * np.diff(targets.line_offsets) == 1)
    if not len(kept):
        cause = "no line has both a source and a reference to tune on"
        raise InputError(cause, "give a sentence per line in both files", document.name)
    return DevDocument(
        document.name, [document.sources[i] for i in kept], [document.references[i] for i in kept]
    )


def _adapted(models: Models, document: DevDocument, mode: Mode) -> DevDocument:
    lines = document.sources[:: 1 + size_of(document.sources) // WINDOW_CHARACTERS]
    source = SourceText.prepare(lines, models.system.source_tokenizer)
    options = models.options(source.sentences, mode, source.names(models.system.source_language))
    evidence = DomainEvidence.gather(models, options, mode)
    return replace(
        document,
        domain=tuple(None if w is None else w.tolist() for w in evidence.domain(mode)),
        profile=pack(profile_of(buckets_of(source.sentences))),
    )
