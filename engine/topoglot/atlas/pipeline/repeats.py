"""The sub-plan that finds what a crawl repeats, without any task that sees the whole crawl.

The parts form *groups*, and the hashes are divided into *shards*. In six rounds, the tasks of the
groups and of the shards write files for each other:

1. Each group sends the hashes of its lines and documents to their shards.
2. Each shard finds its boilerplate lines and its exact duplicates.
3. Each group signs its documents without their boilerplate, and sends out the keys of the bands.
4. Each shard pairs the documents that share a key.
5. Each group sends the ids and signatures of its documents to the groups of their later partners.
6. Each group compares the pairs, and gives a verdict on each of its drafts.

A small crawl goes through the same rounds within one task. If one group is added to an atlas, the
old groups send on only the lines and keys that it may have too.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

from topoglot.atlas.pipeline import repeats_tasks as rounds
from topoglot.atlas.pipeline.parts import Part
from topoglot.atlas.pipeline.repeats_tasks import Group
from topoglot.planning import Needs, Plan, Ref, Summary, Task, TaskContext, task
from topoglot.text.cleaning.settings import CleanSettings

# The work of a part is counted in words, with an allowance for each of its documents.
GROUP_WORDS = 48_000_000
_WORDS_PER_DOCUMENT = 100
_OLD_WORDS_SHARE = 1 / 4  # The text of an old part is not read again.
_GROUPS_PER_SHARD = 2
_WORDS_PER_S = 5e7
_BASE_MEMORY = 400 << 20


class Repeats(NamedTuple):
    verdicts: list[Ref]  # There is a file for each draft.
    judges: list[Ref]  # These tasks wrote the verdicts, and lists of what they dropped.


def plan_repeats(
    plan: Plan, old: Sequence[Part], drafts: Sequence[Part], settings: CleanSettings
) -> Repeats:
    """Plan a verdict on each draft. A document that repeats one in `old` is dropped too."""
    if not drafts:
        return Repeats([], [])
    new = in_groups(drafts, sum(part.documents for part in old), is_old=False)
    groups = [*in_groups(old, 0, is_old=True), *new]
    work = sum(_work(part, group.is_old) for group in groups for part in group.parts)
    words = min(work, _GROUPS_PER_SHARD * GROUP_WORDS)
    needs = Needs(seconds=words / _WORDS_PER_S, memory_bytes=_BASE_MEMORY + 4 * int(words))
    if work <= GROUP_WORDS:
        judges = [plan.add(find_repeats, needs, groups=groups, settings=settings)]
    else:
        needs = Needs(seconds=needs.seconds / 6, memory_bytes=needs.memory_bytes)
        judges = _plan_rounds(lambda t, **inputs: plan.add(t, needs, **inputs), groups, settings)
    verdicts = [
        judge / rounds.verdict_name(index)
        for judge, group in zip(judges, new, strict=True)
        for index in range(len(group.parts))
    ]
    return Repeats(verdicts, judges)


def in_groups(parts: Sequence[Part], start: int, *, is_old: bool) -> list[Group]:
    """Divide consecutive parts, whose first document has the number `start`, into groups."""
    groups: list[Group] = []
    work = math.inf
    for part in parts:
        if (work := work + _work(part, is_old)) > GROUP_WORDS:
            groups.append(Group([], start, is_old))
            work = _work(part, is_old)
        groups[-1].parts.append(part)
        start += part.documents
    return groups


def _work(part: Part, is_old: bool) -> float:
    return part.words * (_OLD_WORDS_SHARE if is_old else 1) + _WORDS_PER_DOCUMENT * part.documents


def _plan_rounds(
    add: Callable[..., Ref], groups: list[Group], settings: CleanSettings
) -> list[Ref]:
    """Call `add(task, **inputs)` for each task in order, and return those of the last round."""
    n_shards = math.ceil(len(groups) / _GROUPS_PER_SHARD)
    starts = [group.start for group in groups]
    first_new = next(group.start for group in groups if not group.is_old)
    layout = {"starts": starts, "first_new": first_new}

    def inbox(senders: list[Ref], kind: str, receiver: int) -> list[Ref]:
        return [sender / rounds.message_name(kind, receiver) for sender in senders]

    def sending(step: Task[...], kind: str, inputs: list[dict[str, Any]]) -> list[Ref]:
        """Add a round in which the groups send to the shards. A lone new group goes first."""
        send = partial(add, step, n_shards=n_shards, settings=settings)
        if not groups[0].is_old or groups[-1].start != first_new:
            return [send(**own) for own in inputs]
        new = send(**inputs[-1])
        only = [new / rounds.message_name(kind, shard) for shard in range(n_shards)]
        return [*(send(**own, only=only) for own in inputs[:-1]), new]

    sent = sending(rounds.send_hashes, "hashes", [{"group": group} for group in groups])
    counted = [
        add(rounds.count_hashes, hashes=inbox(sent, "hashes", shard), **layout)
        for shard in range(n_shards)
    ]
    inputs = [{"group": g, "repeated": inbox(counted, "repeated", i)} for i, g in enumerate(groups)]
    signed = sending(rounds.sign_documents, "keys", inputs)
    paired = [
        add(rounds.pair_documents, keys=inbox(signed, "keys", shard), **layout)
        for shard in range(n_shards)
    ]
    described = [
        add(
            rounds.send_originals,
            group=group,
            signed=signed[index],
            pairs=inbox([*counted, *paired], "pairs", index),
            starts=starts,
        )
        for index, group in enumerate(groups)
    ]
    return [
        add(
            rounds.judge_documents,
            group=group,
            signed=signed[index],
            originals=inbox(described[: index + 1], "originals", index),
        )
        for index, group in enumerate(groups)
        if not group.is_old
    ]


@task()
def find_repeats(ctx: TaskContext, *, groups: list[Group], settings: CleanSettings) -> Summary:
    """Run all the rounds here, for groups of which only the last is new."""
    results: dict[str, Path] = {}
    summaries = []

    def path(ref: Ref) -> Path:
        return results[ref.key] / ref.member if ref.key in results else ctx.path(ref)

    def run(step: Task[...], **inputs: Any) -> Ref:
        key = f"step-{len(results)}"
        results[key] = ctx.out if step is rounds.judge_documents else ctx.scratch / key
        results[key].mkdir(exist_ok=True)
        # The rounds use nothing else of their context.
        inner = cast(TaskContext, SimpleNamespace(path=path, out=results[key]))
        summaries.append(step(inner, **inputs))
        return Ref(key)

    _plan_rounds(run, groups, settings)
    return summaries[-1]
