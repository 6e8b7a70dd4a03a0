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
_LEAST_COMPACT_BYTES = 2


def load(path: str | Path, scratch: Path | None = None) -> LanguageModel:
    """Open a language model.

    Args:
        path: A model in the query format, an ARPA file (which is converted first) or an atlas.
        scratch: The folder for a converted model; by default the temporary folder.

    Returns:
        The model, mapped into memory.
    """
    path = model_file(Path(path))
    if _readable_type(path) is FileType.QUERY:
        return LanguageModel.load(path)
    return as_model(*read_ngrams(path, scratch), scratch)


def read_ngrams(path: Path, scratch: Path | None = None) -> tuple[NgramSource, Tokenizer | None]:
    """Return the n-grams of the model at `path`, and its tokenizer if that is known."""
    from topoglot.lm.arpa.reader import read_arpa
    from topoglot.lm.editing.stored import ngrams_of

    path = model_file(path)
    if _readable_type(path) is FileType.QUERY:
        model = LanguageModel.load(path)
        return ngrams_of(model, None, scratch), model.stated_tokenizer
    return read_arpa(path, scratch), read_companion(path)


def as_model(
    source: NgramSource,
    tokenizer: Tokenizer | None,
    scratch: Path | None = None,
    components: Sequence[NgramSource] = (),
) -> LanguageModel:
    """Turn n-grams into a model that can score text.

    Args:
        source: The n-grams, as `ngrams_of`, `mix` or `prune` give them.
        tokenizer: How the model's text was tokenised, or None if that is unknown.
        scratch: The folder for the model's file; by default the temporary folder.
        components: Models of clusters to store with `source`, which must list all their n-grams.

    Returns:
        A model in a temporary file that lasts as long as the model does.
    """
    with tempfile.TemporaryDirectory(prefix="topoglot-lm-", dir=scratch) as folder:
        write_ngrams(Path(folder, MODEL_FILE), source, tokenizer, components=components)
        return LanguageModel.load(Path(folder, MODEL_FILE))


def write_ngrams(
    path: Path,
    source: NgramSource,
    tokenizer: Tokenizer | None,
    scratch: Path | None = None,
    components: Sequence[NgramSource] = (),
    *,
    compact: bool = False,
) -> None:
    """Write n-grams to a file, which appears only once it is whole.

    Args:
        path: A name that ends in `.arpa`, perhaps with a compression suffix, gives ARPA with the
            tokenizer in a file beside it. Any other name gives the query format.
        source: The n-grams, as `ngrams_of`, `mix` or `prune` give them.
        tokenizer: How the model's text was tokenised, or None if that is unknown.
        scratch: The folder for working files; by default that of `path`.
        components: Models of clusters to store with `source`, in the query format only.
        compact: Write a fifth of the bytes, by rounding the probabilities and backoffs. This
            cannot be combined with ARPA or with `components`.
    """
    if compact:
        from topoglot.lm.compact.writer import write_compact_model

        if is_arpa_name(path) or components:
            cause = "only a single model in topoglot's format can be written compactly"
            raise InputError(cause, "give a name such as model.lm, and no components", path)
        require_room(path.parent, _LEAST_COMPACT_BYTES * sum(source.counts), "the model")
        write_compact_model(path, source, tokenizer, scratch)
        return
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
    """Return the tokenizer that a file beside an ARPA or KenLM model describes, if there is one."""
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
    """Choose the tokenizer for the model at `path`. A guess would silently give wrong scores."""
    if pretokenized and not (stated and stated.pretokenized):
        return Tokenizer.whitespace()
    if stated is None:
        cause = "nothing says how this model's text was tokenised"
        raise InputError(cause, "tokenise your text the same way and add --pretokenized", path)
    return stated


def model_file(path: Path) -> Path:
    """Return the model file of an atlas's folder, or `path` itself if it is not a folder."""
    if path.is_dir() and not (path / MODEL_FILE).is_file():
        raise InputError("this folder is not an atlas", "give a language model's file", path)
    return path / MODEL_FILE if path.is_dir() else path


def _readable_type(path: Path) -> FileType:
    kind = type_of(path)
    if kind is FileType.KENLM:
        cause = "this is a KenLM binary, which only `topoglot lm score` can read"
        raise InputError(cause, "give the ARPA file that it was built from", path)
    if kind is FileType.OTHER:
        cause = "this is not a language model: neither ARPA nor topoglot's format nor KenLM's"
        raise InputError(cause, "if it is text, make a model of it with `topoglot lm build`", path)
    return kind
