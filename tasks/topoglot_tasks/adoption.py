"""Giving a name to a model that no job has registered."""

from topoglot.errors import InputError
from topoglot.lm.filetypes import FileType, type_of
from topoglot.planning import Model, Ref
from topoglot_storage.artifacts import missing
from topoglot_storage.records import Version
from topoglot_tasks.backend import Backend
from topoglot_tasks.resolve import share


def adopt(backend: Backend, name: str, model: Model) -> Version:
    """Put a resolved model into the store, and make it the current version of `name`."""
    ref = share(backend, model).ref
    assert ref is not None
    if (kind := "system" if model.neural else _kind_of(backend, ref)) is None:
        cause = "this is neither an atlas, a system nor a language model"
        raise InputError(cause, "give what `--out` wrote", model.name)
    backend.names.check(name, kind)
    place = {"key": ref.key, "member": ref.member}
    with backend.database.write() as connection:
        number, _ = backend.names.register(connection, name, kind, summary={}, **place)
    return backend.names.get(f"{name}@{number}")


def _kind_of(backend: Backend, ref: Ref) -> str | None:
    if (manifest := backend.catalog.find([ref.key]).get(ref.key)) is None:
        raise missing(ref.key)
    if ref.member not in manifest.files:
        kinds = ("atlas", "system")
        return next((k for k in kinds if (ref / f"{k}.json").member in manifest.files), None)
    with backend.store.open(ref.key, ref.member) as path:
        return None if type_of(path) is FileType.OTHER else "lm"
