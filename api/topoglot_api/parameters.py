"""Makes command-line parameters from the options that settings and job specifications declare."""

import inspect
from collections.abc import Sequence
from typing import Annotated, Any, get_origin

import typer

from topoglot.options import Option, alternatives, choices, options_of


def parameters_for(owners: Sequence[type]) -> list[inspect.Parameter]:
    """Return a parameter for each option of the `owners`. It is `None` unless it is given.

    Several owners are alternatives, like a build and an update. An option is then required only
    if all of them require it, and a switch can be turned off, since an update inherits it.
    """
    declared = [options_of(owner) for owner in owners]
    merged: dict[str, Option] = {}
    for options in declared:
        merged |= {name: each for name, each in options.items() if name not in merged}
    return [
        _parameter(
            each,
            required=all(name in options and options[name].default is ... for options in declared),
            negatable=len(owners) > 1 or each.default is True,
        )
        for name, each in merged.items()
    ]


def _parameter(option: Option, required: bool, negatable: bool) -> inspect.Parameter:
    """Values stay text here, because `Option.checked` reads them for every interface."""
    is_switch, repeats = option.type is bool, get_origin(option.type) is list
    kind: Any = bool if is_switch else list[str] if repeats else str
    details: dict[str, Any] = {"help": _help(option), "show_default": False}
    if is_switch:
        negation = f"/--no-{option.spelling[2:]}" if negatable else ""
        declaration = typer.Option(option.spelling + negation, **details)
    elif option.argument:
        declaration = typer.Argument(metavar=option.metavar, **details)
    else:
        declaration = typer.Option(option.spelling, metavar=_metavar(option), **details)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if required else None,
        annotation=Annotated[kind if required else kind | None, declaration],
    )


def _help(option: Option) -> str:
    default = option.default
    is_shown = isinstance(default, str | int | float) and not isinstance(default, bool)
    return f"{option.help} Default: {default}." if is_shown else option.help


def _metavar(option: Option) -> str:
    names = {int: "N", float: "X"}
    others = [names.get(kind, "FILE") for kind in alternatives(option.type) if not choices(kind)]
    return option.metavar or "|".join([*choices(option.type), *others])
