"""Uploads and downloads, streamed through the disk."""

import asyncio
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import quote
from weakref import WeakValueDictionary

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from topoglot.errors import InputError
from topoglot_api.messages import UPLOAD, Listing, Received, Upload, is_plain_path
from topoglot_api.server.archives import zipped
from topoglot_api.server.service import Body, Service, api_router
from topoglot_api.server.uploads import ID_PATTERN
from topoglot_storage.errors import NotFound

_BYTES = "application/octet-stream"
_BINARY = {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}
_WRITE_BYTES = 4 << 20

Filename = Annotated[str, Query(description="Such as train.de.gz; it tells the format.")]


class ModelFiles(Body):
    files: dict[str, str] = Field(
        min_length=1, max_length=100_000, description="Uploads, by their paths in the model."
    )
    entry: str = Field("", description="The main file, unless the model is the whole folder.")


class StoredFile(FileResponse):
    """One file of a model or result, which stays on this disk until it has been sent."""

    chunk_size = 1 << 20

    def __init__(
        self,
        service: Service,
        reference: str,
        name: str,
        media_type: str = _BYTES,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        listing, folder = service.admission.listing(reference)
        if name not in listing.files:
            raise NotFound(f"{listing.reference} has no file {name!r}")
        self._held = ExitStack()
        opened = service.backend.store.open(folder.key, (folder / name).member)
        super().__init__(self._held.enter_context(opened), headers=headers, media_type=media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._held:
            await super().__call__(scope, receive, send)


def router(service: Service) -> APIRouter:
    api, uploads, limits = api_router("files"), service.uploads, service.limits
    turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def admit(filename: str, size: int) -> None:
        if "/" in filename or not is_plain_path(filename):
            fix = "give a name of up to 200 bytes, without a folder"
            raise InputError("this cannot be a file's name", fix, filename)
        limits.check_upload(size, filename)

    @api.post("/uploads", status_code=201, openapi_extra={"requestBody": _BINARY})
    async def upload_file(request: Request, filename: Filename) -> Upload:
        """Send one file as the body. Its reference can then stand for a file in any job."""
        admit(filename, int(request.headers.get("content-length", 0)))
        with service.backend.store.workspace.folder() as draft:
            with (draft / filename).open("wb") as file:
                pending = bytearray()
                async for chunk in request.stream():
                    pending += chunk
                    limits.check_upload(file.tell() + len(pending), filename)
                    if len(pending) >= _WRITE_BYTES:
                        await run_in_threadpool(file.write, pending)
                        pending.clear()
                file.write(pending)
            return await run_in_threadpool(uploads.keep, draft / filename)

    @api.put("/uploads/{upload_id}", openapi_extra={"requestBody": _BINARY})
    async def upload_piece(
        request: Request,
        upload_id: Annotated[str, Path(pattern=ID_PATTERN, description="It names the transfer.")],
        filename: Filename,
        size: Annotated[int, Query(ge=0, description="The size of the whole file.")],
        offset: Annotated[int, Query(ge=0, description="Where this piece starts.")] = 0,
    ) -> Received:
        """Send up to 16 MB of a file, and learn where to go on. An empty body only asks."""
        admit(filename, size)
        piece = await request.body()
        async with turns.setdefault(upload_id, asyncio.Lock()):
            return await run_in_threadpool(
                uploads.add_piece, upload_id, filename, size, offset, piece
            )

    @api.post("/uploads/models", status_code=201)
    def upload_model(model: ModelFiles) -> Upload:
        """Join uploaded files into a model, such as the folder of an atlas or a system."""
        return uploads.assemble(model.files, model.entry)

    @api.get("/uploads/{upload_id}")
    def get_upload(
        upload_id: str,
        size: Annotated[int, Query(ge=0, description="Refuse now if this would be too large.")] = 0,
    ) -> Upload:
        """Say whether the server has a file already."""
        limits.check_upload(size, upload_id)
        _, manifest = uploads.find(upload_id)
        return Upload(reference=UPLOAD + upload_id.removeprefix(UPLOAD), size=manifest.size_bytes)

    @api.get("/files/{reference}")
    def list_files(reference: str) -> Listing:
        """List the files of `NAME`, `NAME@3`, `job:ID` or `upload:ID`."""
        listing, folder = service.admission.listing(reference)
        manifest = service.backend.store.manifest(folder.key)
        known = manifest.checksums if manifest else {}
        paths = {name: (folder / name).member for name in listing.files}
        return replace(listing, checksums={n: known[p] for n, p in paths.items() if p in known})

    content: dict[int | str, dict[str, Any]] = {200: _BINARY}

    @api.get("/files/{reference}/{path:path}", response_class=FileResponse, responses=content)
    def download_file(reference: str, path: str) -> FileResponse:
        """Download one file of a model or result. `Range` requests work."""
        return StoredFile(service, reference, path, headers={"Content-Disposition": "attachment"})

    @api.get("/downloads/{reference}", response_class=FileResponse, responses=content)
    def download_whole(reference: str) -> Response:
        """Download a model or result as one file, which is a ZIP file if it has several."""
        listing, folder = service.admission.listing(reference)
        if list(listing.files) == [listing.entry]:
            headers = _attachment(listing.entry)
            return StoredFile(service, listing.reference, listing.entry, headers=headers)
        top = listing.reference.replace(":", "-")
        blocks = zipped(service.backend.store, folder, listing.files, top)
        return StreamingResponse(blocks, 200, _attachment(f"{top}.zip"), "application/zip")

    return api


def _attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}
