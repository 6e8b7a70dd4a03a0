"""Who may call: whoever has the token, or a browser that has been shown it."""

import hmac
import time

from starlette.requests import HTTPConnection

COOKIE = "topoglot_session"
SESSION_S = 12 * 3600
# Another site cannot add a header without asking first (CORS), and is never told that it may.
_FROM_OUR_PAGE = "x-topoglot-page"


class Access:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.strip().encode(errors="replace"), self._token)

    def new_session(self) -> str:
        """Return the value of a session cookie. It expires, and does not reveal the token."""
        return self._signed(str(int(time.time()) + SESSION_S))

    def allows(self, request: HTTPConnection) -> bool:
        if header := request.headers.get("authorization"):
            scheme, _, token = header.partition(" ")
            return scheme.lower() == "bearer" and self.is_token(token)
        if request.scope["method"] not in ("GET", "HEAD") and _FROM_OUR_PAGE not in request.headers:
            return False
        session = request.cookies.get(COOKIE, "")
        expiry = session.partition(".")[0]
        genuine = hmac.compare_digest(session.encode(), self._signed(expiry).encode())
        return genuine and int(expiry) > time.time()

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._token, expiry.encode(), 'sha256').hex()}"
