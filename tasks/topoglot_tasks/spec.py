"""The base of job specifications: what the command line and the HTTP API both accept."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, model_validator

from topoglot.errors import InputError
from topoglot.options import changed, nested, option, options_of
from topoglot.planning import File, Input
from topoglot_tasks.settings import parse_size

T = TypeVar("T")

Files = Annotated[list[File], Field(min_length=1)]
LANGUAGE_PATTERN = r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3}$"
LanguageTag = Annotated[str, Field(pattern=LANGUAGE_PATTERN)]


class Part(BaseModel):
    """A piece of a specification."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """Validate flat options or whole sections, naming a wrong one as the command line does."""
        try:
            return cls.model_validate(cls.fields_for(options))
        except ValidationError as error:
            problem = error.errors()[0]
            if isinstance(cause := problem.get("ctx", {}).get("error"), InputError):
                raise cause from None
            message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            names = [part for part in problem["loc"] if str(part).isidentifier()]
            names = [name for name in names if name not in ("int", "float", "str")]
            option = f"--{str(names[-1]).replace('_', '-')}: " if names else ""
            raise InputError(option + message[:1].lower() + message[1:]) from None

    @classmethod
    def fields_for(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values that flat options give the fields, before validation."""
        values = nested(cls, cls.completed(options))
        for name, value in values.items():
            default = cls.model_fields[name].default
            if isinstance(value, Mapping) and isinstance(default, Part):
                values[name] = default.fields_for(value)
            elif isinstance(value, Mapping) and dataclasses.is_dataclass(default):
                values[name] = changed(default, value)
        return values

    @classmethod
    def completed(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return flat options with those that they imply. Subclasses add their own rules."""
        return options

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        for each in options_of(type(self)).values():
            if each.limits and len(each.path) == 1:
                each.checked(getattr(self, each.path[0]))
        return self

    def extract(self, settings: type[T]) -> T:
        """Return the engine's settings whose fields this has through `with_fields_of`."""
        return settings(**{name: getattr(self, name) for name in get_type_hints(settings)})


class Spec(Part):
    kind: ClassVar[str]  # Its name in the registry.
    planner: ClassVar[str]  # "module:function", imported only where the job is planned.
    produces: ClassVar[str]  # One of `outputs.FOLDER_KINDS`, or the kind of one file: "lm", "text".


def with_fields_of(settings: Any) -> Any:
    """Return a base class that gives a specification every field of the engine's `settings`."""
    types = get_type_hints(settings)
    fields: dict[str, Any] = {
        field.name: (types[field.name], Field(field.default, **field.metadata))
        for field in dataclasses.fields(settings)
    }
    return create_model(f"{settings.__name__}Fields", __base__=Part, **fields)


def atlas_argument() -> Any:
    return option(..., "An atlas's path or name.", "ATLAS", argument=True)


def system_argument() -> Any:
    return option(..., "A system's path or name.", "SYSTEM", argument=True)


def ranks_option() -> Any:
    return option(1, "The number of MPI ranks that train the map.", limits=(1, 4096))


def size_option(help: str) -> Any:
    def parse(text: str) -> int:
        return parse_size(text, "--size")

    return option(None, help, "SIZE", flag="--size", limits=(1, 2**56), parse=parse)


def map_inputs(value: T, convert: Callable[[Any, bool], list[Any]]) -> T:
    """Copy `value` with each `Input` replaced by what `convert(input, in_a_list)` gives.

    Outside a list, `convert` must give exactly one.
    """
    result: Any = value
    if isinstance(value, Input):
        (result,) = convert(value, False)
    elif isinstance(value, BaseModel):
        result = value.model_copy(update={name: map_inputs(item, convert) for name, item in value})
    elif isinstance(value, dict):
        result = {name: map_inputs(item, convert) for name, item in value.items()}
    elif isinstance(value, list | tuple):
        items = []
        for item in value:
            items += convert(item, True) if isinstance(item, Input) else [map_inputs(item, convert)]
        result = type(value)(items)
    return result


def inputs_of(value: Any) -> list[Input]:
    found: list[Input] = []

    def note(item: Input, _: bool) -> list[Input]:
        found.append(item)
        return [item]

    map_inputs(value, note)
    return found
