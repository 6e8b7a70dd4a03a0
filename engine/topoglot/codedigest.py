"""A digest of installed code, for keying whatever that code computes and stores."""

import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import xxhash

ENGINE = Path(__file__).parent

# The libraries whose versions can change a result, spelled as in their `.dist-info` folders.
LIBRARIES = frozenset(
    {
        *("numba", "numpy", "scikit_learn", "scipy"),
        *("fastwarc", "py3langid", "pyarrow", "resiliparse"),
        *("polib", "pyromark"),
        *("pystemmer", "sentencepiece", "simplemma", "snowballstemmer", "stop_words"),
        *("icu4py", "jinja2", "matplotlib", "sacrebleu", "unicode_rbnf"),
    }
)


def digest_of_code(*packages: Path) -> str:
    """Hash the files of `packages` as they are now, with the versions of `LIBRARIES` and Unicode.

    Equal installations give the same 16 hexadecimal digits, wherever and whenever they were made.
    """
    digest = xxhash.xxh3_64(repr((_library_versions(), unicodedata.unidata_version)).encode())
    for package in packages:
        for path in package_files(package):
            with suppress(FileNotFoundError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
                content = file.read()
                digest.update(os.fsencode(f"{path.removeprefix(str(package))} {len(content)} "))
                digest.update(content)
    return digest.hexdigest()


def package_files(folder: Path | str) -> Iterator[str]:
    """The paths of source files and assets, in order, without bytecode or editors' backups.

    They are strings because making hundreds of `Path` objects would slow every command's start.
    """
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
        for name in sorted(names):
            if not name.startswith((".", "#")) and not name.endswith(("~", ".pyc")):
                yield f"{parent}/{name}"


def _library_versions() -> list[tuple[str, str]]:
    """Folder names give the versions far sooner than `importlib.metadata` does."""
    versions: dict[str, str] = {}
    for folder in filter(None, sys.path):
        with suppress(OSError):
            for entry in os.listdir(folder):  # noqa: PTH208
                name, _, version = entry.lower().partition("-")
                if name in LIBRARIES and version.endswith(".dist-info"):
                    versions.setdefault(name, version)
    return sorted(versions.items())
