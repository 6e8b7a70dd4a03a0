"""Translating, routing and scoring while the client waits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_origin

import orjson
from fastapi import APIRouter, Response
from pydantic import Field, create_model

from topoglot.adapt.windows import size_of
from topoglot.options import Option, options_of
from topoglot.translate.formats.reading import has_structure, parse_document
from topoglot.translate.streams import Window, render
from topoglot_api.answers import route_texts, score_lines
from topoglot_api.messages import Routing, Score, Translation
from topoglot_api.server.limits import TooLarge
from topoglot_api.server.routes.memories import NAME_PATTERN, direction
from topoglot_api.server.service import Body, Service, api_router
from topoglot_storage.memories import Memories
from topoglot_tasks.translate.spec import Translating, TranslationInputs

if TYPE_CHECKING:
    from topoglot.translate.window_translator import WindowTranslator

Reference = Annotated[
    str, Field(min_length=1, description="`NAME`, `NAME@3`, `job:ID` or `upload:ID`.")
]
References = Annotated[list[Reference], Field(max_length=63)]
Texts = Annotated[list[str], Field(max_length=10_000, description="One document each.")]
Terms = Annotated[dict[str, Annotated[str, Field(max_length=1000)]], Field(max_length=10_000)]

# A client waits for the answer, so the search is held to narrower limits than in a job.
_GREATEST = {"pop_limit": 5000, "table_limit": 1000, "n_best": 100}
_CONTEXT_CHARACTERS = 1_000_000  # This limits the context's size times the number of texts.
_TERM_INPUTS = ("dictionary", "glossary", "tm")  # These may hold the entries themselves.


def _request_field(option: Option) -> tuple[Any, Any]:
    """Return the type and the declaration of an option's field. Files become references."""
    kind, default = option.type, option.default
    limits: dict[str, Any] = {}
    if option.name in TranslationInputs.model_fields:
        kind = Reference | References if get_origin(kind) is list else Reference
        kind = Terms | kind if option.name in _TERM_INPUTS else kind
    if option.limits:
        limits = {"ge": option.limits[0], "le": _GREATEST.get(option.name, option.limits[1])}
    if option.name == "n_best":
        default = None  # Giving any number, even 1, asks for the lists.
    kind = kind | None if default is None else kind
    return kind, Field(default, description=option.help, **limits)


_FIELDS: dict[str, Any] = {
    name: _request_field(each)
    for name, each in options_of(Translating).items()
    if name != "jsonl"  # The answer always has a record per document.
}
TranslateRequest: Any = create_model(
    "TranslateRequest",
    __base__=Body,
    texts=(Texts, ...),
    context=(str, Field("", description="Surrounding source text, to adapt to.")),
    memory=(str | None, Field(None, pattern=NAME_PATTERN, description="A named memory to use.")),
    **_FIELDS,
)


class RouteRequest(Body):
    texts: Texts
    atlas: Reference


class ScoreRequest(Body):
    lines: list[str] = Field(min_length=1, description="One sentence each.")
    model: Reference
    pretokenized: bool = Field(False, description="Split at whitespace only.")


def router(service: Service) -> APIRouter:
    api, limits, models = api_router("text"), service.limits, service.models
    stored, answer = service.admission.stored, service.executor.answer

    @api.post("/translate", response_model=Translation)
    async def translate(request: TranslateRequest) -> Response:
        """Translate each text, as lines or in its `format`, with the domains that fit it."""
        size = measured(
            [*request.texts, *filter(None, [request.context])], limits.translate_characters
        )
        return await answer(lambda: prepared(service, request), lambda work: work(), size)

    @api.post("/route", response_model=Routing)
    async def route(request: RouteRequest) -> Response:
        """Give each text's nearest cluster, mixture weights and perplexity."""
        return await answer(
            lambda: (atlas := stored(request.atlas), models.atlas(atlas)),
            lambda got: Routing(
                atlas=got[0].reference, documents=route_texts(got[1], request.texts)
            ),
            measured(request.texts, limits.text_characters),
        )

    @api.post("/score", response_model=Score)
    async def score(request: ScoreRequest) -> Response:
        """Score the lines with a language model, or with the total model of an atlas."""
        return await answer(
            lambda: (model := stored(request.model), models.language_model(model)),
            lambda got: score_lines(got[1], got[0].reference, request.lines, request.pretokenized),
            measured(request.lines, limits.text_characters),
        )

    return api


def measured(texts: list[str], limit: int) -> int:
    if (characters := size_of(texts) - 1) > limit:
        raise TooLarge(
            f"the text has {characters:,} characters, and this server takes {limit:,} at once",
            fix="send it in parts, or submit a job",
        )
    return characters


def prepared(service: Service, request: TranslateRequest) -> Callable[[], dict[str, Any]]:
    """Load what a request needs, and return a function that computes its answer."""
    from topoglot.translate.loading import Source, load_translation

    options = request.model_dump(exclude={"texts", "context", "memory"}, exclude_none=True)
    terms = {n: options.pop(n) for n in _TERM_INPUTS if isinstance(options.get(n), dict)}
    chosen = Translating.from_options(options | {"json": True})
    sources = {
        kind: [Source(each.name, service.admission.stored(each.name)) for each in group]
        for kind, group in chosen.inputs().items()
    } | {kind: [Source(kind, entries)] for kind, entries in terms.items() if entries}
    versions = {
        kind: sources[kind][0].place.reference if sources[kind] else None
        for kind in ("system", "atlas")
    }
    selector = load_translation(service.models, chosen.settings, **sources)
    if request.memory:
        memories = Memories(service.backend.database)
        memories.require(request.memory)
        for name, translator in selector.translators.items():
            lookup = partial(_stored_translations, memories, request.memory, translator.languages)
            selector.translators[name] = translator.with_memory(lookup)
    return lambda: versions | _translate(selector, request.texts, chosen, request.context)


def _stored_translations(
    memories: Memories, name: str, languages: tuple[str, str], sources: Sequence[str]
) -> list[str | None]:
    from topoglot.dictionary.memory import Memory

    found = memories.matches(name, direction(*languages), sources)
    return Memory.from_pairs(found.items()).translations(sources)


def _translate(
    selector: "WindowTranslator", texts: list[str], chosen: Translating, context: str
) -> dict[str, Any]:
    from topoglot.translate.phrase_engine import PhraseEngine

    format_, windows, originals = chosen.reading.format, [], []
    for index, text in enumerate(texts):
        if has_structure(format_):
            originals.append(parse_document(text, format_, Path(f"texts.{index}")))
            window = Window.of_document(originals[-1], str(index), is_record=True)
        else:
            window = Window(str(index), True, 0, text.replace("\r\n", "\n").split("\n"))
        windows.append(replace(window, context=context.splitlines()))
    if len(texts) * len(context) > _CONTEXT_CHARACTERS:
        cause = f"the context would be read once for each of the {len(texts):,} texts"
        raise TooLarge(cause, fix="send less context, or send the texts as the lines of one")
    rendered = render(selector.translate_windows(windows), chosen.output, originals=originals)
    translator = next(iter(selector.translators.values()))
    clusters = translator.atlas.clusters if translator.atlas else ()
    names = {str(cluster.id): cluster.name for cluster in clusters}
    system = translator.system if isinstance(translator.engine, PhraseEngine) else None
    own = system.clusters.names if system and system.clusters else ()
    training = {str(number): name for number, name in enumerate(own, 1)}
    return {"clusters": names, "training_clusters": training} | orjson.loads(b"".join(rendered))
