"""The six rounds of tasks that `repeats` plans. A task writes one message for each receiver."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.arrayfile import Arrays
from topoglot.atlas import layout
from topoglot.atlas.documents import read_entries
from topoglot.atlas.pipeline.parts import Part
from topoglot.planning import Ref, Summary, TaskContext, task
from topoglot.text.cleaning.settings import CleanSettings
from topoglot.text.documents.dropped import DropLog, Dropped

if TYPE_CHECKING:
    from topoglot.text.cleaning.fingerprints import Fingerprints
    from topoglot.text.cleaning.repeats import Pairs, Verdict

NAMES_FILE = "names.jsonl"  # A draft lists the id and the URL of each of its documents here.
_MESSAGE = arrayfile.Format("message about repeats", 1)
_NO_WORDS = 0  # This is the hash of a document without tokens.


@dataclass(frozen=True)
class Group:
    """Consecutive drafts or, if `is_old`, consecutive parts of an atlas."""

    parts: list[Part]
    start: int  # This is the number of its first document.
    is_old: bool

    def runs(self) -> list[slice]:
        """Return the positions of each part's documents within the group."""
        bounds = accumulate((part.documents for part in self.parts), initial=0)
        return [slice(*run) for run in pairwise(bounds)]


def message_name(kind: str, receiver: int) -> str:
    return f"{kind}-{receiver}"


def verdict_name(index: int) -> str:
    return f"verdict-{index}"


@task()
def send_hashes(
    ctx: TaskContext,
    *,
    group: Group,
    n_shards: int,
    settings: CleanSettings,
    only: list[Ref] | None = None,
) -> Summary:
    """Send the hash of each document, and of each of its distinct lines, to its shard.

    Given the messages of another group as `only`, lines that those lack may be left out.
    """
    prints = _fingerprints(ctx, group)
    texts = np.concatenate([part.texts for part in prints])
    firsts = (np.int64(group.start + run.start) for run in group.runs())
    holders = np.concatenate([p.holders + first for p, first in zip(prints, firsts, strict=True)])
    lines = np.concatenate([part.lines for part in prints])
    if only:
        shared = _may_be_among(lines, _received(ctx, only)["lines"])
        lines, holders = lines[shared], holders[shared]
    line_shards, text_shards = lines % np.uint64(n_shards), texts % np.uint64(n_shards)
    for shard in range(n_shards):
        own_lines = (line_shards == shard) & settings.boilerplate
        own = np.flatnonzero((text_shards == shard) & (texts != _NO_WORDS))
        message = {"lines": lines[own_lines], "holders": holders[own_lines]}
        _send(ctx, "hashes", shard, message | {"texts": texts[own], "documents": own + group.start})
    return {}


@task()
def count_hashes(
    ctx: TaskContext, *, hashes: list[Ref], starts: list[int], first_new: int
) -> Summary:
    """Tell each group which of its lines are boilerplate, and which of its documents are copies."""
    from topoglot.text.cleaning.hashing import look_up
    from topoglot.text.cleaning.repeats import Boilerplate, Pairs

    got = _received(ctx, hashes)
    boilerplate = Boilerplate.among(got["lines"], got["holders"])
    copies = Pairs.with_equal_keys(got["texts"], got["documents"])
    copy_groups = _groups_of(copies.later, starts)
    for index, message in enumerate(hashes):
        own = np.setdiff1d(look_up(boilerplate.lines, _received(ctx, [message])["lines"]), -1)
        lines = {"lines": boilerplate.lines[own], "keepers": boilerplate.keepers[own]}
        _send(ctx, "repeated", index, lines | {"copies": copies.later[copy_groups == index]})
    _send_pairs(ctx, copies, starts, first_new, are_copies=True)
    return {}


