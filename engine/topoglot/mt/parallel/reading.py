"""Reading parallel text, in the format that its files' names stand for."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.kernels.batching import batched
from topoglot.mt.parallel.bitext import Bitext
from topoglot.mt.parallel.shifts import find_shifts
from topoglot.text.files import plain_name
from topoglot.text.parallel.faults import Reject, refuse
from topoglot.text.parallel.reading import read_pairs
from topoglot.text.parallel.segments import check_lengths, check_not_binary, read_parallel
from topoglot.text.parallel.sgml import is_sgml
from topoglot.text.tokenizer import Tokenizer

_BATCH_PAIRS = 50_000
_BILINGUAL = ".tmx", ".tsv", ".csv", ".jsonl", ".po", ".mo", ".xlf", ".xliff"


def read_file_pair(source: Path, target: Path, tokenizers: tuple[Tokenizer, Tokenizer]) -> Bitext:
    """Two files that translate each other line by line or, in WMT SGML, segment by segment."""
    paths = (source, target)
    for path in paths:
        if plain_name(path).suffix in _BILINGUAL:
            fix = "give a file of both languages with --corpus"
            raise InputError("this format does not hold one sentence a line", fix, path)
    check_not_binary(paths)
    if any(map(is_sgml, paths)):
        return _encode(zip(*read_parallel(paths), strict=True), tokenizers, source)
    sides = runtime.parallel_map(lambda i: tokenizers[i].encode_files([paths[i]]), range(2))
    lengths = [side.n_sentences for side in sides]
    used = [int(side.sentence_offsets.searchsorted(len(side.tokens))) for side in sides]
    if not all(used):
        raise InputError("this file holds no text", "check the path", paths[used.index(0)])
    try:
        check_lengths(paths, lengths, used)
    except InputError as error:
        common = Bitext(*(side.take_sentences(range(min(lengths))) for side in sides))
        if shifts := find_shifts(common.lengths):
            error.cause += f"; they slip apart at about line {shifts[0].start + 1}"
        raise
    if lengths[0] != lengths[1]:
        sides = [side.take_sentences(range(min(lengths))) for side in sides]
    return Bitext(*sides)


def read_corpus(
    path: Path,
    tokenizers: tuple[Tokenizer, Tokenizer],
    documents: Sequence[Path] = (),
    reject: Reject = refuse,
) -> Bitext:
    """One file with both languages: any that `read_pairs` takes."""
    languages = (tokenizers[0].language, tokenizers[1].language)
    return _encode(read_pairs(path, languages, documents, reject), tokenizers, path)


def _encode(
    pairs: Iterable[tuple[str, str]], tokenizers: tuple[Tokenizer, Tokenizer], path: Path
) -> Bitext:
    def encode(batch: list[tuple[str, str]]) -> Bitext:
        sources, targets = zip(*batch, strict=True)
        return Bitext(tokenizers[0].encode(sources), tokenizers[1].encode(targets))

    parts = runtime.parallel_map(encode, batched(pairs, lambda _: 1, _BATCH_PAIRS))
    if not parts:
        raise InputError("this file holds no sentence pairs", "check the path", path)
    return Bitext.concatenate(parts)
