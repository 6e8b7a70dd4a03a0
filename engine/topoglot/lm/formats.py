"""Reading and writing models in whichever format a file has or a name asks for."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from topoglot.arrayfile import atomic_path
from topoglot.errors import InputError
from topoglot.lm import layout
from topoglot.lm.disk import require_room
from topoglot.lm.filetypes import MODEL_FILE, FileType, is_arpa_name, type_of
from topoglot.lm.model import LanguageModel
from topoglot.lm.ngrams import NgramSource
from topoglot.lm.preparation.tokenizer import tokenizer_from_json
from topoglot.text.tokenizer import Tokenizer

_COMPANION = ".tokenizer.json"
_LEAST_ARPA_LINE_BYTES = 12  # Plus two a word.


def load(path: str | Path, scratch: Path | None = None) -> LanguageModel:
    """Open a model in the query format, an ARPA file (which is converted first) or an atlas."""
    path = model_file(Path(path))
    if _readable_type(path) is FileType.QUERY:
        return LanguageModel.load(path)
    return as_model(*read_ngrams(path), scratch)


def read_ngrams(path: Path) -> tuple[NgramSource, Tokenizer | None]:
    """A model's n-grams, and its tokenizer if that is known."""
    from topoglot.lm.arpa.reader import read_arpa
    from topoglot.lm.listing.stored import ngrams_of

    path = model_file(path)
    if _readable_type(path) is FileType.QUERY:
        model = LanguageModel.load(path)
        return ngrams_of(model), model.stated_tokenizer
    return read_arpa(path), read_companion(path)


def as_model(
    source: NgramSource,
    tokenizer: Tokenizer | None,
    scratch: Path | None = None,
    components: Sequence[NgramSource] = (),
) -> LanguageModel:
    """Make n-grams queryable, in a temporary file that lasts as long as the model."""
    with tempfile.TemporaryDirectory(prefix="topoglot-lm-", dir=scratch) as folder:
        write_ngrams(Path(folder, MODEL_FILE), source, tokenizer, components=components)
        return LanguageModel.load(Path(folder, MODEL_FILE))


def write_ngrams(
    path: Path,
    source: NgramSource,
    tokenizer: Tokenizer | None,
    scratch: Path | None = None,
    components: Sequence[NgramSource] = (),
) -> None:
    """Write ARPA, with its tokenizer beside it, if `path` is named so; else the query format."""
    if not is_arpa_name(path):
        from topoglot.lm.packing.writer import write_model

        sections = layout.all_sections(source.counts, bool(components))
        postings = sum(sum(part.counts[1:]) for part in components) * layout.POSTING_BYTES
        require_room(path.parent, sections[-1].end + postings, "the model")
        write_model(path, source, tokenizer, components, scratch)
        return
    from topoglot.lm.arpa.writer import write_arpa

    if path.suffix.lower() == ".arpa":
        least = _LEAST_ARPA_LINE_BYTES + 2 * np.arange(1, len(source.counts) + 1)
        require_room(path.parent, int(least @ source.counts), "the ARPA file")
    write_arpa(path, source)
    companion = path.with_name(path.name + _COMPANION)
    if tokenizer is None:
        companion.unlink(missing_ok=True)
    else:
        write_tokenizer(companion, tokenizer)


def read_companion(path: Path) -> Tokenizer | None:
    """The tokenizer that is described beside a model of another program's format."""
    companion = path.with_name(path.name + _COMPANION)
    return read_tokenizer(companion) if companion.is_file() else None


def write_tokenizer(path: Path, tokenizer: Tokenizer) -> None:
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(tokenizer.to_json(), indent=2) + "\n")


def read_tokenizer(path: Path) -> Tokenizer:
    try:
        return tokenizer_from_json(json.loads(path.read_bytes()))
    except InputError as error:
        raise InputError(error.cause, error.fix, path) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        fix = "write the model again, or remove this file and use --pretokenized"
        raise InputError("this does not describe a tokenizer", fix, path) from error


def tokenizer_for(stated: Tokenizer | None, pretokenized: bool, path: Path) -> Tokenizer:
    """How to read text for the model at `path`. Guessing would give wrong scores silently."""
    if pretokenized and not (stated and stated.pretokenized):
        return Tokenizer.whitespace()
    if stated is None:
        cause = "nothing says how this model's text was tokenised"
        raise InputError(cause, "tokenise your text the same way and add --pretokenized", path)
    return stated


def model_file(path: Path) -> Path:
    """An atlas stands for its model."""
    if path.is_dir() and not (path / MODEL_FILE).is_file():
        raise InputError("this folder is not an atlas", "give a language model's file", path)
    return path / MODEL_FILE if path.is_dir() else path


def _readable_type(path: Path) -> FileType:
    kind = type_of(path)
    if kind is FileType.KENLM:
        cause = "a KenLM binary can be scored with, but its n-grams cannot be listed"
        raise InputError(cause, "give the ARPA file that it was built from", path)
    if kind is FileType.OTHER:
        cause = "this is not a language model: neither ARPA nor topoglot's format nor KenLM's"
        raise InputError(cause, "if it is text, make a model of it with `topoglot lm build`", path)
    return kind
