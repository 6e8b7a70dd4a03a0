"""Declares each option once, as a field of a settings class. It loads neither NumPy nor Numba.

The command line, job specifications, HTTP and the library's keywords are all made from these
declarations, so a line such as `order: int = option(5, "The n-gram order.", limits=(1, 20))`
adds an option to all of them. Settings may hold other settings, as *sections*. Users need not
know the sections, since every option also has a flat name.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from enum import Enum
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from topoglot.errors import InputError

T = TypeVar("T")

_WORDS_FOR_NONE = ("auto", "none")


@dataclass(frozen=True)
class Option:
    """What users are told about an option, and what they may give for it."""

    help: str
    metavar: str | None = None  # What stands for the value in `--help`.
    limits: tuple[float, float] | None = None  # The least and the greatest number allowed.
    name: str = ""  # The keyword. By default it is the field's name.
    flag: str = ""  # The command line's spelling, if it is not the keyword with hyphens.
    argument: bool = False  # Whether the command line takes it by position.
    parse: Callable[[str], Any] | None = None  # Reads the value from text.
    # A shorthand has no field of its own. This turns its value into fields of its section.
    sets: Callable[[Any], Mapping[str, Any]] | None = None
    # The rest is taken from the field. Only a shorthand states its own type.
    type: Any = None
    default: Any = None
    path: tuple[str, ...] = ()  # The sections that lead to the field, and then its name.

    @property
    def spelling(self) -> str:
        return self.flag or f"--{self.name.replace('_', '-')}"

    def __call__(self, schema: dict[str, Any]) -> None:
        """Add the limits to the field's JSON schema. Pydantic calls this."""
        if self.limits:
            schema["minimum"], schema["maximum"] = self.limits

    def checked(self, value: Any) -> Any:
        """Return `value`, which may be text, in the option's type, or raise `InputError`."""
        if self.parse and isinstance(value, str) and not _means_none(value, self.type):
            value = self.parse(value)
        with suppress(TypeError, ValueError):
            value = _converted(value, self.type)
            low, high = self.limits or (0, 0)
            if not self.limits or not isinstance(value, int | float) or low <= value <= high:
                return value
        raise InputError(f"{self.spelling} is {value!r:.80}", f"give {self._allowed()}")

    def _allowed(self) -> str:
        span = " from {:,} to {:,}".format(*self.limits) if self.limits else ""
        words = {int: f"a whole number{span}", float: f"a number{span}", bool: "true or false"}
        others = [kind for kind in alternatives(self.type) if not choices(kind)]
        rest = [words.get(kind, f"it as {self.metavar or 'text'}") for kind in others]
        return " or ".join(filter(None, [", ".join(choices(self.type)), *rest]))


@dataclass(frozen=True)
class _Shorthands:
    options: dict[str, Option]

    def __call__(self, schema: dict[str, Any]) -> None:
        """Leave the JSON schema as it is, since it shows the section's own fields."""


def option(default: Any, help: str, metavar: str | None = None, **details: Any) -> Any:
    """Declare a field of a settings class, or of a job specification, as an option.

    Args:
        default: The default value, a function that makes it, or `...` if there is none.
        help: One or two sentences for `--help` and the OpenAPI schema.
        metavar: What stands for the value in `--help`, such as `FILE`.
        details: Further fields of `Option`, such as `limits=(1, 20)`.
    """
    return _field(default, description=help, json_schema_extra=Option(help, metavar, **details))


def option_like(settings: type, name: str, default: Any, note: str = "") -> Any:
    """Declare the option `name` of other `settings` here too, with another default."""
    other = replace(options_of(settings)[name], path=())
    other = replace(other, help=f"{other.help} {note}".strip())
    return _field(default, description=other.help, json_schema_extra=other)


def seed_option() -> Any:
    return option(0, "The random seed.", limits=(0, 2**32 - 1))


def section(default: T, **shorthands: Option) -> T:
    """Declare a section whose fields are set through `shorthands`."""
    return _field(default, json_schema_extra=_Shorthands(shorthands))


