"""docs/python.md lists what the packages export, and every name in it is documented."""

import inspect
import pkgutil
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOR_DEVELOPERS = {"topoglot.planning"}
NOT_INSTALLED = set() if find_spec("transformers") else {"topoglot.neural"}


def listed_names():
    """`module:name` for each name in the first column of the table under a module's heading."""
    page = (ROOT / "docs/python.md").read_text()
    for module, section in re.findall(r"^## `(.+)`\n((?:(?!## ).*\n)*)", page, re.MULTILINE):
        if module in NOT_INSTALLED:
            continue
        for cell in re.findall(r"^\|([^|]+)\|", section, re.MULTILINE):
            yield from (f"{module}:{name}" for name in re.findall(r"`(.+?)`", cell))


def exported_names(package):
    """The names in a package's `__all__` and in its call of `lazy_exports`."""
    members = vars(import_module(package))
    names = set(members.get("__all__", ()))
    if "__getattr__" in members:
        names |= set(inspect.getclosurevars(members["__getattr__"]).nonlocals["exports"])
    return names


@pytest.mark.parametrize("name", list(listed_names()))
def test_a_listed_name_imports_and_has_a_docstring(name):
    value = pkgutil.resolve_name(name)
    assert value.__doc__
    # Dataclasses and named tuples without a docstring get their signature as one.
    assert not value.__doc__.startswith(f"{value.__name__}(")


def test_every_export_is_listed():
    engine = ROOT / "engine"
    packages = {".".join(f.parent.relative_to(engine).parts) for f in engine.rglob("__init__.py")}
    listed = [pkgutil.resolve_name(name) for name in listed_names()]
    exports = {
        f"{package}:{name}": getattr(import_module(package), name)
        for package in {*packages, "topoglot_api"} - FOR_DEVELOPERS - NOT_INSTALLED
        for name in exported_names(package)
    }
    assert "topoglot:Atlas" in exports
    missing = [n for n, v in exports.items() if not inspect.ismodule(v) and v not in listed]
    assert not missing, "add these to docs/python.md"
