"""Puts the routes, the page and the guard together."""

from pathlib import Path

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from seq2seq_online.errors import ConfigError, Error
from seq2seq_online.server import replies
from seq2seq_online.server.dialects import (
    apertium,
    modernmt,
    modernmt_glossaries,
    opus_cat,
    weblate,
)
from seq2seq_online.server.guard import Guard
from seq2seq_online.server.routes import (
    administration,
    editor,
    memories,
    monitoring,
    terms,
    watched,
)
from seq2seq_online.server.services import Services

_PAGE = Path(__file__).with_name("page")
_APIS = (modernmt, modernmt_glossaries, weblate, apertium, opus_cat)
_DIALECTS = (apertium.DIALECT, opus_cat.DIALECT, modernmt.DIALECT)  # the last takes any other path


def create_app(services: Services) -> FastAPI:
    if services.keys.all() and not services.secrets.api_key:
        raise ConfigError(
            f"Memories in {services.records.folder} have keys, which protect nothing on a server "
            "that has none. Set SEQ2SEQ_API_KEY, or give --api_key_file."
        )
    app = FastAPI(openapi_url=None, redirect_slashes=False)  # its API pages come from a CDN
    app.state.services, app.state.registry = services, monitoring.registry_of(services)
    for routes in (*_APIS, editor, memories, terms, watched, administration, monitoring):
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
