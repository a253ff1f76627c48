"""Plain HTTP GETs to addresses from our settings. An address or a token never appears in an error."""

import os
from collections.abc import Callable
from typing import Any

from console.host.files import SMALL_FILE, read, reason, saved_text
from console.model.base import Refusal

Get = Callable[[str, str | None], bytes]  # an address and a token


class BadStatus(Refusal):
    def __init__(self, status: int) -> None:
        super().__init__(f"it answered HTTP {status}")
        self.status = status


class Unreachable(Refusal):
    """No connection could be made, or it broke."""


def token_in(path: str | None) -> str | None:
    if path is None:
        return None
    found = read(os.path.expanduser(path), saved_text, 4096)
    token = (found.value or "").strip()
    if not (token.isascii() and token.isprintable() and token):
        raise Refusal(f"the token file {path} cannot be used: {found.why or 'it holds no token'}")
    return token


def _without_the_address(cause: object) -> str:
    """Only the system's own words are safe to show. Those of other errors may quote the address."""
    if isinstance(cause, OSError) and cause.strerror and "ssl" not in type(cause).__module__:
        return reason(cause)
    return type(cause).__name__


def get(url: str, token: str | None = None, timeout: float = 8) -> bytes:
    """Raises Refusal. No redirect is followed, since the token would go with it."""
    import time
    from http.client import HTTPException
    from urllib.error import HTTPError, URLError
    from urllib.parse import urlsplit
    from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

    class NoRedirects(HTTPRedirectHandler):
        def redirect_request(self, *_: Any, **__: Any) -> None:
            return None

    deadline = time.monotonic() + timeout
    try:
        local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
        opener = build_opener(NoRedirects, ProxyHandler({} if local else None))
        request = Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
        body = b""
        with opener.open(request, timeout=timeout) as reply:
            while chunk := reply.read1(65536):
                body += chunk
                if len(body) > SMALL_FILE:
                    raise Refusal("its answer is too large")
                if time.monotonic() > deadline:
                    raise TimeoutError
        return body
    except HTTPError as error:
        error.close()
        raise BadStatus(error.code) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            raise Refusal(f"it gave no answer within {timeout:g} s") from None
        raise Unreachable(f"it could not be reached ({_without_the_address(cause)})") from None
