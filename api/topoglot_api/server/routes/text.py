"""Translating, routing and scoring while the client waits."""

from typing import TYPE_CHECKING, Annotated, Any

import orjson
from fastapi import APIRouter, Response
from pydantic import Field

from topoglot.adapt.settings import Mode, OutputSettings, TranslationSettings
from topoglot.adapt.settings import Routing as Placing
from topoglot.adapt.windows import size_of
from topoglot.translate.streams import Window, render
from topoglot_api.answers import route_texts, score_lines
from topoglot_api.messages import Routing, Score, Translation
from topoglot_api.server.limits import TooLarge
from topoglot_api.server.service import Body, Service, api_router

if TYPE_CHECKING:
    from topoglot.translate.translator import Translator

Reference = Annotated[str, Field(description="`NAME`, `NAME@3`, `job:ID` or `upload:ID`.")]
Texts = Annotated[list[str], Field(max_length=10_000, description="One document each.")]
Terms = Annotated[dict[str, Annotated[str, Field(max_length=1000)]], Field(max_length=10_000)]


class TranslateRequest(Body):
    texts: Texts
    system: Reference
    atlas: Reference | None = None
    adapt: Mode | None = Field(None, description="Default: mix with an atlas, none without.")
    route: Placing = "perplexity"
    dictionary: Reference | None = Field(None, description="An uploaded dictionary file.")
    glossary: Terms | Reference | None = Field(
        None, description="Terms with the translations that they must get, or an uploaded file."
    )
    pop_limit: int | None = Field(None, ge=1, le=5000)
    distortion_limit: int | None = Field(None, ge=0, le=63)
    table_limit: int | None = Field(None, ge=0, le=1000)
    n_best: int | None = Field(None, ge=1, le=100)
    scores: bool = False
    alignments: bool = False


class RouteRequest(Body):
    texts: Texts
    atlas: Reference


class ScoreRequest(Body):
    lines: list[str] = Field(min_length=1, description="One sentence each.")
    model: Reference
    pretokenized: bool = Field(False, description="Split at whitespace only.")


def router(service: Service) -> APIRouter:
    api, limits, models = api_router("text"), service.limits, service.models
    stored, answer = service.admission.stored, service.desk.answer

    @api.post("/translate", response_model=Translation)
    async def translate(request: TranslateRequest) -> Response:
        """Translate each text, line by line, with the domains that fit it."""
        characters = _measured(request.texts, limits.translate_characters)

        def load() -> tuple["Translator", dict[str, Any]]:
            system = stored(request.system)
            atlas = None if request.atlas is None else stored(request.atlas)
            versions = {"system": system.reference, "atlas": atlas and atlas.reference}
            translator = models.translator(system, atlas)
            dictionary, glossary = (
                models.dictionary(stored(terms), translator.system.languages)
                if isinstance(terms, str)
                else terms
                for terms in (request.dictionary, request.glossary)
            )
            return translator.with_terms(dictionary, glossary), versions

        return await answer(load, lambda got: got[1] | _translate(got[0], request), characters)

    @api.post("/route", response_model=Routing)
    async def route(request: RouteRequest) -> Response:
        """The nearest cluster, mixture weights and perplexity of texts in the atlas's language."""
        return await answer(
            lambda: (atlas := stored(request.atlas), models.atlas(atlas)),
            lambda got: Routing(
                atlas=got[0].reference, documents=route_texts(got[1], request.texts)
            ),
            _measured(request.texts, limits.text_characters),
        )

    @api.post("/score", response_model=Score)
    async def score(request: ScoreRequest) -> Response:
        """Perplexity under a language model, or under the total model of an atlas."""
        return await answer(
            lambda: (model := stored(request.model), models.language_model(model)),
            lambda got: score_lines(got[1], got[0].reference, request.lines, request.pretokenized),
            _measured(request.lines, limits.text_characters),
        )

    return api


def _measured(texts: list[str], limit: int) -> int:
    if (characters := size_of(texts) - 1) > limit:
        raise TooLarge(
            f"the text has {characters:,} characters, and this server takes {limit:,} at once",
            fix="send it in parts, or submit a job",
        )
    return characters


def _translate(translator: "Translator", request: TranslateRequest) -> dict[str, Any]:
    from topoglot.translate.system_choice import SystemSelector

    settings = TranslationSettings(
        adapt=request.adapt,
        route=request.route,
        pop_limit=request.pop_limit,
        distortion_limit=request.distortion_limit,
        table_limit=request.table_limit,
        n_best=request.n_best or 1,
        details=request.alignments or request.n_best is not None,
    )
    output = OutputSettings(
        scores=request.scores, alignments=request.alignments, n_best=bool(request.n_best), json=True
    )
    windows = [
        Window(str(index), True, 0, text.replace("\r\n", "\n").split("\n"))
        for index, text in enumerate(request.texts)
    ]
    rendered = render(
        SystemSelector({request.system: translator}, settings).translate_windows(windows), output
    )
    clusters = translator.atlas.clusters if translator.atlas else ()
    names = {str(cluster.id): cluster.name for cluster in clusters}
    own = translator.system.clusters.names if translator.system.clusters else ()
    training = {str(number): name for number, name in enumerate(own, 1)}
    return {"clusters": names, "training_clusters": training} | orjson.loads(b"".join(rendered))
