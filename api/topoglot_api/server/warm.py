"""Models that stay loaded."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from topoglot.errors import InputError, TopoglotError
from topoglot.neural.folder import is_neural
from topoglot.planning import Ref
from topoglot_api.server.admission import Stored, unregistered
from topoglot_storage.artifacts import Store

if TYPE_CHECKING:
    from topoglot.atlas import Atlas
    from topoglot.lm.model import LanguageModel
    from topoglot.translate.loading import Load, Source
    from topoglot.translate.translator import Translator

T = TypeVar("T")
_Key = tuple[Hashable, ...]


class _Slot:
    def __init__(self) -> None:
        self.loading = threading.Lock()
        self.value: Any = None


class WarmModels:
    """The server's `Loader`. Models are kept by artifact, so moving a name invalidates nothing.

    A request holds the objects that it began with. Their files are released with the last holder.
    """

    def __init__(self, store: Store, capacity: int) -> None:
        self._store, self._capacity = store, capacity
        self._slots: OrderedDict[_Key, _Slot] = OrderedDict()
        self._lock = threading.Lock()

    def translators(
        self, systems: Sequence["Source"], atlas: "Source | None"
    ) -> list["Translator"]:
        return [self.translator(system.place, atlas.place if atlas else None) for system in systems]

    def translator(self, system: Stored, atlas: Stored | None) -> "Translator":
        def load() -> "Translator":
            from topoglot.translate.translator import Translator, open_folder

            def open_registered(path: Path) -> Any:
                if system.kind == "upload" and is_neural(path):
                    raise unregistered(system.reference)
                return open_folder(path)

            models = self._model(system, "system", open_registered), atlas and self.atlas(atlas)
            try:
                return Translator.load(*models)
            except TopoglotError as error:  # They do not fit. Its path would be one in the store.
                is_system = error.path == str(models[0].folder)
                error.path = error.path and (system if is_system else atlas or system).reference
                raise

        return self._cached((system.ref, atlas and atlas.ref), load)

    def atlas(self, atlas: Stored) -> "Atlas":
        def load(path: Path) -> "Atlas":
            from topoglot.atlas import Atlas

            loaded = Atlas.load(path)
            _ = loaded.mixture  # Mapping it now keeps `gc` from taking it during a request.
            return loaded

        return self._model(atlas, "atlas", load)

    def entries(
        self, files: Sequence["Source"], load: "Load[T]", languages: tuple[str, str], skip_bad: bool
    ) -> T | dict[str, str]:
        """Return the entries of uploaded files, or those that the request itself holds."""
        if isinstance(files[0].place, dict):
            return files[0].place

        def open_and_load() -> T:
            with ExitStack() as opened:
                paths = [opened.enter_context(self._file(file.place)) for file in files]
                return load(paths, languages, skip_bad)

        key = load, languages, skip_bad, *(file.place.ref for file in files)
        return self._cached(key, open_and_load)

    def texts(self, file: "Source") -> list[str]:
        from topoglot.text.documents import read_documents

        with self._file(file.place) as path:
            return [document.text for document in read_documents(path)]

    def language_model(self, model: Stored) -> "LanguageModel":
        def load(path: Path) -> "LanguageModel":
            from topoglot.lm import formats

            return formats.load(path, self._store.workspace.path)

        if model.kind == "atlas" or (model.kind == "upload" and not model.ref.member):
            return self.atlas(model).mixture
        return self._model(model, "lm", load)

    @contextmanager
    def _file(self, stored: Stored, kind: str = "text") -> Iterator[Path]:
        """Hold something's files. Errors name it by its reference, not by its path."""
        if stored.kind not in (kind, "upload"):
            cause = f"{stored.reference} is another kind of model ({stored.kind}, not {kind})"
            raise InputError(cause, fix="see `topoglot models list`")
        with self._store.open(stored.ref.key, stored.ref.member) as path:
            try:
                yield path
            except TopoglotError as error:
                error.path = error.path and error.path.replace(str(path), stored.reference)
                raise

    def _model(self, stored: Stored, kind: str, load: Callable[[Path], T]) -> T:
        def open_and_load() -> T:
            with ExitStack() as files:
                model = load(files.enter_context(self._file(stored, kind)))
                weakref.finalize(model, files.pop_all().close)
                return model

        return self._cached((kind, stored.ref), open_and_load)

    def _cached(self, key: _Key, load: Callable[[], T]) -> T:
        with self._lock:
            slot = self._slots.setdefault(key, _Slot())
            self._slots.move_to_end(key)
        with slot.loading:
            if slot.value is None:
                try:
                    import_module("topoglot.jit")  # Threads that import Numba at once can deadlock.
                    slot.value = load()
                finally:
                    self._evict(key if slot.value is None else ())
            return slot.value

    def unload_freed(self) -> None:
        """Let go of the models that `gc` has freed, whose text may have been taken down."""
        with self._lock:
            keys = list(self._slots)
        refs = {part for key in keys for part in key if isinstance(part, Ref)}
        freed = {ref for ref in refs if not self._store.manifest(ref.key)}
        with self._lock:
            for key in filter(freed.intersection, keys):
                self._slots.pop(key, None)

    def _evict(self, failed: _Key) -> None:
        with self._lock:
            self._slots.pop(failed, None)
            while len(self._slots) > self._capacity:
                self._slots.popitem(last=False)
