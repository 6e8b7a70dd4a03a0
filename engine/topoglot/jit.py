"""How every kernel is compiled and cached.

Compiled code allocates nothing and counts no references: the Python wrapper allocates. That makes
passing arrays and tuples of arrays free, and lets threads share a model without contention.
"""

import hashlib
import logging
import os
import re
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding as llvm
from numba.core import config, event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.types.misc import unliteral
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from topoglot\.([\w.]+) import", re.MULTILINE)
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CHOOSING_FOLDER = threading.RLock()  # Tasks on two threads may import kernels at once.


class _CacheFiles:
    """A kernel's machine code in `folder`, with a file of its own for each signature.

    Numba would number the signatures in one index, where processes that compile at once can mix
    them up. It would also tie the files to the path and time of the source, not to its content.
    """

    def __init__(self, folder: str, name: str) -> None:
        self._folder, self._name = folder, name

    def load(self, key: Any) -> Any:
        return self._file(key).load(key)

    def save(self, key: Any, data: Any) -> None:
        # The last field has the Python environments of the callees. Kernels never use those of
        # Numba's own functions, and loading them would import much of its compiler.
        kept = [env for env in data[-1] if not env.globals["__name__"].startswith("numba.")]
        self._file(key).save(key, (*data[:-1], kept))

    def _file(self, key: Any) -> IndexDataCacheFile:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return IndexDataCacheFile(self._folder, f"{self._name}-{digest}", source_stamp=None)


class _QuickCache(FunctionCache):
    """Loads machine code without first importing all that Numba can compile, SciPy included.

    Nor is Numba's allocator compiled, which kernels never call. This relies on Numba's private
    interface, so `pyproject.toml` caps its version, and `test_jit.py` fails if that changes.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_path = config.CACHE_DIR
        name = f"{function.__module__}.{self._impl.filename_base}"
        self._cache_file = _CacheFiles(self._cache_path, name)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: F, **options: Any) -> F:
    """Compile `function` for calls from Python, without the GIL, and cache it on disk."""
    with _CHOOSING_FOLDER:
        users_folder = config.CACHE_DIR
        config.CACHE_DIR = str(_cache_root() / _fingerprint(Path(function.__code__.co_filename)))
        try:
            compiled = numba.njit(**_OPTIONS | options)(function)
            if not config.DISABLE_JIT:
                compiled._cache = _QuickCache(function)
            return compiled
        finally:
            config.CACHE_DIR = users_folder


def subroutine(function: F, **options: Any) -> F:
    """Compile `function` for calls from kernels only. It has no entry point for Python."""
    compiled = numba.njit(no_cpython_wrapper=True, **_OPTIONS | options)(function)
    if not config.DISABLE_JIT:
        # Numba would otherwise compile one copy per constant argument.
        resolve = compiled.get_call_template
        compiled.get_call_template = lambda args, kws: resolve([*map(unliteral, args)], kws)
    return compiled


def inline(function: F, **options: Any) -> F:
    """A `subroutine` that is always inlined."""
    return subroutine(function, forceinline=True, **options)


@cache
def _cache_root() -> Path:
    """The first writable folder of: the user's setting, the user's cache, a temporary one."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("topoglot") / "kernels")
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return Path(tempfile.mkdtemp(prefix="topoglot-kernels-"))
    return root


@cache
def _source(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


@cache
def _processor() -> str:
    """The CPU that Numba compiles for. Nodes of several types can share one home folder."""
    features = config.CPU_FEATURES
    if features is None:
        features = llvm.get_host_cpu_features().flatten()
    return f"{config.CPU_NAME or llvm.get_host_cpu_name()} {features}"


@cache
def _fingerprint(path: Path) -> str:
    """Hash a module with those it imports by `from topoglot.x import`, at any depth.

    Numba notices changes to a kernel's own file only, and would keep running stale callees.
    """
    digest = hashlib.sha256(f"{numba.__version__} {config.BOUNDSCHECK} {_processor()}".encode())
    paths = [path]
    for current in paths:
        digest.update(_source(current))
        for name in _IMPORT.findall(_source(current)):
            imported = _PACKAGE / f"{name.decode().replace('.', '/')}.py"
            if imported not in paths:
                paths.append(imported)
    return digest.hexdigest()[:16]


class _CompileNotice(event.Listener):
    """Says once per process why the first run is slow."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and str(started.data["dispatcher"].__module__).startswith("topoglot"):
            self.told = True
            logging.getLogger("topoglot").info("Compiling kernels; this happens only once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
