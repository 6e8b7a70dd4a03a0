"""Turns a function into a command, with its options and those that all commands share."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from topoglot import runtime
from topoglot.errors import InputError
from topoglot_api.invocation import Invocation
from topoglot_api.parameters import parameters_for
from topoglot_tasks.settings import variable

if TYPE_CHECKING:
    from topoglot_api.running import Finished
    from topoglot_tasks.spec import Spec

Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Random seed.")]


class Run(Invocation):
    """One run of a command, which can start jobs."""

    def job(self, spec_type: type["Spec"], /, **options: Any) -> "Finished":
        """Run a job to its end. `out` and `name` among the options replace --out and --name."""
        from topoglot_api.running import run_job

        out, name = options.pop("out", self.out), options.pop("name", self.name)
        return run_job(self, spec_type.from_options(options), out and Path(out), name)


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
    *owners: type,
    job: bool = False,
    result: bool = False,
    compute: bool = True,
    json: bool = True,
    server: bool | None = None,
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turn `function(run, ...)` into a command that also has the shared options.

    The options that the `owners` declare, which are settings or job specifications, reach its
    `**options` if the user gives them.
    `job`: it calls `run.job`. `result`: it takes --out and --name, and needs one of them.
    `compute`: it takes --threads and --memory. `server`: it takes --server, as by default
    it does if it computes. An option that it declares itself stays its own.
    """
    remote = (job or compute) if server is None else server

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        _, *listed = inspect.signature(function, eval_str=True).parameters.values()
        own = [p.replace(kind=p.KEYWORD_ONLY) for p in listed if p.kind is not p.VAR_KEYWORD]
        declared = [p for p in parameters_for(owners) if p.name not in {p.name for p in own}]
        shared = (
            _RESULT * result + _JOB * job + _SERVER * remote + _COMPUTE * compute + _JSON * json
        )
        shared = [option for option in shared if option.name not in {p.name for p in own}]

        @wraps(function)
        def wrapper(**options: Any) -> None:
            with ExitStack() as resources:
                chosen = {option.name: options.pop(option.name) for option in shared}
                for parameter in declared:
                    if options[parameter.name] is None:
                        del options[parameter.name]
                if remote and chosen["server"] is None:
                    chosen["server"] = variable("SERVER")
                run = Run(resources, **chosen)
                if result and run.out is None and run.name is None and not run.detach:
                    raise InputError(
                        "the result needs a place", fix="give --out PATH, --name NAME or both"
                    )
                with runtime.use(threads=run.threads, memory_bytes=run.memory_bytes):
                    run.call(function, options)

        parameters = declared + own + shared
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {option.name: option.annotation for option in parameters}
        return wrapper

    return decorate
