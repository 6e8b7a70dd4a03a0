"""Opens everything that a translation uses, alike for the command, the job and HTTP."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import topoglot
from topoglot.adapt.settings import TranslationSettings
from topoglot.errors import InputError
from topoglot.text.documents import read_documents
from topoglot.translate.translator import Translator, open_folder
from topoglot.translate.window_translator import WindowTranslator

T = TypeVar("T")
Load = Callable[[list[Path], tuple[str, str], bool], T]  # `load_dictionary` or `load_memory`


class Source(NamedTuple):
    """A model or a file, with the name that its user knows it by."""

    name: str
    place: Any  # Whatever the loader needs to open it.


class Loader(Protocol):
    """Opens sources. A server has its own, which keeps them in memory between requests."""

    def translators(self, systems: Sequence[Source], atlas: Source | None) -> list[Translator]: ...
    def entries(
        self, files: Sequence[Source], load: Load[T], languages: tuple[str, str], skip_bad: bool
    ) -> T | dict[str, str]: ...
    def texts(self, file: Source) -> list[str]: ...


class PathLoader:
    """Opens sources whose places are paths. A system may also be one that is already loaded."""

    def translators(self, systems: Sequence[Source], atlas: Source | None) -> list[Translator]:
        shared = None if atlas is None else topoglot.Atlas.load(atlas.place)
        loaded = (open_folder(s.place) if isinstance(s.place, Path) else s.place for s in systems)
        return [Translator.load(system, shared) for system in loaded]

    def entries(
        self, files: Sequence[Source], load: Load[T], languages: tuple[str, str], skip_bad: bool
    ) -> T:
        return load([file.place for file in files], languages, skip_bad)

    def texts(self, file: Source) -> list[str]:
        return [document.text for document in read_documents(file.place)]


def load_translation(
    loader: Loader,
    settings: TranslationSettings,
    *,
    system: Sequence[Source],
    alternatives: Sequence[Source] = (),
    atlas: Sequence[Source] = (),
    sample: Sequence[Source] = (),
    dictionary: Sequence[Source] = (),
    glossary: Sequence[Source] = (),
    tm: Sequence[Source] = (),
) -> WindowTranslator:
    """Return what translates windows of text with the given models and files.

    Each keyword is an input of a translation job, with the sources that it names. A new kind of
    input needs a field in that job's specification and a keyword here.
    """
    if len(sample) > 1:
        raise InputError(f"the sample names {len(sample)} files", "give the sample as one file")
    systems = [*system, *alternatives]
    texts = loader.texts(sample[0]) if sample else None
    translators = {}
    for source, plain in zip(
        systems, loader.translators(systems, atlas[0] if atlas else None), strict=True
    ):
        plain = plain.with_languages(settings.src_lang, settings.tgt_lang)
        translator, reading = plain.with_sample(texts), (plain.languages, settings.skip_bad)
        if dictionary or glossary or tm:
            from topoglot.dictionary.loading import load_dictionary, load_memory

            offered, required = (
                loader.entries(files, load_dictionary, *reading) if files else None
                for files in (dictionary, glossary)
            )
            memory = loader.entries(tm, load_memory, *reading) if tm else None
            translator = translator.with_terms(offered, required).with_memory(memory)
        translators[source.name] = translator
    return WindowTranslator(translators, settings)
