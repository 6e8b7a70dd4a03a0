"""From an experiment's TOML file to its specification."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_origin

from pydantic import Field, ValidationError

from topoglot.errors import InputError
from topoglot.neural.folder import PREFIX
from topoglot.options import unknown_option
from topoglot.planning import File, Input, Model
from topoglot.text.files import read_lines
from topoglot_tasks.build.spec import BuildSpec
from topoglot_tasks.experiment.spec import Domain, ExperimentSpec, FilePair, Setting
from topoglot_tasks.spec import Part, map_inputs
from topoglot_tasks.train.spec import TrainSpec

M = TypeVar("M", bound=Part)

_MAX_BYTES = 1 << 20
_DOMAIN = "{domain}"
_PLAIN_KEYS = ("title", "runs", "metrics", "lowercase", "tuning")


class _Outline(Part):
    """The sections whose contents are checked one by one."""

    domains: list[str]
    dev: dict[str, Any] | None = None
    test: dict[str, Any]
    systems: dict[str, dict[str, Any]]
    atlases: dict[str, dict[str, Any]] = Field(default_factory=dict)
    settings: list[dict[str, Any]]


def read_experiment(path: Path, root: str) -> ExperimentSpec:
    """Check the whole file. Relative paths in it start at `root`."""
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise InputError("this is too large for an experiment's file", "check the path", path)
    try:
        data = tomllib.loads("\n".join(read_lines(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"this is not valid TOML: {error}", "correct that line", path) from None
    with _within(path, ""):
        sections = {key: data.pop(key) for key in _Outline.model_fields if key in data}
        for key in data.keys() - _PLAIN_KEYS:
            raise unknown_option(key, [*_Outline.model_fields, *_PLAIN_KEYS])
        outline = _build(_Outline, sections)

    def section(kind: type[M], options: Mapping[str, Any], place: str, domain: str = _DOMAIN) -> M:
        with _within(path, place):
            return map_inputs(_build(kind, options), lambda item, _: [_placed(item, root, domain)])

    def model(
        kind: type[M], options: dict[str, Any], place: str, domain: str = _DOMAIN
    ) -> M | Model:
        if "model" not in options:
            return section(kind, options, place, domain)
        return section(_Existing, options, place, domain).model

    domains = []
    for name in outline.domains:
        options = {
            "name": name,
            "dev": None if outline.dev is None else section(FilePair, outline.dev, "dev", name),
            "test": section(FilePair, outline.test, "test", name),
            "systems": {
                key: model(TrainSpec, options, f"systems.{key}", name)
                for key, options in outline.systems.items()
            },
        }
        with _within(path, "domains"):
            domains.append(_build(Domain, options))
    settings = [
        section(Setting, _with_models(options, list(outline.systems)), f"settings[{number}]")
        for number, options in enumerate(outline.settings, 1)
    ]
    atlases = {key: model(BuildSpec, o, f"atlases.{key}") for key, o in outline.atlases.items()}
    with _within(path, ""):
        parts = {"domains": domains, "settings": settings, "atlases": atlases}
        return _build(ExperimentSpec, data | parts)


class _Existing(Part):
    model: Model


def _with_models(setting: dict[str, Any], systems: list[str]) -> dict[str, Any]:
    """`system` stands for both `tables` and `lms`, and may be left out if there is only one."""
    setting = dict(setting)
    system = setting.pop("system", systems[0] if len(systems) == 1 else None)
    return setting if system is None else {"tables": system, "lms": system} | setting


def _placed(item: Input, root: str, domain: str) -> Input:
    """A model that is no path under `root` keeps its name, which may be a registered one."""
    name = item.name.replace(_DOMAIN, domain)
    if _DOMAIN in name:
        raise InputError(f"{_DOMAIN} stands in {name}, but all domains share this", "remove it")
    if isinstance(item, Model) and name.startswith(PREFIX):
        folder = Path(root, name.removeprefix(PREFIX))
        name = f"{PREFIX}{folder}" if folder.exists() else name
    elif "://" not in name and not name.startswith(("/", "~")) and root != ".":
        placed = f"{root.rstrip('/')}/{name}"
        name = placed if isinstance(item, File) or "/" in name or Path(placed).exists() else name
    return type(item)(name=name)


def _build(kind: type[M], options: Mapping[str, Any]) -> M:
    """Validate flat options, as the command line has them, against a model with nested settings."""
    flat = {key.replace("-", "_"): value for key, value in options.items()}
    for key, field in kind.model_fields.items():
        if get_origin(field.annotation) is list and isinstance(flat.get(key), str):
            flat[key] = [flat[key]]
    return kind.model_validate(kind.fields_for(flat))


@contextmanager
def _within(path: Path, place: str) -> Iterator[None]:
    """Say where in the file a fault is."""

    def located(cause: str, fix: str | None, *keys: object) -> InputError:
        where = ".".join(str(key) for key in (place, *keys) if key)
        return InputError(f"{where}: {cause}" if where else cause, fix, path)

    try:
        yield
    except InputError as error:
        raise located(error.cause, error.fix) from None
    except ValidationError as error:
        problem = error.errors()[0]
        if isinstance(cause := problem.get("ctx", {}).get("error"), InputError):
            raise located(cause.cause, cause.fix) from None
        message = problem["msg"].removeprefix("Input ")
        keys = [key for key in problem["loc"] if str(key).isidentifier()]
        raise located(message[:1].lower() + message[1:], "correct it", *keys[-1:]) from None
