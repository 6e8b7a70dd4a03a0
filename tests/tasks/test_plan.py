from dataclasses import dataclass
from enum import Enum

import numpy as np
import orjson
import pytest

from topoglot.planning import Needs, Result, task
from topoglot.planning.inputs import File, Ref, Source, encode
from topoglot_tasks.plan import Plan


class Mode(Enum):
    fast = "fast"


@dataclass(frozen=True)
class Options:
    sizes: tuple[int, ...] = (1, 2)
    limit: float = float("inf")
    mode: Mode = Mode.fast


DEFAULTS = Options()


@task()
def step(ctx, *, label: str, after: tuple[Source, ...] = (), options: Options = DEFAULTS):
    return {}


def planner(plan, _):
    first = plan.add(step, label="first")
    second = plan.add(step, label="second", after=(first,))
    plan.add(step, label="check")
    parts = [plan.add(step, label=f"part{i}") for i in range(plan.summary(second)["parts"])]
    return Result(plan.add(step, label="last", after=tuple(parts)))


def new_plan(known=(), stored=()):
    def find(keys):
        return {key: stored[key] for key in keys if key in stored}

    return Plan(cores=1, memory_bytes=1, known=dict(known), find=find)


def run(stored):
    """Replay to the end; return the labels that each replay set running."""
    known, rounds = {}, []
    while True:
        outcome = new_plan(known, stored).replay(planner, None)
        rounds.append([t.arguments["label"] for t in outcome.tasks if t.summary is None])
        known |= {t.key: {"parts": 2, "label": t.arguments["label"]} for t in outcome.tasks}
        if outcome.result:
            return rounds, known


def test_a_plan_grows_as_summaries_arrive_and_reuses_what_is_stored():
    rounds, stored = run({})
    assert rounds == [["first", "second", "check"], ["part0", "part1", "last"], []]
    assert run(stored)[0] == [[]]

    def without(*labels):
        return run({k: v for k, v in stored.items() if v["label"] not in labels})[0]

    assert without("first", "part0") == [[]]
    assert without("part0", "last", "check") == [["check", "part0", "last"], []]


def test_a_key_depends_on_content_and_settings_but_not_on_place_or_needs():
    def key(needs=None, options=DEFAULTS, **file):
        text = File(**{"name": "a", "location": "/a", "digest": "1"} | file)
        return new_plan().add(step, needs, label="", after=(text,), options=options).key

    assert key() == key(Needs(seconds=9, ranks=2)) == key(location="artifact:1/a", stamp="x")
    assert len({key(), key(digest="2"), key(name="b"), key(options=Options(limit=1.0))}) == 4


def test_arguments_survive_json():
    arguments = step.bind(label="x", after=(Ref("aa") / "b" / "c", File(name="f", size=3)))
    assert step.decode(orjson.loads(orjson.dumps(encode(arguments)))) == arguments
    assert encode({"n": np.int32(1), "v": np.ones(2, np.float32)}) == {"n": 1, "v": [1.0, 1.0]}
    with pytest.raises(TypeError, match="set"):
        encode({1, 2})
