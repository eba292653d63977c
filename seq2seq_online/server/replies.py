"""The status that each error gets, and ModernMT's envelope, which the page's routes share."""

from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from seq2seq_online import errors


class RequestError(errors.Error):
    """`kind` is for programs, and the message for people. `retry_after` is in seconds."""

    def __init__(self, status: int, kind: str, message: str, retry_after: int = 0) -> None:
        # The message may quote bad input.
        super().__init__(message.encode(errors="backslashreplace").decode())
        self.status, self.kind = status, kind
        self.headers = {"Retry-After": str(retry_after)} if retry_after else {}


def invalid(message: str) -> RequestError:
    return RequestError(400, "Parameter", message)


def not_found(message: str) -> RequestError:
    return RequestError(404, "NotFound", message)


def too_large(message: str) -> RequestError:
    return RequestError(413, "TooLarge", message)


_KINDS: dict[type, tuple[int, str]] = {
    ClientDisconnect: (400, "Disconnected"),
    errors.ConfigError: (400, "Parameter"),
    errors.CorpusError: (400, "File"),
    errors.RefusedError: (400, "Refused"),
    errors.UnknownEditError: (404, "NotFound"),
    errors.ModelError: (409, "Model"),
    errors.StateError: (500, "State"),
    errors.UnavailableError: (502, "Unavailable"),  # after a 503, Weblate waits half an hour
}


def success(data: Any) -> JSONResponse:
    return JSONResponse({"status": 200, "data": data})


def failure(error: RequestError) -> JSONResponse:
    details = {"type": f"{error.kind}Exception", "message": str(error)}
    return JSONResponse({"status": error.status, "error": details}, error.status, error.headers)


async def handle(request: Request, error: Exception) -> Response:
    """In the words of the API that was called, which the guard has noted."""
    reply: Response = request.state.dialect.failure(_explained(error))
    return reply


def _explained(error: Exception) -> RequestError:
    if isinstance(error, RequestError):
        return error
    if isinstance(error, errors.RefusedError) and error.code == "TOO_LONG":
        return too_large(str(error))
    if isinstance(error, HTTPException):  # no such route or method, or a malformed form
        kind = HTTPStatus(error.status_code).phrase.replace(" ", "")
        return RequestError(error.status_code, kind, f"{error.detail}: see docs/server.md.")
    if type(error) in _KINDS:
        return RequestError(*_KINDS[type(error)], str(error))
    return RequestError(500, "Server", f"{type(error).__name__} in the server. See its log.")
