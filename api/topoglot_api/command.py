"""The options that commands share."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from topoglot import runtime
from topoglot.errors import InputError
from topoglot_api.invocation import Run
from topoglot_tasks.settings import variable

Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Random seed.")]


def _option(name: str, kind: Any, default: Any, **details: Any) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(f"--{name}", show_default=False, **details)]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=default, annotation=annotation)


_RESULT = [
    _option("out", Path | None, None, metavar="PATH", help="Write the result here."),
    _option("name", str | None, None, metavar="NAME", help="Register the result under this name."),
]
_COMPUTE = [
    _option("threads", int | None, None, min=1, max=1024, metavar="N", help="Default: all cores."),
    _option("memory", str | None, None, metavar="SIZE", help="Such as 2G. Default: 3/4 of all."),
]
_JOB = [
    _option("detach", bool, False, help="Print the job's id instead of waiting for the service.")
]
_SERVER = [_option("server", str | None, None, metavar="URL", help="Default: TOPOGLOT_SERVER.")]
_JSON = [_option("json", bool, False, help="Print one JSON object instead of text.")]


def command(
    *,
    job: bool = False,
    result: bool = False,
    compute: bool = True,
    json: bool = True,
    server: bool | None = None,
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turn `function(run, ...)` into a command that also has the shared options.

    `job`: it calls `run.job`. `result`: it takes --out and --name, and needs one of them.
    `compute`: it takes --threads and --memory. `server`: it takes --server, as by default
    it does if it computes. An option that it declares itself stays its own.
    """
    remote = (job or compute) if server is None else server

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        own = list(inspect.signature(function, eval_str=True).parameters.values())[1:]
        shared = (
            _RESULT * result + _JOB * job + _SERVER * remote + _COMPUTE * compute + _JSON * json
        )
        shared = [option for option in shared if option.name not in {p.name for p in own}]

        @wraps(function)
        def wrapper(**options: Any) -> None:
            with ExitStack() as resources:
                chosen = {option.name: options.pop(option.name) for option in shared}
                if remote and chosen["server"] is None:
                    chosen["server"] = variable("SERVER")
                run = Run(resources, **chosen)
                if result and run.out is None and run.name is None and not run.detach:
                    raise InputError(
                        "the result needs a place", fix="give --out PATH, --name NAME or both"
                    )
                with runtime.use(threads=run.threads, memory_bytes=run.memory_bytes):
                    run.call(function, options)

        wrapper.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {option.name: option.annotation for option in own + shared}
        return wrapper

    return decorate