def _field(default: Any, **metadata: Any) -> Any:
    """Pydantic understands these keys of a field's metadata, so they reach the schema."""
    if default is ...:
        return dataclasses.field(metadata=metadata)
    if callable(default):
        return dataclasses.field(default_factory=default, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


class Settings:
    """The base of frozen settings dataclasses. It checks their options on construction."""

    def __post_init__(self) -> None:
        for each in options_of(type(self)).values():
            if len(each.path) == 1 and not each.sets:
                object.__setattr__(self, each.path[0], each.checked(getattr(self, each.path[0])))

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """Make settings from flat keywords, such as `order=3`, or from whole sections."""
        return cls().with_options(**options)

    def with_options(self, **options: Any) -> Self:
        """Return a copy in which the given options are changed."""
        return changed(self, nested(type(self), options))


def fields_of(owner: Any) -> Iterator[tuple[str, Any, Any, Any]]:
    """Yield the name, type, default and declaration of each field of settings or a job spec."""
    if dataclasses.is_dataclass(owner):
        types = get_type_hints(owner)
        for field in dataclasses.fields(owner):
            default = field.default if field.default is not dataclasses.MISSING else None
            yield field.name, types[field.name], default, field.metadata.get("json_schema_extra")
    else:
        for name, info in owner.model_fields.items():
            default = None if info.default_factory else info.default
            yield (
                name,
                info.annotation,
                ... if info.is_required() else default,
                info.json_schema_extra,
            )


def is_section(value: Any) -> bool:
    return dataclasses.is_dataclass(value) or hasattr(type(value), "model_fields")


def options_of(owner: Any) -> dict[str, Option]:
    """Return the options of a settings class and of all its sections, by their flat names."""
    return _options_of(owner)


@cache
def _options_of(owner: Any) -> dict[str, Option]:
    found: list[Option] = []
    for name, kind, default, declared in fields_of(owner):
        if isinstance(declared, Option):
            own = declared.name or name
            found.append(replace(declared, name=own, type=kind, default=default, path=(name,)))
        elif isinstance(declared, _Shorthands):
            found += [replace(each, name=n, path=(name,)) for n, each in declared.options.items()]
        elif is_section(default):
            for each in options_of(type(default)).values():
                value = default
                for step in each.path:
                    value = getattr(value, step)
                value = each.default if each.sets else value
                found.append(replace(each, path=(name, *each.path), default=value))
    by_name = {each.name: each for each in found}
    assert len(by_name) == len(found), f"two options of {owner.__name__} have the same name"
    return by_name


def nested(owner: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Sort flat keywords into the sections of `owner`: `order=3` gives `{"lm": {"order": 3}}`.

    A section may also be given whole, and any of its fields by name. `None` for an option that
    cannot be `None` means that the option was not given.
    """
    known, defaults = options_of(owner), {name: value for name, _, value, _ in fields_of(owner)}
    homes = {
        inner: name
        for name, default in reversed(defaults.items())
        if is_section(default)
        for inner, *_ in fields_of(type(default))
    }
    result: dict[str, Any] = {}
    flat: list[tuple[tuple[str, ...], Mapping[str, Any]]] = []
    for name, value in options.items():
        if name in defaults and (isinstance(value, Mapping) or is_section(value)):
            result[name] = value
        elif each := known.get(name):
            if value is not None or NoneType in get_args(each.type):
                value = each.checked(value)
                *sections, last = each.path
                flat.append(
                    (each.path, each.sets(value)) if each.sets else ((*sections,), {last: value})
                )
        elif name in defaults and not is_section(defaults[name]):
            result[name] = value
        elif name in homes:
            flat.append(((homes[name],), {name: value}))
        else:
            raise unknown_option(name, [*known, *defaults, *homes])
    for path, values in flat:
        place = result
        for step in path:
            inner = place.get(step, {})
            place[step] = place = dict(vars(inner) if is_section(inner) else inner)
        place.update(values)
    return result


def unknown_option(name: str, known: Iterable[str]) -> InputError:
    names = sorted(set(known))
    close = get_close_matches(name, names, 1)
    fix = f"did you mean {close[0]}?" if close else f"use {', '.join(names)}"
    return InputError(f"there is no option {name!r}", fix)


def changed(settings: Any, changes: Mapping[str, Any]) -> Any:
    """Return a copy of a dataclass with nested `changes`, such as `{"lm": {"order": 3}}`."""
    types = {name: kind for name, kind, *_ in fields_of(type(settings))}
    values = {}
    for name, value in changes.items():
        if name not in types:
            raise unknown_option(name, types)
        if is_section(old := getattr(settings, name)) and isinstance(value, Mapping):
            values[name] = changed(old, value)
        elif isinstance(settings, Settings) and not is_section(old):
            values[name] = value  # Constructing the copy checks it.
        else:
            values[name] = Option("", name=name, type=types[name]).checked(value)
    return replace(settings, **values)


def alternatives(kind: Any) -> list[Any]:
    """Return the types that a type allows, apart from `None`."""
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    return [each for each in kinds if each is not NoneType]


def choices(kind: Any) -> list[str]:
    """Return the words that a type allows, through `Literal` or an enumeration."""
    words: list[str] = []
    for each in alternatives(kind):
        if get_origin(each) is Literal:
            words += get_args(each)
        elif isinstance(each, type) and issubclass(each, Enum):
            words += [member.value for member in each]
    return words


def _means_none(value: Any, kind: Any) -> bool:
    """Text stands for `None` only where it could not be a value itself."""
    if not isinstance(value, str) or value not in _WORDS_FOR_NONE or value in choices(kind):
        return False
    is_numeric = all(
        each in (int, float) or get_origin(each) is tuple for each in alternatives(kind)
    )
    return is_numeric and NoneType in get_args(kind)


def _converted(value: Any, kind: Any) -> Any:
    """Return `value` as the type `kind`, or raise `TypeError` or `ValueError`."""
    if (value is None and NoneType in get_args(kind)) or _means_none(value, kind):
        return None
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        for each in alternatives(kind):
            with suppress(TypeError, ValueError):
                return _converted(value, each)
    elif origin is Literal:
        return inner[inner.index(value)]
    elif origin is tuple:
        items = value.replace(",", " ").split() if isinstance(value, str) else list(value)
        kinds: Iterable[Any] = inner[:1] * len(items) if inner[-1] is ... else inner
        return tuple(_converted(item, each) for item, each in zip(items, kinds, strict=True))
    elif origin is list:
        return list(value) if isinstance(value, list | tuple) else [value]
    elif kind in (int, float):
        if isinstance(value, str | (Integral if kind is int else Real)) and value is not True:
            return kind(value)
    elif choices(kind):
        return kind(value)
    elif isinstance(kind, type) and (kind in (str, bool) or dataclasses.is_dataclass(kind)):
        if isinstance(value, kind):
            return value
    else:
        return value  # The job specification checks its own types, such as files.
    raise TypeError(kind)


def check_choice(name: str, value: object, choices: object) -> None:
    """Refuse a `value` that the `Literal` type `choices` does not list."""
    if value not in get_args(choices):
        raise InputError(f"unknown {name} {value!r}", f"use one of: {', '.join(get_args(choices))}")


def check_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a `value` below `low` or above `high`."""
    if not low <= value <= high:
        raise InputError(f"{name} is {value}", f"give a number from {low:g} to {high:g}")
