"""Translates the windows of any documents, each with the system that suits it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from topoglot.adapt.settings import TranslationSettings
from topoglot.translate.formats.reading import check_languages
from topoglot.translate.progress import translate_each
from topoglot.translate.streams import Translated, Window
from topoglot.translate.system_choice import SystemSelector
from topoglot.translate.translator import Translator


class WindowTranslator:
    """What the command, the job and HTTP translate with. The keys are the systems' names."""

    def __init__(self, translators: Mapping[str, Translator], settings: TranslationSettings):
        self.translators, self._settings = dict(translators), settings
        self._selector = SystemSelector(translators, settings) if len(translators) > 1 else None

    def translate_windows(self, windows: Sequence[Window]) -> list[Translated]:
        """Translate the windows in parallel."""

        def translate(window: Window) -> Translated:
            name = self._selector.choose(window.lines) if self._selector else None
            translator = self.translators[name or next(iter(self.translators))]
            check_languages(window.languages, translator.languages, window.id)
            passages = translator.translate_window(
                window.segments(), self._settings, window.context
            )
            window = replace(window, languages=translator.languages, drafts=None)
            return window, [replace(passage, system=name) for passage in passages]

        return translate_each(translate, windows)
