"""A job's task graph, folded into steps: one row each, joined by lines in the margin."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from topoglot_storage.records import PLAN, TaskRecord

ROW = 36  # The style sheet gives table rows this height, in pixels.

_NODE_ROOM = 14
_COLUMN = 9
_PRECEDENCE = ("failed", "running", "cancelled", "queued", "ready", "waiting", "done", "reused")


@dataclass(frozen=True)
class Step:
    """The tasks that have one name and lie equally deep in the graph."""

    name: str
    tasks: list[TaskRecord]
    needs: list[int]  # These are earlier rows, without any that another of them implies.

    @property
    def states(self) -> Counter[str]:
        return Counter("reused" if task.reused else task.state for task in self.tasks)

    @property
    def state(self) -> str:
        return min(self.states, key=_PRECEDENCE.index)

    @property
    def fraction(self) -> float:
        return sum(1 if t.state == "done" else t.progress for t in self.tasks) / len(self.tasks)

    @property
    def seconds(self) -> float:
        return sum(
            t.finished_at - t.started_at for t in self.tasks if t.finished_at and t.started_at
        )

    @property
    def repeats(self) -> int:
        return sum(max(task.attempt - 1, 0) for task in self.tasks)


class Drawing(NamedTuple):
    """The lines of the graph. Steps lie at x = 0, and the lines run in columns to their left."""

    left: int
    width: int
    ys: list[float]
    paths: list[str]  # Each is the data of an SVG path.


def steps_of(tasks: Sequence[TaskRecord]) -> list[Step]:
    """Group tasks into steps, in the order of planning but each after all that it needs."""
    depth: dict[int, int] = {}
    groups: dict[tuple[int, str], list[TaskRecord]] = defaultdict(list)
    for task in sorted(tasks, key=lambda task: task.id):
        if task.name != PLAN:
            depth[task.id] = 1 + max((depth.get(need, 0) for need in task.needs), default=0)
            groups[depth[task.id], task.name].append(task)
    group_of = {task.id: key for key, group in groups.items() for task in group}
    needs = {
        key: {group_of[need] for task in group for need in task.needs if need in group_of}
        for key, group in groups.items()
    }
    rows: dict[tuple[int, str], int] = {}
    while len(rows) < len(groups):
        ready = (key for key in groups if key not in rows and needs[key] <= rows.keys())
        rows[next(ready)] = len(rows)
    steps: list[Step] = []
    ancestors: list[set[int]] = []
    for key in rows:
        direct = {rows[need] for need in needs[key]}
        implied = set().union(*(ancestors[row] for row in direct))
        ancestors.append(direct | implied)
        steps.append(Step(key[1], groups[key], sorted(direct - implied)))
    return steps


def draw(steps: Sequence[Step]) -> Drawing:
    """Join neighbouring steps directly, and other steps by lines in a column that is free."""
    ys = [ROW * (row + 0.5) for row in range(len(steps))]
    distant: dict[int, list[int]] = defaultdict(list)
    paths = []
    for row, step in enumerate(steps):
        for need in step.needs:
            if need == row - 1:
                paths.append(f"M0 {ys[need]}V{ys[row]}")
            else:
                distant[need].append(row)
    free_from: list[int] = []
    for need, rows in sorted(distant.items()):
        column = next((i for i, row in enumerate(free_from) if row <= need), len(free_from))
        free_from[column : column + 1] = [rows[-1]]
        x, top, bend = -_COLUMN * (column + 2), ys[need], ROW / 2
        paths += [
            f"M0 {top}Q{x} {top} {x} {top + bend}V{y - bend}Q{x} {y} 0 {y}"
            for y in (ys[row] for row in rows)
        ]
    left = -_NODE_ROOM - _COLUMN * len(free_from)
    return Drawing(left, _NODE_ROOM - left, ys, paths)