@task()
def sign_documents(
    ctx: TaskContext,
    *,
    group: Group,
    repeated: list[Ref],
    n_shards: int,
    settings: CleanSettings,
    only: list[Ref] | None = None,
) -> Summary:
    """Write a first verdict on each draft, and send the keys of its documents to their shards.

    Given the messages of another group as `only`, keys that those lack may be left out.
    """
    from topoglot.text.cleaning.draft import Draft
    from topoglot.text.cleaning.repeats import BANDS, DUPLICATE, Boilerplate, Verdict, band_keys

    got, runs = _received(ctx, repeated), group.runs()
    order = np.argsort(got["lines"])
    boilerplate = Boilerplate(got["lines"][order], got["keepers"][order])
    is_copy = np.zeros(runs[-1].stop, bool)
    is_copy[got["copies"] - group.start] = True

    def sign(index: int) -> NDArray[np.uint16]:
        draft = Draft.load(ctx.path(group.parts[index].folder))
        verdict = Verdict.of(draft, group.start + runs[index].start, boilerplate)
        verdict.reasons[is_copy[runs[index]] & settings.duplicates] = DUPLICATE
        verdict.save(out / verdict_name(index))
        return verdict.signatures

    prints, out = _fingerprints(ctx, group), ctx.out
    if group.is_old:
        signatures = np.concatenate([part.signatures for part in prints])
    else:
        signatures = np.concatenate(runtime.parallel_map(sign, range(len(runs))))
    has_words = np.concatenate([part.texts for part in prints]) != _NO_WORDS
    compared = np.flatnonzero(has_words & ~is_copy & settings.near_duplicates)
    keys, documents = (
        band_keys(signatures[compared]).ravel(),
        np.repeat(compared + group.start, BANDS),
    )
    if only:
        shared = _may_be_among(keys, _received(ctx, only)["keys"])
        keys, documents = keys[shared], documents[shared]
    shards = keys % np.uint64(n_shards)
    for shard in range(n_shards):
        own = shards == shard
        _send(ctx, "keys", shard, {"keys": keys[own], "documents": documents[own]})
    return {}


@task()
def pair_documents(
    ctx: TaskContext, *, keys: list[Ref], starts: list[int], first_new: int
) -> Summary:
    """Pair each document with the first and the latest that agree with it in a whole band."""
    from topoglot.text.cleaning.repeats import Pairs

    pairs = Pairs.with_equal_keys(**_received(ctx, keys), and_latest=True)
    _send_pairs(ctx, pairs, starts, first_new, are_copies=False)
    return {}


@task()
def send_originals(
    ctx: TaskContext, *, group: Group, signed: Ref, pairs: list[Ref], starts: list[int]
) -> Summary:
    """Send the earlier document of each pair, which is in this group, to the later one's group."""
    got = _received(ctx, pairs)
    earlier, receivers = got.pop("earlier") - group.start, _groups_of(got["later"], starts)
    parts = _fingerprints(ctx, group) if group.is_old else _verdicts(ctx, group, signed)
    signatures = np.concatenate([part.signatures for part in parts])
    wanted = np.unique(earlier)
    ids = {at: id_ for at, (id_, _) in zip(wanted, _names(ctx, group, wanted), strict=True)}
    for receiver in range(starts.index(group.start), len(starts)):
        own = receivers == receiver
        sent, rows = np.unique(earlier[own], return_inverse=True)
        message = {name: values[own] for name, values in got.items()}
        message |= {"rows": rows, "signatures": signatures[sent]}
        _send(ctx, "originals", receiver, message, ids=[ids[at] for at in sent])
    return {}


