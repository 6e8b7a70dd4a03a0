"""Text in, translated text out, with the models that fit each document."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import topoglot
from topoglot.adapt.models import Models
from topoglot.adapt.settings import TranslationSettings
from topoglot.adapt.windows import window_characters, windows
from topoglot.errors import InputError
from topoglot.mt import moses
from topoglot.mt.system import System
from topoglot.neural.folder import PREFIX, is_neural, locate, require_extra
from topoglot.text.languages import primary_code
from topoglot.translate.engine import Engine, Segment
from topoglot.translate.formats.reading import check_languages, has_structure, parse_document
from topoglot.translate.layer import Layer, Lookup
from topoglot.translate.neural_engine import NeuralEngine
from topoglot.translate.phrase_engine import PhraseEngine
from topoglot.translate.progress import translate_each
from topoglot.translate.results import Passage
from topoglot.translate.settings import DocumentFormat, DocumentSettings

if TYPE_CHECKING:
    from topoglot.atlas import Atlas
    from topoglot.dictionary.loading import Entries, Pairs
    from topoglot.neural.model import NeuralModel


def open_folder(folder: Path) -> System | NeuralModel:
    """Open a phrase-based system or a neural model, whichever the folder holds."""
    if not is_neural(folder):
        return System.load(folder)
    require_extra()
    from topoglot.neural.model import NeuralModel

    return NeuralModel(folder)


class Translator:
    """Translates text with a system, and optionally an atlas. Threads may share one.

    Args:
        system: A phrase-based system, or another `Engine`, which brings its own atlas.
        atlas: An atlas in the system's target language.
        sample: Lines in the target language to adapt to, instead of to drafts.
    """

    def __init__(
        self,
        system: System | Engine,
        atlas: Atlas | None = None,
        sample: Iterable[str] | None = None,
    ) -> None:
        engine: Engine = PhraseEngine(system, atlas) if isinstance(system, System) else system
        self._layer = Layer(engine if sample is None else engine.with_sample(sample))

    def _with(self, **changes: Any) -> Translator:
        other = copy(self)
        other._layer = replace(self._layer, **changes)
        return other

    @property
    def engine(self) -> Engine:
        return self._layer.engine

    @property
    def languages(self) -> tuple[str, str]:
        return self.engine.languages

    @property
    def atlas(self) -> Atlas | None:
        return self.engine.atlas

    @property
    def system(self) -> System:
        return self._phrase_engine().system

    @property
    def models(self) -> Models:
        return self._phrase_engine().models

    def _phrase_engine(self) -> PhraseEngine:
        if not isinstance(self.engine, PhraseEngine):
            cause = "dictionaries and the choice among systems need phrase-based systems"
            raise InputError(cause, "give a system that `topoglot train` wrote")
        return self.engine

    @classmethod
    def load(
        cls,
        system: str | Path | System | NeuralModel,
        atlas: str | Path | Atlas | None = None,
        sample: Iterable[str] | None = None,
    ) -> Translator:
        """Open a system and an atlas, unless they are open already.

        Args:
            system: A system's folder, a `moses.ini`, whose paths are trusted, or a neural model as
                `hf:HUB_ID` or `hf:FOLDER`.
            atlas: An atlas in the target language.
            sample: Lines in the target language to adapt to, instead of to drafts.

        Returns:
            A translator with these models.
        """
        if isinstance(system, str | Path):
            path = locate(str(system)) if str(system).startswith(PREFIX) else Path(system)
            system = moses.load_system(path) if path.is_file() else open_folder(path)
        if isinstance(atlas, str | Path):
            atlas = topoglot.Atlas.load(atlas)
        if isinstance(system, System):
            return cls(system, atlas, sample)
        return cls(NeuralEngine(system, atlas), sample=sample)

    def with_languages(self, source: str | None, target: str | None) -> Translator:
        """Return a translator between these languages, which a neural model may need to be told."""
        other = copy(self)
        if isinstance(self.engine, NeuralEngine):
            other._layer = replace(self._layer, engine=self.engine.with_languages(source, target))
        for wanted, own in zip((source, target), other.languages, strict=True):
            if wanted and primary_code(wanted) != primary_code(own):
                cause = "this system translates from {} to {}".format(*other.languages)
                raise InputError(cause, "leave out --src-lang and --tgt-lang")
        return other

    def with_sample(self, sample: Iterable[str] | None) -> Translator:
        """Return a translator that adapts to these lines in the target language, if any."""
        return self if sample is None else self._with(engine=self.engine.with_sample(sample))

    def with_terms(
        self, dictionary: Entries | None = None, glossary: Entries | None = None
    ) -> Translator:
        """A translator that may use the `dictionary`, in place of the system's own, and must use
        the `glossary`. Each is a file, files, a `Dictionary`, or a mapping of terms."""
        if not dictionary and not glossary:
            return self
        from topoglot.dictionary import load_dictionary

        other = self
        if dictionary:
            offered = load_dictionary(dictionary, self.languages)
            other = self._with(engine=self._phrase_engine().with_dictionary(offered))
        return (
            other._with(glossary=load_dictionary(glossary, self.languages)) if glossary else other
        )

    def with_memory(self, memory: Pairs | Lookup | None) -> Translator:
        """Return a translator that gives a stored translation for each line that has one.

        Args:
            memory: A file or files that `train --corpus` reads, or a mapping from sources to their
                translations, or a function from a list of sources to their translations or None.
                It wins over the memories that the translator already has. Except with a
                function, a near match is repaired where that is possible.
        """
        if not memory:
            return self
        from topoglot.dictionary.loading import load_memory

        if callable(memory):
            return self._with(memories=(memory, *self._layer.memories))
        loaded = load_memory(memory, self.languages)
        return self._with(
            memories=(loaded.translations, *self._layer.memories),
            near_memories=(loaded, *self._layer.near_memories),
        )

    @overload
    def translate(self, text: str, *, context: str = "", **settings: Any) -> str: ...
    @overload
    def translate(
        self, text: Iterable[str], *, context: str = "", **settings: Any
    ) -> list[str]: ...
    def translate(
        self, text: str | Iterable[str], *, context: str = "", **settings: Any
    ) -> str | list[str]:
        """Translate one document of plain text.

        Args:
            text: Its lines, or a string that holds them.
            context: Surrounding source text, which is adapted to but not translated.
            **settings: The fields of `TranslationSettings`, such as `adapt="total"`.

        Returns:
            One line for each line, in the same form as `text`.
        """
        lines = text.split("\n") if isinstance(text, str) else list(text)
        passages = self.passages(lines, TranslationSettings.from_options(**settings), context)
        translated = [line[0].text for passage in passages for line in passage.lines]
        return "\n".join(translated) if isinstance(text, str) else translated

    def translate_document(self, text: str, format: DocumentFormat, **settings: Any) -> str:
        """Translate a document, and keep its structure.

        Args:
            text: The whole content of a file.
            format: One of `po`, `xliff`, `html`, `markdown`, `srt`, `vtt`, `paragraphs` and `text`.
            **settings: The fields of `TranslationSettings`.

        Returns:
            The content of the translated file.

        Raises:
            InputError: The text is not valid in that format, or states other languages.
        """
        if not has_structure(DocumentSettings(format=format).format):
            return self.translate(text, **settings)
        document = parse_document(text, format, Path(format))
        chosen = TranslationSettings.from_options(**settings)
        languages = self.with_languages(chosen.src_lang, chosen.tgt_lang).languages
        check_languages(document.languages, languages, format)
        passages = self.passages([unit.segment for unit in document.units], chosen)
        return document.translated([line[0] for p in passages for line in p.lines], languages)

    def passages(
        self, lines: Sequence[str | Segment], settings: TranslationSettings, context: str = ""
    ) -> list[Passage]:
        """Translate one document, with scores, checks, alternatives and the domains used."""
        texts, around = [x if isinstance(x, str) else x.text for x in lines], context.splitlines()
        chosen = self.with_languages(settings.src_lang, settings.tgt_lang)
        cuts = windows(texts, window_characters(isinstance(self.engine, NeuralEngine)))
        parts = translate_each(lambda w: chosen.translate_window(lines[w], settings, around), cuts)
        return [passage for part in parts for passage in part]

    def translate_window(
        self,
        lines: Sequence[str | Segment],
        settings: TranslationSettings,
        context: Sequence[str] = (),
    ) -> list[Passage]:
        """Translate one of a document's `windows`."""
        return self._layer.translate(lines, settings, context)
