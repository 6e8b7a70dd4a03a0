"""Taking passwords, tokens and session ids out of URLs."""

import re
from urllib.parse import unquote

# In running text, a URL also ends where a script without spaces starts.
_IN_TEXT = re.compile(r"""://[^\s<>"\u0e00-\u0eff\u2e80-\uffef]+""")
_WHOLE = re.compile(r"([A-Za-z]{1,20}://)(\S{1,2000})")
_SCHEME = re.compile(r"\s*(?:[A-Za-z][A-Za-z0-9+.-]*:)?//")
# People leave "/", "?" and "#" in passwords unescaped, so "name:" without a port goes up to an "@".
_USER = re.compile(r"[^/?#]*@|[^/?#:\[]*:(?!\d*(?:[/?#]|$))[^@]*@")
_PARAMETER = re.compile(r"([?&;#])([^?&;#=/]*)=([^?&;#]*)")
_SECRET_NAME = re.compile(
    r"passw|passcode|passphrase|secret|token|sess|signature|credential|apikey|accesskey|jwt|saml"
    r"|csrf|xsrf|bearer|hmac|auth(?!or(?!i[sz]))|x-amz-|x-goog-"
    r"|(?:^|[^a-z])(?:pass|pwd|pw|pin|otp|sid|sig|code|ticket|nonce|hash|login|e?mail)(?:$|[^a-z])"
    r"|key(?:$|[^a-z]|id)"
)
_RANDOM_VALUE = re.compile(r"(?=[A-Za-z0-9]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{16}|[0-9a-fA-F-]{32}")
_WEB_TOKEN = re.compile(r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")
_LONGEST_VALUE = 500
_DEEPEST = 3  # A parameter may hold a URL, whose parameters may hold one, and so on.


def public_url(url: str) -> str:
    """Return a URL without its user, its password, and parameters that may be secret.

    A parameter goes if its name is like `token`, `key` or `sessionid`, or its value looks random.
    """
    start = match.end() if (match := _SCHEME.match(url)) else 0
    return url[:start] + _cleaned(url[start:], by_value=True)


def without_url_secrets(text: str) -> str:
    """Return a text or an id whose URLs lack users, passwords and parameters with secret names."""
    if whole := _WHOLE.fullmatch(text):
        return whole[1] + _cleaned(whole[2], by_value=False)
    return _IN_TEXT.sub(lambda match: "://" + _cleaned(match[0][3:], by_value=False), text)


def _cleaned(address: str, by_value: bool, depth: int = 0) -> str:
    """Clean what follows the scheme. An address without secrets stays exactly as it is."""
    if "@" in address and (user := _USER.match(address)):
        address = address[user.end() :]
    if "://" in address and depth < _DEEPEST:  # Web archives and proxies put a URL in the path.
        outer, _, inner = address.partition("://")
        address = f"{outer}://{_cleaned(inner, by_value, depth + 1)}"
    if "eyJ" in address:
        address = _WEB_TOKEN.sub("", address)
    if "=" not in address:
        return address

    def kept(match: re.Match[str]) -> str:
        return "" if _is_secret(unquote(match[2]), unquote(match[3]), by_value, depth) else match[0]

    public = _PARAMETER.sub(kept, address)
    if "?" in address and "?" not in public:
        return public.replace("&", "?", 1)
    return public


def _is_secret(name: str, value: str, by_value: bool, depth: int) -> bool:
    if _SECRET_NAME.search(name.lower()):
        return True
    if by_value and (len(value) > _LONGEST_VALUE or _RANDOM_VALUE.search(value)):
        return True
    inner = value.rpartition("://")[2]
    is_nested = "=" in inner or "@" in inner or "%" in inner
    return is_nested and (depth >= _DEEPEST or _cleaned(inner, by_value, depth + 1) != inner)
