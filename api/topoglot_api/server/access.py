"""Who may call: whoever has the token, or a browser that has been shown it."""

import hmac
import secrets

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from topoglot_storage.sessions import Sessions

COOKIE = "topoglot_session"
SESSION_S = 12 * 3600
# Another site cannot add a header without asking first (CORS), and is never told that it may.
_FROM_OUR_PAGE = "x-topoglot-page"


class Access:
    def __init__(self, token: str, sessions: Sessions) -> None:
        self._token, self._sessions = token.encode(), sessions

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.strip().encode(errors="replace"), self._token)

    def new_session(self) -> str:
        """Begin a session, and return the value of its cookie."""
        session = secrets.token_urlsafe(32)
        self._sessions.begin(self._digest(session), SESSION_S)
        return session

    def end_session(self, request: HTTPConnection) -> None:
        self._sessions.end(self._digest(request.cookies.get(COOKIE, "")))

    async def allows(self, request: HTTPConnection) -> bool:
        if header := request.headers.get("authorization"):
            scheme, _, token = header.partition(" ")
            return scheme.lower() == "bearer" and self.is_token(token)
        if request.scope["method"] not in ("GET", "HEAD") and _FROM_OUR_PAGE not in request.headers:
            return False
        if not (session := request.cookies.get(COOKIE)):
            return False
        return await run_in_threadpool(self._sessions.is_live, self._digest(session))

    def _digest(self, session: str) -> str:
        """The digest depends on the token, so changing the token ends every session."""
        return hmac.digest(self._token, session.encode(errors="replace"), "sha256").hex()
