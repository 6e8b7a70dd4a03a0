"""Making layered models without an atlas, and their formulas written with dictionaries."""

from collections import Counter, defaultdict

import numpy as np

from topoglot import lm
from topoglot.lm.arena import Arena
from topoglot.lm.compact.amounts import FINE, round_coarsely, round_up_finely
from topoglot.lm.filetypes import MODEL_FILE, shard_file
from topoglot.lm.layers.description import Layer
from topoglot.lm.layers.model_file import Layers
from topoglot.lm.layers.outline import Outline, WordCounts
from topoglot.lm.layers.records import records_file, scatter
from topoglot.lm.layers.shards import write_shard
from topoglot.text.tokenizer import Tokenizer

DISCOUNTS = (0, 0.5, 1, 1.5)


def add_layer(folder, texts, names, thresholds, kind_orders, n_shards):
    """Add a layer of corpora, each with the components of its documents. Returns the model."""
    path = folder / MODEL_FILE
    old = Layers.load(path) if path.exists() else Layers.none()
    words = WordCounts.sum(WordCounts.of(corpus) for corpus, _ in texts)
    outline = Outline.of(words, old.vocabulary, n_shards)
    batches = [folder / "records" / str(batch) for batch in range(2)]
    for batch, out in enumerate(batches):
        scatter(texts[batch::2], outline, len(thresholds), out)
    found = []
    for shard in range(n_shards):
        out = folder / shard_file(len(old.layers), shard)
        out.parent.mkdir(parents=True, exist_ok=True)
        records = [batch / records_file(shard) for batch in batches]
        found.append(write_shard(out, records, thresholds, kind_orders, len(names), Arena()))
    layer = Layer(
        documents=len(texts),
        tokens=int(words.counts.sum()),
        words=len(outline.vocabulary),
        shards=n_shards,
        thresholds=thresholds,
        components=names,
        counts=np.sum([shard["counts"] for shard in found], axis=0).tolist(),
        distinct=sum(shard["distinct"] for shard in found),
    )
    layers = Layers(outline.vocabulary, [*old.layers, layer], [*old.shards, outline.shards])
    layers.save(path, names, Tokenizer.whitespace())
    return lm.load(folder)


def _raw_counts(sentences, order):
    raw = Counter()
    for sentence in sentences:
        marked = ("<s>", *sentence, "</s>")
        for end in range(1, len(marked) + 1):
            raw.update(marked[start:end] for start in range(max(0, end - order), end))
    return raw


def _rounded(amount):
    return float(round_coarsely(np.array([amount]))[1][0])


class ReferenceComponent:
    """One model of a layered mixture, with `DISCOUNTS`.

    Each layer is a pair of its own sentences and all the layer's. `lowest` gives the probability
    that the unigrams back off to.
    """

    def __init__(self, layers, order, thresholds, lowest):
        self.order, self.lowest = order, lowest
        self.counts, self.freed, self.totals = Counter(), Counter(), Counter()
        for own, everything in layers:
            self._add(_raw_counts(own, order), _raw_counts(everything, order), thresholds)

    def _add(self, raw, overall, thresholds):
        adjusted = Counter(ngram[1:] for ngram in raw if len(ngram) > 1)
        freed, kept = defaultdict(float), defaultdict(float)
        for ngram in raw.keys() - {("<s>",)}:
            count, context = adjusted.get(ngram) or raw[ngram], ngram[:-1]
            has_rare_context = len(ngram) > 2 and overall[context] == 1
            judged = raw if len(ngram) == self.order < len(thresholds) else overall
            if has_rare_context or judged[ngram] <= thresholds[len(ngram) - 1]:
                freed[context] += count
                continue
            discounted = _rounded(count - DISCOUNTS[min(count, 3)])
            self.counts[ngram] += discounted
            kept[context] += discounted
            freed[context] += DISCOUNTS[min(count, 3)]
        for context, mass in kept.items():
            own = _rounded(freed[context]) if context else freed[context]
            total = (round_up_finely(np.array([mass + own])) << FINE).view(np.float32)[0]
            self.freed[context] += own
            self.totals[context] += float(total) if context else mass + own

    def prob(self, ngram):
        ngram = ngram[-self.order :]
        lower, context = self.prob(ngram[1:]) if ngram[1:] else self.lowest(ngram), ngram[:-1]
        if not self.totals[context]:
            return lower
        return (self.counts[ngram] + self.freed[context] * lower) / self.totals[context]

    def token_probs(self, sentences):
        marked = [("<s>", *sentence, "</s>") for sentence in sentences]
        return [self.prob(words[:end]) for words in marked for end in range(2, len(words) + 1)]
