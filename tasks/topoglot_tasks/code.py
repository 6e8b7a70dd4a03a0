"""Identifies the installed code, so that results of different code are never taken for equal."""

import hashlib
from functools import cache
from pathlib import Path

import topoglot
import topoglot_tasks


@cache
def code_digest() -> str:
    """A digest of the source of the engine and the tasks."""
    digest = hashlib.sha256()
    for package in (topoglot, topoglot_tasks):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
