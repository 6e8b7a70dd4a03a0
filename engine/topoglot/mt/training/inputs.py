"""The files that a system is trained on."""

from dataclasses import dataclass, field

from topoglot.errors import InputError
from topoglot.planning import File
from topoglot.text.tokenizer import Tokenizer


@dataclass(frozen=True, kw_only=True)
class ParallelFiles:
    """The corpora in order: first the pairs of files, then the files that hold both languages."""

    tokenizers: tuple[Tokenizer, Tokenizer]
    pairs: list[tuple[File, File]]
    corpora: list[File] = field(default_factory=list)
    documents: list[File] = field(default_factory=list)  # JRC-Acquis links point into these.
    alignments: list[File] = field(default_factory=list)  # The user's own links, for each corpus.
    skip_bad: bool = False  # Whether to pass over bad records, and any number of shifted pairs.

    def __post_init__(self) -> None:
        n_corpora = len(self.pairs) + len(self.corpora)
        if not n_corpora:
            raise InputError("there is no parallel text", "give sources and targets, or a corpus")
        if self.alignments:
            require_tokenised(self.tokenizers[0].pretokenized)
        if self.alignments and len(self.alignments) != n_corpora:
            cause = f"--alignment names {len(self.alignments)} files for {n_corpora} corpora"
            raise InputError(cause, "give one for each, in the same order")

    @property
    def size(self) -> int:
        """The bytes of text."""
        files = [file for pair in self.pairs for file in pair] + self.corpora + self.documents
        return sum(file.size for file in files)


def paired(sources: list[File], targets: list[File], *options: str) -> list[tuple[File, File]]:
    """Pair the files in order. An error calls the two lists by the names `options`."""
    if len(sources) != len(targets):
        cause = f"{options[0]} names {len(sources)} files, but {options[1]} names {len(targets)}"
        raise InputError(cause, "give one of each for every corpus, in the same order")
    return list(zip(sources, targets, strict=True))


def require_tokenised(pretokenized: bool) -> None:
    """Refuse the user's own links for text that would be tokenised anew."""
    if not pretokenized:
        fix = "give the tokenised text that was aligned, with --pretokenized"
        raise InputError("--alignment counts the words of text that is already tokenised", fix)
