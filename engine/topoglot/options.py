"""Checks that a setting has one of its allowed values."""

from typing import get_args

from topoglot.errors import InputError


def check_choice(name: str, value: object, choices: object) -> None:
    """Refuse a `value` that the `Literal` type `choices` does not list."""
    if value not in get_args(choices):
        raise InputError(f"unknown {name} {value!r}", f"use one of: {', '.join(get_args(choices))}")


def check_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a `value` below `low` or above `high`."""
    if not low <= value <= high:
        raise InputError(f"{name} is {value}", f"give a number from {low:g} to {high:g}")
