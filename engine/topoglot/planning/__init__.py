"""Work that is written once, and then runs in this process or as a job on many machines.

A *task* is a function that reads files and writes a folder. A *planner* is a function that asks a
`Plan` for tasks, and may read their summaries to decide what to ask for next. `LocalPlan` runs the
tasks in this process, and the service's plan hands them to workers.
"""

from topoglot.planning.context import TaskContext
from topoglot.planning.inputs import File, Input, Model, Ref
from topoglot.planning.plan import Needs, Plan, Result
from topoglot.planning.task import Summary, Task, task

__all__ = [
    "File",
    "Input",
    "Model",
    "Needs",
    "Plan",
    "Ref",
    "Result",
    "Summary",
    "Task",
    "TaskContext",
    "task",
]
