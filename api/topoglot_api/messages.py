"""What the HTTP API answers, beside the records of `topoglot_storage`, and how inputs are named."""

from dataclasses import dataclass, field
from typing import Any

from topoglot.planning.inputs import digest_of
from topoglot.translate.results import Candidate
from topoglot_storage.records import Job, Progress

UPLOAD, JOB, SERVER_PATH, BUCKET = "upload:", "job:", "file://", "s3://"


def is_on_server(name: str) -> bool:
    """Whether an input's name is for the server to look up, rather than a path on the client."""
    return name.startswith((UPLOAD, JOB, SERVER_PATH, BUCKET))


def upload_id(digest: str, filename: str) -> str:
    """Return an upload's id. It follows from the content, so a file need not be sent twice."""
    return digest_of("upload", digest, filename)


def is_plain_path(path: str) -> bool:
    """Whether `path` is relative, stays inside its folder and is short enough for file systems."""
    parts = path.split("/")
    fits = len(parts) <= 16 and all(len(p.encode(errors="replace")) <= 200 for p in parts)
    return fits and "\0" not in path and not {"", ".", ".."} & set(parts)


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Why a request or a job failed."""

    cause: str
    fix: str | None = None
    path: str | None = None
    line: int | None = None
    bad_input: bool = False


@dataclass(frozen=True, kw_only=True)
class JobStatus(Job):
    progress: Progress


@dataclass(frozen=True, kw_only=True)
class Upload:
    reference: str
    size: int


@dataclass(frozen=True, kw_only=True)
class Received:
    """How many bytes of a file the server has, and the `upload` once it has them all."""

    size: int
    upload: Upload | None = None


@dataclass(frozen=True, kw_only=True)
class Listing:
    """The files of a model or result. `entry` names the main one, unless it is a folder."""

    reference: str  # It includes the version, so that it goes on meaning these files.
    key: str
    kind: str
    entry: str
    files: dict[str, int]
    # These are 128-bit XXH3 hashes. A file that 0.2.0 stored has none.
    checksums: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Passage:
    first_line: int
    last_line: int
    domains: dict[str, float]
    training_domains: dict[str, float] | None = None


@dataclass(frozen=True, kw_only=True)
class TranslatedText:
    text: str
    passages: list[Passage]
    confidence: list[float | None] | None = None  # This and the rest have an item for each line.
    flags: list[list[str]] | None = None
    segments: list[str] | None = None  # These are the lines of a document with structure.
    scores: list[float] | None = None
    alignments: list[list[tuple[int, int]] | None] | None = None
    n_best: list[list[Candidate]] | None = None


@dataclass(frozen=True, kw_only=True)
class Translation:
    """Translated documents, with the versions of the models used and each cluster's name by id."""

    system: str
    atlas: str | None
    clusters: dict[str, str]
    training_clusters: dict[str, str]
    documents: list[TranslatedText]


@dataclass(frozen=True, kw_only=True)
class RoutedText:
    cluster: int | None
    name: str | None
    topic: int | None
    weights: dict[str, float]
    perplexity: float | None
    fluency: float


@dataclass(frozen=True, kw_only=True)
class Routing:
    atlas: str
    documents: list[RoutedText]


@dataclass(frozen=True, kw_only=True)
class Score:
    model: str
    perplexity: float | None
    perplexity_without_oov: float | None
    tokens: int
    oov: int
    sentences: int
    log10_prob: float | None
    log10_probs: list[float | None]


@dataclass(frozen=True, kw_only=True)
class ServiceStatus:
    version: str
    embedded: bool
    kinds: list[str]
    limits: dict[str, int]
    checks: list[dict[str, Any]]
