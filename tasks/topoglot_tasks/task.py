"""The engine's task types, under the name by which the service's tasks import them."""

from topoglot.planning import Summary, Task, TaskContext, task

__all__ = ["Summary", "Task", "TaskContext", "task"]
