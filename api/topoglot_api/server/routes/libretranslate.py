"""The API of LibreTranslate, which translation tools and browser extensions speak.

Its clients send the token in the body, as `api_key`, so these routes check it themselves. They
accept no cookie, and may therefore be called from any web page.
"""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool

from topoglot.errors import InputError, TopoglotError
from topoglot.text.languages import ENGLISH_NAMES, primary_code
from topoglot_api.server.problems import Json, Unauthorized, describe
from topoglot_api.server.routes.memories import NAME_PATTERN, Sentence, direction
from topoglot_api.server.routes.text import Reference, Texts, TranslateRequest, measured, prepared
from topoglot_api.server.service import Service
from topoglot_storage.memories import Memories
from topoglot_storage.records import Version

T = TypeVar("T", bound=BaseModel)

_ANY_PAGE = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Content-Type, Authorization",
}
_STATUSES = {401: 403, 404: 400, 413: 400, 422: 400}  # These are the ones that its clients know.


class _Text(BaseModel):
    q: str | Texts

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class _Translate(_Text):
    source: str = "auto"
    target: str
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(0, ge=0, le=20)
    # The rest are topoglot's own.
    context: str = ""
    system: Reference | None = None
    atlas: Reference | None = None
    memory: Annotated[str, Field(pattern=NAME_PATTERN)] | None = None


class _Suggest(BaseModel):
    q: Sentence
    s: Sentence
    source: str
    target: str


