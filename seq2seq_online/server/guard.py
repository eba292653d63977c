"""What every request passes before a route sees it: its origin, its caller and its size."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seq2seq_online.server import limits
from seq2seq_online.server.access import Secrets, is_loopback, is_own_account
from seq2seq_online.server.replies import RequestError, failure, too_large

_WITHOUT_KEY = re.compile(r"/|/page/[\w.]+|/health|/webhooks/weblate")  # the last is signed
_UPLOADS = re.compile(r"/memories/\w+/(content|glossary)|/editor/documents")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, secrets: Secrets) -> None:
        self._app, self._secrets = app, secrets

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, path = Headers(scope=scope), scope["path"]
        uploads = _UPLOADS.fullmatch(path) and "multipart/" in headers.get("content-type", "")
        most, received = limits.UPLOAD_BYTES if uploads else limits.BODY_BYTES, 0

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

        try:
            self._check_origin(headers, path)
            if not _WITHOUT_KEY.fullmatch(path):
                self._check_caller(headers, scope)
            _check_size(int(headers.get("content-length", 0)), most)
        except RequestError as error:
            return await failure(error)(scope, receive, with_headers)
        if scope["method"] == "POST":  # which is how ModernMT's SDKs send every call
            scope["method"] = headers.get("x-http-method-override", "POST").upper()
        await self._app(scope, counted, with_headers)

    def _check_origin(self, headers: Headers, path: str) -> None:
        host = headers.get("host", "")
        name = re.sub(r":\d+$", "", host).removeprefix("[").removesuffix("]")
        if not self._secrets.api_key and not is_loopback(name):
            message = f"Without an API key, the Host must be localhost or 127.0.0.1, not {host!r}."
            raise RequestError(403, "Forbidden", message)
        own = (None, f"http://{host}", f"https://{host}")
        # A browser sends no Origin for an image or a link. Only a link to the page is welcome.
        embedded = path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if headers.get("origin") not in own or embedded:
            raise RequestError(403, "Forbidden", "A page from another origin may not call this.")

    def _check_caller(self, headers: Headers, scope: Scope) -> None:
        if not self._secrets.api_key and not _is_own(scope):
            message = (
                "Without an API key, only the account that started the server may call it. "
                "Start it with a key, in SEQ2SEQ_API_KEY or --api_key_file, and send that key."
            )
            raise RequestError(403, "Forbidden", message)
        if not self._secrets.admit(headers):
            message = "The API key is missing or wrong. Send it in the MMT-ApiKey header."
            raise RequestError(401, "Authentication", message)


def _is_own(scope: Scope) -> bool:
    """Looked up once a connection, since it takes some milliseconds."""
    known = scope["state"]["connection"]
    if not known.get("is_own") and scope["client"]:
        known["is_own"] = is_own_account(scope["client"], scope["server"])
    return known.get("is_own", False)


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise too_large(f"The request is over the limit of {most // 2**20} MiB. Send it in parts.")
