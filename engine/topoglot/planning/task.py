"""Tasks: plain functions from inputs and settings to a folder and a small summary."""

from collections.abc import Callable
from functools import cached_property
from inspect import signature
from typing import Any, Concatenate, Generic, Literal, ParamSpec, get_type_hints

from pydantic import TypeAdapter

from topoglot.planning.context import TaskContext

P = ParamSpec("P")

Summary = dict[str, Any]


class Task(Generic[P]):
    def __init__(
        self, function: Callable[Concatenate[TaskContext, P], Summary], queue: str
    ) -> None:
        self.function = function
        self.queue = queue
        self.address = f"{function.__module__}:{function.__qualname__}"
        self._signature = signature(function)
        self.__doc__ = function.__doc__

    def __call__(self, ctx: TaskContext, /, *args: P.args, **kwargs: P.kwargs) -> Summary:
        return self.function(ctx, *args, **kwargs)

    def bind(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """The arguments by name, in the function's order, with defaults filled in."""
        bound = self._signature.bind(None, *args, **kwargs)
        bound.apply_defaults()
        return dict(list(bound.arguments.items())[1:])

    def decode(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Rebuild arguments from their JSON form, by the function's type hints."""
        return {name: self._types[name].validate_python(data) for name, data in arguments.items()}

    @cached_property
    def _types(self) -> dict[str, TypeAdapter[Any]]:
        hints = get_type_hints(self.function)
        names = list(self._signature.parameters)[1:]
        return {name: TypeAdapter(hints.get(name, Any)) for name in names}


def task(
    *, queue: Literal["cpu", "decode"] = "cpu"
) -> Callable[[Callable[Concatenate[TaskContext, P], Summary]], Task[P]]:
    """Mark a module-level function as a task. It may run twice, or die midway."""
    return lambda function: Task(function, queue)