class _Offer:
    """The systems and atlases that names point at, by their languages."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._languages: dict[tuple[str, str], tuple[str, str] | None] = {}

    def _current(self, kind: str) -> list[Version]:
        versions = (
            v for v in self._service.backend.names.versions() if v.current and v.kind == kind
        )
        return sorted(versions, key=lambda version: -version.created_at)

    def systems(self) -> dict[tuple[str, str], Version]:
        """Return the newest system of each direction."""
        found: dict[tuple[str, str], Version] = {}
        for version in self._current("system"):
            if (key := (version.key, version.member)) not in self._languages:
                try:
                    languages = (
                        version.summary.get("languages") or self._load(version, None).languages
                    )
                    self._languages[key] = direction(*languages)
                except InputError:  # A multilingual model states no languages.
                    self._languages[key] = None
            if pair := self._languages[key]:
                found.setdefault(pair, version)
        return found

    def system(self, source: str, target: str) -> Version:
        if found := self.systems().get(direction(source, target)):
            return found
        raise InputError(f"no system translates from {source} to {target}", "see /languages")

    def atlas(self, system: Version, target: str) -> str | None:
        """Return the newest atlas that suits the system, if there is one."""
        for version in self._current("atlas"):
            with suppress(InputError):
                if primary_code(version.summary.get("language") or target) == primary_code(target):
                    self._load(system, version).with_languages(None, target)
                    return str(version)
        return None

    def _load(self, system: Version, atlas: Version | None) -> Any:
        stored = self._service.admission.stored
        return self._service.models.translator(
            stored(str(system)), stored(str(atlas)) if atlas else None
        )


def router(service: Service) -> APIRouter:
    api, offer = APIRouter(include_in_schema=False), _Offer(service)
    memories, limits = Memories(service.backend.database), service.limits

    def route(method: str, path: str) -> Callable[[Callable[[Request], Awaitable[Response]]], None]:
        def add(handle: Callable[[Request], Awaitable[Response]]) -> None:
            async def answer(request: Request) -> Response:
                try:
                    response = await handle(request)
                except (TopoglotError, RequestValidationError) as error:
                    status, problem = describe(error)
                    message = "; ".join(filter(None, (problem.cause, problem.fix)))
                    response = Json({"error": message}, _STATUSES.get(status, status))
                response.headers.update(_ANY_PAGE)
                return response

            name = f"libretranslate_{handle.__name__}"
            api.add_api_route(path, answer, methods=[method], name=name)
            api.add_api_route(
                path, lambda: Response(headers=_ANY_PAGE), methods=["OPTIONS"], name=name
            )

        return add

    async def fields(request: Request, model: type[T]) -> T:
        """Return a request's fields, from JSON, a form or the query, once its token is checked."""
        given: Any = dict(request.query_params)
        if "json" in request.headers.get("content-type", ""):
            try:
                given |= orjson.loads(await request.body())
            except (TypeError, ValueError):
                raise InputError("the body is not a JSON object") from None
        else:
            async with request.form(max_files=0) as form:
                given |= form
                given |= {"q": several} if len(several := form.getlist("q")) > 1 else {}
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        if not service.access.is_token(str(given.get("api_key") or bearer)):
            raise Unauthorized(
                "the API key is missing or wrong", "send the server's token as api_key"
            )
        return _validated(model, given)

    @route("GET", "/languages")
    async def languages(request: Request) -> Response:
        pairs = await run_in_threadpool(offer.systems)
        return Json(
            [
                {
                    "code": code,
                    "name": ENGLISH_NAMES.get(code, code),
                    "targets": sorted(t for s, t in pairs if s == code),
                }
                for code in sorted({code for pair in pairs for code in pair})
            ]
        )

    @route("POST", "/detect")
    async def detect(request: Request) -> Response:
        text = "\n".join((await fields(request, _Text)).texts)
        size = measured([text], limits.translate_characters)
        return await service.executor.answer(
            lambda: {code for pair in offer.systems() for code in pair},
            lambda likely: [_detected(text, likely=likely)],
            size,
        )

    @route("POST", "/suggest")
    async def suggest(request: Request) -> Response:
        pair = await fields(request, _Suggest)
        system = await run_in_threadpool(offer.system, pair.source, pair.target)
        languages = direction(pair.source, pair.target)
        await run_in_threadpool(memories.add, system.name, languages, [(pair.q, pair.s)])
        return Json({"success": True})

    @route("POST", "/translate")
    async def translate(request: Request) -> Response:
        asked = await fields(request, _Translate)
        size = measured([*asked.texts, asked.context], limits.translate_characters + 1)

        def load() -> tuple[Callable[[], dict[str, Any]], dict[str, Any] | None]:
            source, target, detected = asked.source, primary_code(asked.target), None
            if source == "auto":
                offered = [s for s, t in offer.systems() if t == target]
                detected = _detected(
                    "\n".join([*asked.texts, asked.context]), among=[*offered, target]
                )
                source = detected["language"]
            if primary_code(source) == target and any(t == target for _, t in offer.systems()):
                return lambda: {"documents": [{"text": text} for text in asked.texts]}, detected
            options = asked.model_dump(include={"format", "context", "system", "atlas", "memory"})
            if asked.system is None:
                system = offer.system(source, asked.target)
                options |= {
                    "system": str(system),
                    "atlas": asked.atlas or offer.atlas(system, asked.target),
                }
                with suppress(TopoglotError):
                    memories.require(system.name)
                    options["memory"] = asked.memory or system.name
            if asked.alternatives and asked.format == "text":
                options["n_best"] = asked.alternatives + 1
            own = _validated(
                TranslateRequest,
                dict(texts=asked.texts, src_lang=source, tgt_lang=asked.target, **options),
            )
            return prepared(service, own), detected

        def work(
            loaded: tuple[Callable[[], dict[str, Any]], dict[str, Any] | None],
        ) -> dict[str, Any]:
            documents = loaded[0]()["documents"]
            columns = {"translatedText": [document["text"] for document in documents]}
            if asked.alternatives:
                columns["alternatives"] = [_alternatives(document) for document in documents]
            if loaded[1]:
                columns["detectedLanguage"] = [loaded[1]] * len(documents)
            return (
                {key: row[0] for key, row in columns.items()}
                if isinstance(asked.q, str)
                else columns
            )

        return await service.executor.answer(load, work, size)

    return api


def _validated(model: type[T], fields: dict[str, Any]) -> T:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def _detected(text: str, **candidates: Collection[str]) -> dict[str, Any]:
    from topoglot.translate.detection import likeliest_language

    language, probability = likeliest_language(text, **candidates)
    return {"language": language, "confidence": round(100 * probability, 1)}


def _alternatives(document: dict[str, Any]) -> list[str]:
    """Return the second best of every line as one text, then the third best, and so on."""
    lines = document.get("n_best", [])
    ranks = range(1, max(map(len, lines), default=0))
    texts = ("\n".join(line[min(rank, len(line) - 1)]["text"] for line in lines) for rank in ranks)
    return [text for text in dict.fromkeys(texts) if text != document["text"]]
