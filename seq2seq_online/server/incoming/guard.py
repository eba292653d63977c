"""What every request passes before a route sees it: its origin, its caller and its size."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seq2seq_online.server import limits
from seq2seq_online.server.incoming.access import Secrets, is_loopback, is_own_account
from seq2seq_online.server.replies import RequestError, failure, too_large
from seq2seq_online.server.store.keys import PREFIX, Key, Keys, needs_servers_key, wrong_key

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
_FOR_MEMORY_KEYS: set[object] = set()
_WITHOUT_KEY = re.compile(r"/|/page/[\w.]+|/health|/webhooks/weblate")  # the last is signed
_UPLOADS = re.compile(r"/memories/[^/]+/(content|glossary)|/editor/(documents|terms/file)")
_LARGE_JSON = "/mtrestservice/customize"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Dialect(NamedTuple):
    """What differs between APIs before a route runs, and after it fails.

    For example, Apertium's reads the key from the query, and sends an error with status 200.
    """

    prefix: str  # of its paths, which then match in any letter case; "" for all other paths
    keys: Callable[[Request], Sequence[str]]  # what the caller may mean as its key, the best first
    failure: Callable[[RequestError], Response]
    has_keyless_clients: bool = False  # some of its connectors cannot send a key


def open_to_memory_keys(endpoint: Endpoint) -> Endpoint:
    """Marks a route that reaches memories only through its `Call`. No other admits such a key."""
    _FOR_MEMORY_KEYS.add(endpoint)
    return endpoint


class Guard:
    """Leaves in `request.state` the `dialect`, a memory's `key`, and whether it `is_stranger`.

    A stranger has no key, and is let in only for where it calls from.
    """

    def __init__(
        self,
        app: ASGIApp,
        secrets: Secrets,
        keys: Keys,
        routes: Sequence[BaseRoute],
        dialects: Sequence[Dialect],
    ) -> None:
        self._dialects = dialects
        self._app, self._secrets, self._keys, self._routes = app, secrets, keys, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        dialect = next(d for d in self._dialects if scope["path"].lower().startswith(d.prefix))
        if dialect.prefix:
            scope["path"] = scope["path"].lower()
        scope["state"] |= {"dialect": dialect, "key": None, "is_stranger": False}
        headers, path = Headers(scope=scope), scope["path"]
        uploads = _UPLOADS.fullmatch(path) and "multipart/" in headers.get("content-type", "")
        most = limits.UPLOAD_BYTES if uploads or path == _LARGE_JSON else limits.BODY_BYTES
        received = 0

        async def counted() -> Message:  # a chunked body declares no length
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, most)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["method"] == "POST":  # which is how ModernMT's SDKs send every call
            scope["method"] = headers.get("x-http-method-override", "POST").upper()
        refuse: Callable[[RequestError], Response] = failure  # which tells a page nothing
        try:
            given = self._key_among(dialect.keys(Request(scope)))
            is_stranger = not given and self._is_let_in(dialect, scope)
            self._check_origin(headers, path, is_stranger)
            refuse = dialect.failure
            if is_stranger:
                scope["state"]["is_stranger"] = True
            elif not _WITHOUT_KEY.fullmatch(path):
                scope["state"]["key"] = self._admit(given, scope)
            _check_size(int(headers.get("content-length", 0)), most)
        except RequestError as error:
            return await refuse(error)(scope, receive, with_headers)
        await self._app(scope, counted, with_headers)

    def _key_among(self, candidates: Sequence[str]) -> str:
        """One that is right, or else any."""
        given = list(filter(None, candidates))
        right = (each for each in given if self._secrets.is_api_key(each) or self._keys.find(each))
        return next(right, given[0] if given else "")

    def _is_let_in(self, dialect: Dialect, scope: Scope) -> bool:
        client = scope["client"]
        return bool(
            dialect.has_keyless_clients and client and self._secrets.admits_keyless(client[0])
        )

    def _check_origin(self, headers: Headers, path: str, is_stranger: bool) -> None:
        host = headers.get("host", "")
        name = re.sub(r":\d+$", "", host).removeprefix("[").removesuffix("]")
        if not self._secrets.api_key and not is_loopback(name):
            message = f"Without an API key, the Host must be localhost or 127.0.0.1, not {host!r}."
            raise RequestError(403, "Forbidden", message)
        own = (None, f"http://{host}", f"https://{host}")
        # A browser sends no Origin for an image or a link. Only a link to the page is welcome.
        embedded = path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        # Over plain HTTP to another machine it does not say even that, and a page may have pointed
        # its own name here. So no browser is a stranger: no page can change how this starts.
        is_browser = headers.get("user-agent", "").startswith("Mozilla/5") or "referer" in headers
        if headers.get("origin") not in own or embedded or (is_stranger and is_browser):
            raise RequestError(403, "Forbidden", "A page from another origin may not call this.")

    def _admit(self, given: str, scope: Scope) -> Key | None:
        if not self._secrets.api_key and not _is_own(scope):
            message = (
                "Without an API key, only the account that started the server may call it. "
                "Start it with a key, in SEQ2SEQ_API_KEY or --api_key_file, and send that key."
            )
            raise RequestError(403, "Forbidden", message)
        # Without a key any word does, but what was once a memory's key must never open them all.
        any_word_does = not self._secrets.api_key and not given.startswith(PREFIX)
        if any_word_does or self._secrets.is_api_key(given):
            return None
        if not (key := self._keys.find(given)):
            raise wrong_key()
        if self._endpoint(scope) not in _FOR_MEMORY_KEYS:
            raise needs_servers_key()
        return key

    def _endpoint(self, scope: Scope) -> object:
        """Of the route that the router will choose."""
        for route in self._routes:
            match, found = route.matches(dict(scope))
            if match == Match.FULL:
                return found.get("endpoint")
        return None


def _is_own(scope: Scope) -> bool:
    """Looked up once a connection, since it takes some milliseconds."""
    known = scope["state"]["connection"]
    if not known.get("is_own") and scope["client"]:
        known["is_own"] = is_own_account(scope["client"], scope["server"])
    return known.get("is_own", False)


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise too_large(f"The request is over the limit of {most // 2**20} MiB. Send it in parts.")