@task()
def judge_documents(
    ctx: TaskContext, *, group: Group, signed: Ref, originals: list[Ref]
) -> Summary:
    """Write the final verdict on each draft, and the list of the documents that it drops."""
    from topoglot.text.cleaning.repeats import NEAR_DUPLICATE, REASONS, Verdict, are_similar

    verdicts = _verdicts(ctx, group, signed)
    reasons = np.concatenate([verdict.reasons for verdict in verdicts])
    signatures = np.concatenate([verdict.signatures for verdict in verdicts])
    original_of: dict[int, str] = {}
    for message in reversed(originals):  # The earliest original is written last, and so it stays.
        got, meta, _ = arrayfile.load(ctx.path(message), _MESSAGE)
        later, rows = got["later"] - group.start, got["rows"]
        is_near = ~got["is_copy"] & are_similar(signatures, later, got["signatures"], rows)
        reasons[later[is_near]] = NEAR_DUPLICATE
        found = np.flatnonzero(is_near | got["is_copy"])
        found = found[np.argsort(-rows[found])]
        ids = (meta["ids"][row] for row in rows[found].tolist())
        original_of.update(zip(later[found].tolist(), ids, strict=True))
    for index, (verdict, run) in enumerate(zip(verdicts, group.runs(), strict=True)):
        Verdict(reasons[run], verdict.lines, verdict.signatures).save(ctx.out / verdict_name(index))
    with DropLog.writing(ctx.out) as dropped:
        lost = np.flatnonzero(reasons)
        for at, (id_, url) in zip(lost.tolist(), _names(ctx, group, lost), strict=True):
            dropped.add(Dropped(id_, REASONS[reasons[at]], url, original_of.get(at)))
    lines = sum(int((~verdict.lines).sum()) for verdict in verdicts)
    return {"dropped": dict(dropped), "boilerplate_lines": lines}


def _send(ctx: TaskContext, kind: str, receiver: int, arrays: Arrays, **meta: Any) -> None:
    runtime.checkpoint()
    arrayfile.save(ctx.out / message_name(kind, receiver), _MESSAGE, arrays, meta)


def _send_pairs(
    ctx: TaskContext, pairs: "Pairs", starts: list[int], first_new: int, are_copies: bool
) -> None:
    """Send each pair whose later document is new to the group of its earlier document."""
    receivers = _groups_of(pairs.earlier, starts)
    for index in range(len(starts)):
        own = (receivers == index) & (pairs.later >= first_new)
        message = {"later": pairs.later[own], "earlier": pairs.earlier[own]}
        _send(ctx, "pairs", index, message | {"is_copy": np.full(own.sum(), are_copies)})


def _received(ctx: TaskContext, messages: list[Ref]) -> Arrays:
    """Join the arrays of some messages, in their order."""
    loaded = [arrayfile.load(ctx.path(message), _MESSAGE).arrays for message in messages]
    return {name: np.concatenate([arrays[name] for arrays in loaded]) for name in loaded[0]}


def _may_be_among(hashes: NDArray[np.uint64], others: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Return the positions of the hashes that are among the others, and of a few more."""
    bits = (32 * len(others) + 1).bit_length()
    marked, shift = np.zeros(1 << bits, bool), np.uint64(64 - bits)
    marked[(others >> shift).view(np.int64)] = True
    return np.flatnonzero(marked[(hashes >> shift).view(np.int64)])


def _groups_of(documents: NDArray[np.int64], starts: list[int]) -> NDArray[np.int64]:
    return np.searchsorted(starts, documents, "right") - 1


def _fingerprints(ctx: TaskContext, group: Group) -> list["Fingerprints"]:
    from topoglot.text.cleaning.fingerprints import Fingerprints

    return [
        Fingerprints.load(
            ctx.path(part.folder / layout.PART_FINGERPRINTS),
            part.documents if group.is_old else None,
        )
        for part in group.parts
    ]


def _verdicts(ctx: TaskContext, group: Group, signed: Ref) -> list["Verdict"]:
    from topoglot.text.cleaning.repeats import Verdict

    return [Verdict.load(ctx.path(signed / verdict_name(i))) for i in range(len(group.parts))]


def _names(
    ctx: TaskContext, group: Group, positions: NDArray[np.int64]
) -> Iterator[tuple[str, str | None]]:
    """Yield the id and the URL of the group's documents at these ascending positions."""
    wanted = np.zeros(group.runs()[-1].stop, bool)
    wanted[positions] = True
    for part, run in zip(group.parts, group.runs(), strict=True):
        if not wanted[run].any():
            continue
        if group.is_old:
            entries = read_entries(
                ctx.path(part.folder / layout.PART_ENTRIES), wanted[run].tolist()
            )
            yield from ((entry.id, entry.url) for entry in entries)
        else:
            with ctx.path(part.folder / NAMES_FILE).open("rb") as file:
                yield from map(orjson.loads, compress(file, wanted[run]))
