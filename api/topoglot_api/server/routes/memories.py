"""Named translation memories, which hold from the next request on."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import Field

from topoglot.text.languages import primary_code
from topoglot_api.server.service import Body, Service, api_router
from topoglot_storage.memories import Memories, MemoryPair, MemorySize
from topoglot_tasks.spec import LANGUAGE_PATTERN, LanguageTag

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"

Name = Annotated[str, Path(pattern=NAME_PATTERN)]
# PostgreSQL cannot store the character NUL.
Sentence = Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]


class NewPair(Body):
    source: Sentence
    target: Sentence


class NewPairs(Body):
    src_lang: LanguageTag
    tgt_lang: LanguageTag
    pairs: list[NewPair] = Field(min_length=1, max_length=10_000)


def direction(source: str, target: str) -> tuple[str, str]:
    """Return the languages that pairs are filed under, which have no region."""
    return primary_code(source), primary_code(target)


def router(service: Service) -> APIRouter:
    api, memories = api_router("memories"), Memories(service.backend.database)

    @api.get("/memories")
    def list_memories() -> list[MemorySize]:
        return memories.sizes()

    @api.post("/memories/{name}")
    def add_pairs(name: Name, new: NewPairs) -> list[MemoryPair]:
        """Add pairs to a memory, which is made if need be. They replace earlier translations."""
        pairs = [(pair.source, pair.target) for pair in new.pairs]
        memories.add(name, direction(new.src_lang, new.tgt_lang), pairs)
        return [MemoryPair(source=source, target=target) for source, target in pairs]

    @api.get("/memories/{name}")
    def list_pairs(
        name: Name,
        src_lang: Annotated[str, Query(pattern=LANGUAGE_PATTERN)],
        tgt_lang: Annotated[str, Query(pattern=LANGUAGE_PATTERN)],
        offset: Annotated[int, Query(ge=0, le=1 << 31)] = 0,
        limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    ) -> list[MemoryPair]:
        memories.require(name)
        return memories.pairs(name, direction(src_lang, tgt_lang), offset, limit)

    @api.delete("/memories/{name}")
    def remove_memory(name: Name) -> list[MemorySize]:
        removed = [size for size in memories.sizes() if size.name == name]
        memories.remove(name)
        return removed

    return api
