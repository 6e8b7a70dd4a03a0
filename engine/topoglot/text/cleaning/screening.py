"""The cleaning that looks at one document's text alone: repairs, and its language."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from topoglot.text.cleaning.language import can_identify, language_code
from topoglot.text.cleaning.repair import repaired
from topoglot.text.cleaning.settings import CleanSettings
from topoglot.text.documents import Document
from topoglot.text.documents.dropped import Dropped, note_dropped
from topoglot.text.languages import UNDETERMINED
from topoglot.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Screen:
    tokenizer: Tokenizer
    settings: CleanSettings
    dropped: Counter[str]
    names_languages: bool = False  # Whether languages are identified even if none is dropped.
    languages: Counter[str] = field(default_factory=Counter)  # This counts all that are identified.

    def passed(self, documents: Iterable[Document]) -> Iterator[tuple[Document, str]]:
        """Yield each document that stays, with its text repaired, and the code of its language."""
        wanted = self.tokenizer.language
        drops = self.settings.other_languages and can_identify(wanted)
        repairs = self.settings.noise and not self.tokenizer.pretokenized
        for document in documents:
            text = repaired(document.text, wanted) if repairs else document.text
            found = language_code(text, wanted) if drops or self.names_languages else UNDETERMINED
            if found != UNDETERMINED:
                self.languages[found] += 1
            if found not in (wanted, UNDETERMINED):
                if drops:
                    lost = Dropped(document.id, "other language", document.url, detail=found)
                    note_dropped(self.dropped, lost)
                    continue
                text = repaired(document.text, found) if repairs else text
            yield (document if text is document.text else replace(document, text=text)), found
