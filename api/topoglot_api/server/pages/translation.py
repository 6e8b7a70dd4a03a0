"""The translation page, the models that it offers, and loading the example into an empty server."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import orjson
from fastapi import APIRouter, Response

from topoglot.errors import InputError
from topoglot.planning import File
from topoglot_api.example import ATLAS_NAME, EXAMPLE, SYSTEM_NAME
from topoglot_api.server.pages.rendering import render
from topoglot_api.server.routes.jobs import status_of
from topoglot_api.server.service import Service
from topoglot_storage.records import Job, Version
from topoglot_tasks.registry import spec_types
from topoglot_tasks.resolve import Resolver

# The example has a job for each of these names, with its kind and its files by option.
_EXAMPLE_JOBS = {
    ATLAS_NAME: ("build", {"crawl": "crawl.jsonl"}),
    SYSTEM_NAME: ("train", {"src": "train.de", "tgt": "train.en"}),
}
_EXAMPLE_TEXT = EXAMPLE / "test" / "park.de"
_JOBS_SEARCHED = 100


def router(service: Service) -> APIRouter:
    pages, backend, loading = APIRouter(), service.backend, threading.Lock()

    @lru_cache(maxsize=4096)
    def traits(kind: str, key: str, member: str) -> dict[str, Any]:
        """Read a model's languages, and what it can adapt, from its manifest."""
        name = f"{member}/{kind}.json".removeprefix("/")
        with backend.store.open(key, name) as path:
            manifest = orjson.loads(path.read_bytes())
        if kind == "atlas":
            has_models = bool(manifest.get("components", True))
            return {"language": manifest["tokenizer"]["language"], "hasModels": has_models}
        sides = {side: manifest[f"{side}_tokenizer"]["language"] for side in ("source", "target")}
        return sides | {"clustered": bool(manifest.get("clusters"))}

    def offered(versions: Sequence[Version], kind: str) -> list[dict[str, Any]]:
        found = []
        for version in (each for each in versions if each.kind == kind):
            try:
                known = traits(kind, version.key, version.member)
            except (InputError, OSError, LookupError, TypeError, ValueError):
                known = {}  # Translating with it will say what is wrong.
            found.append({"name": version.name if version.current else str(version)} | known)
        return found

    def example_jobs() -> dict[str, Job]:
        """Return the latest job for each of the example's names that is not registered yet."""
        missing = [name for name in _EXAMPLE_JOBS if backend.names.find(name) is None]
        recent = backend.jobs.recent(_JOBS_SEARCHED)[::-1] if missing else []
        return {job.name: job for job in recent if job.name and job.name in missing}

    @pages.get("/translate")
    def translate_page(example: str | None = None) -> Response:
        jobs = example_jobs() if example is not None else {}
        versions = backend.names.versions()
        versions.sort(key=lambda each: (not each.current, each.name, -each.version))
        models = {"systems": offered(versions, "system"), "atlases": offered(versions, "atlas")}
        choices = None
        if example is not None and set(_EXAMPLE_JOBS) <= {each.name for each in versions}:
            text = _EXAMPLE_TEXT.read_text(encoding="utf-8").strip()
            choices = {"system": SYSTEM_NAME, "atlas": ATLAS_NAME, "adapt": "mix", "text": text}
        unfinished = [status_of(backend.jobs, job) for job in jobs.values() if not job.result]
        return render("translate", models=models, example=choices, example_jobs=unfinished)

    @pages.post("/example")
    def load_example() -> dict[str, list[str]]:
        """Start the jobs for whichever of the example's models is neither there nor on its way."""
        started = []
        with loading:
            running = {name for name, job in example_jobs().items() if job.state == "running"}
            for name, (kind, files) in _EXAMPLE_JOBS.items():
                if name not in running and backend.names.find(name) is None:
                    inputs = {
                        option: [File(name=f"example/{file}", location=str(EXAMPLE / file))]
                        for option, file in files.items()
                    }
                    spec = Resolver(backend).resolve(spec_types()[kind].from_options(inputs))
                    started.append(service.runner.submit(spec, name, None))
        return {"jobs": started}

    return pages
