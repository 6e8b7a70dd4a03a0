"""Engines that stand in for a neural model: they cannot be made to copy, and give no links."""

from topoglot import Translator
from topoglot.translate.results import Candidate, Passage


class FunctionEngine:
    places_spans = False
    atlas = None

    def __init__(self, function, languages):
        self.function, self.languages = function, languages

    def translate_segments(self, segments, settings, context=()):
        lines = [[Candidate(s.text and self.function(s.text), 0.0)] for s in segments]
        return [Passage(lines, {}, {})]


def translator_of(function, languages=("de", "en")):
    return Translator(FunctionEngine(function, languages))
