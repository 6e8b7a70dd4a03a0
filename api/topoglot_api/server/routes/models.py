"""Names and their versions."""

import logging

from fastapi import APIRouter

from topoglot.planning import Model
from topoglot_api.server.service import Body, Service, api_router
from topoglot_storage.records import Version
from topoglot_tasks.adoption import adopt

log = logging.getLogger("topoglot.server")


class NewVersion(Body):
    model: Model


def router(service: Service) -> APIRouter:
    api, names = api_router("models"), service.backend.names

    def moved(version: Version) -> Version:
        log.info("%s now means %s.", version.name, version)
        return version

    @api.get("/models")
    def list_models(name: str | None = None) -> list[Version]:
        """List every version of every name, or of one."""
        return names.versions(name)

    @api.get("/models/{reference}")
    def get_model(reference: str) -> Version:
        """Give the version that `NAME` or `NAME@3` means."""
        return names.get(reference)

    @api.put("/models/{reference}")
    def add_model(reference: str, body: NewVersion) -> Version:
        """Make an upload, a job's result or another model the current version of `NAME`."""
        return moved(adopt(service.backend, reference, service.admission.admit(body.model)))

    @api.post("/models/{reference}/promote")
    def promote_model(reference: str) -> Version:
        """Make `NAME@3`, or the newest version of `NAME`, the one that the name means."""
        return moved(names.promote(reference))

    @api.post("/models/{reference}/rollback")
    def roll_back_model(reference: str) -> Version:
        """Make a name mean the version that its current one replaced, from the next request on."""
        return moved(names.rollback(reference))

    @api.delete("/models/{reference}")
    def remove_model(reference: str) -> list[Version]:
        """Forget a version, or a name with all its versions."""
        removed = names.remove(reference)
        log.info("Removed %s.", ", ".join(map(str, removed)))
        return removed

    return api
