"""Logging a browser in and out."""

import re
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from topoglot_api.server.access import COOKIE, SESSION_S
from topoglot_api.server.pages.rendering import render
from topoglot_api.server.service import Service

_OWN_PAGE = re.compile(r"/(overview|jobs|models|translate|reports)(/[\w.@:-]+)?(\?[\w=&]+)?")


def router(service: Service) -> APIRouter:
    pages, access = APIRouter(), service.access

    @pages.get("/login")
    def login_page() -> Response:
        return render("login", refused=False)

    @pages.post("/login")
    async def log_in(request: Request, next: str = "") -> Response:
        form = parse_qs((await request.body()).decode("latin-1"))
        if not access.is_token(form.get("token", [""])[0]):
            return render("login", 401, refused=True)
        response = RedirectResponse(next if _OWN_PAGE.fullmatch(next) else "/jobs", 303)
        secure = request.url.scheme == "https"
        session = await run_in_threadpool(access.new_session)
        response.set_cookie(
            COOKIE, session, SESSION_S, httponly=True, samesite="strict", secure=secure
        )
        return response

    @pages.post("/logout")
    def log_out(request: Request) -> Response:
        access.end_session(request)
        response = Response(status_code=204)
        response.delete_cookie(COOKIE)
        return response

    return pages
