"""Schedules that keep atlases up to date."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import ConfigDict

from topoglot_api.server.service import Service, api_router
from topoglot_storage.records import Schedule, ScheduleRun
from topoglot_tasks.schedule_options import ScheduleOptions
from topoglot_tasks.scheduling import Scheduler


class NewSchedule(ScheduleOptions):
    model_config = ConfigDict(defer_build=False)  # FastAPI needs the validator at once.

    name: str


def router(service: Service) -> APIRouter:
    api, scheduler = api_router("schedules"), Scheduler(service.backend)

    @api.get("/schedules")
    def list_schedules() -> list[Schedule]:
        return scheduler.all()

    @api.post("/schedules", status_code=201)
    def add_schedule(new: NewSchedule) -> Schedule:
        """Add what is new under the prefixes to the atlas `name`, at the times of `cron`."""
        crawl = [service.admission.prefix(prefix) for prefix in new.crawl]
        return scheduler.add(crawl=crawl, **new.model_dump(exclude={"crawl"}))

    @api.get("/schedules/{name}")
    def get_schedule(name: str) -> Schedule:
        return scheduler.get(name)

    @api.get("/schedules/{name}/runs")
    def list_runs(name: str, limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> list[ScheduleRun]:
        """List the outcomes of the schedule's latest slots, newest first."""
        return scheduler.runs(scheduler.get(name).name, limit)

    @api.post("/schedules/{name}/pause")
    def pause_schedule(name: str) -> Schedule:
        return scheduler.pause(name)

    @api.post("/schedules/{name}/resume")
    def resume_schedule(name: str) -> Schedule:
        return scheduler.resume(name)

    @api.post("/schedules/{name}/trigger")
    def trigger_schedule(name: str) -> Schedule:
        """Make the schedule due now."""
        return scheduler.trigger(name)

    @api.delete("/schedules/{name}")
    def remove_schedule(name: str) -> Schedule:
        return scheduler.remove(name)

    return api
