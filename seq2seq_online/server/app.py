"""Puts the routes, the page and the guard together, and serves them on a socket."""

import socket
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles
from uvicorn.protocols.http.h11_impl import H11Protocol

from seq2seq_online.errors import ConfigError, Error
from seq2seq_online.server import replies
from seq2seq_online.server.dialects import (
    apertium,
    modernmt,
    modernmt_glossaries,
    opus_cat,
    weblate,
)
from seq2seq_online.server.incoming.guard import Guard
from seq2seq_online.server.routes import administration, editor, memories, monitoring, terms
from seq2seq_online.server.services import Services

_PAGE = Path(__file__).with_name("page")
_APIS = (modernmt, modernmt_glossaries, weblate, apertium, opus_cat)
_DIALECTS = (apertium.DIALECT, opus_cat.DIALECT, modernmt.DIALECT)  # the last takes any other path
_GRACE_SECONDS = 30  # for clients that have stalled; an edit that has begun is finished anyway


def create_app(services: Services) -> FastAPI:
    if services.keys.all() and not services.secrets.api_key:
        raise ConfigError(
            f"Memories in {services.records.folder} have keys, which protect nothing on a server "
            "that has none. Set SEQ2SEQ_API_KEY, or give --api_key_file."
        )
    app = FastAPI(openapi_url=None, redirect_slashes=False)  # its API pages come from a CDN
    app.state.services, app.state.registry = services, monitoring.registry_of(services)
    for routes in (*_APIS, editor, memories, terms, administration, monitoring):
        app.routes.extend(routes.router.routes)  # one flat table, which the guard reads too
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/")
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    for kind in Error, HTTPException, ClientDisconnect, Exception:  # only the last is logged
        app.add_exception_handler(kind, replies.handle)
    app.add_middleware(
        Guard, secrets=services.secrets, keys=services.keys, routes=app.routes, dialects=_DIALECTS
    )
    app.add_middleware(monitoring.Timing, registry=app.state.registry)
    return app


def bind(host: str, port: int) -> socket.socket:
    """Apart from serving, so that a port in use is reported before a model is loaded."""
    try:
        # asyncio turns off Nagle's 40 ms delay only where the protocol is named, as it is here.
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
        family, kind, protocol, _, address = min(found)  # IPv4, if the name has both
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise ConfigError(
            f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port."
        ) from error
    return bound


def url_of(bound: socket.socket) -> str:
    host, port, *_ = bound.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Connection(H11Protocol):
    """Gives the requests of one connection a dict to share, as `scope["state"]["connection"]`."""

    def __init__(self, app_state: dict[str, Any], **others: Any) -> None:
        super().__init__(app_state=app_state | {"connection": {}}, **others)


def http_server(services: Services) -> uvicorn.Server:
    """Its `run` answers the requests under way at SIGTERM or SIGINT, then passes the signal on."""
    config = uvicorn.Config(
        create_app(services),
        http=_Connection,
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,  # a query holds the customer's text
        proxy_headers=False,
        timeout_keep_alive=75,  # longer than proxies and clients keep an idle connection
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    return uvicorn.Server(config)
