"""The documents and vectors that the benchmarks of maps share."""

import json

from topoglot.som import Vectorizer, VectorSettings
from topoglot.text.documents import read_documents
from topoglot.text.files import expand, read_lines
from topoglot.text.tokenizer import Tokenizer

TEN_CLASSES = "earn,acq,money-fx,crude,trade,interest,ship,sugar,coffee,grain"


def read_table(path):
    return dict(line.split("\t") for line in read_lines(path))


def texts_in(path, only=None):
    documents = (document for file in expand([path]) for document in read_documents(file))
    return [d.text for d in documents if not only or (len(d.labels) == 1 and d.labels[0] in only)]


def vectors_of(texts, **settings):
    corpus = Tokenizer().encode_documents(texts)
    return Vectorizer.fit_transform(corpus, VectorSettings(**settings))[1]


def reuters_vectors(data):
    texts = texts_in(data / "reuters" / "train.jsonl.gz", TEN_CLASSES.split(","))
    return vectors_of(texts, ngrams=2, min_documents=3)


def crawl_vectors(data):
    return vectors_of(texts_in(data / "crawl-en"), min_documents=5, max_share=0.5)


def web_pages(data):
    """Each page has `id`, `text`, `url` and its model-labelled `topic`."""
    return [json.loads(line) for line in read_lines(data / "web-en.jsonl.gz")]
