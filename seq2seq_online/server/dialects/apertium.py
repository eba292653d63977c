"""The part of Apertium's API that OmegaT's connector uses, under /apertium or /apertium/MEMORY."""

from urllib.parse import unquote

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from seq2seq_online.server import actions
from seq2seq_online.server.incoming.access import key_in
from seq2seq_online.server.incoming.calls import Incoming
from seq2seq_online.server.incoming.fields import Fields, Text, checked
from seq2seq_online.server.incoming.guard import Dialect, open_to_memory_keys
from seq2seq_online.server.replies import RequestError

router = APIRouter(prefix="/apertium")


class Query(BaseModel):
    q: Text
    langpair: str = Field(pattern=r"^[^|]{1,40}\|[^|]{1,40}$")


@router.api_route("/translate", methods=["GET", "POST"])
@router.api_route("/{memory}/translate", methods=["GET", "POST"])
@open_to_memory_keys
async def apertium_translate(call: Incoming, request: Request, fields: Fields) -> Response:
    query = checked(Query, fields)
    source, target = query.langpair.split("|")
    part = actions.part_for(call, request.path_params.get("memory"), (source, target))
    [[best, *_]] = await actions.translate(call, part, [query.q])
    return _envelope({"translatedText": best.text})


@router.get("/listpairs")
@router.get("/{memory}/listpairs")
@open_to_memory_keys
async def apertium_pairs(call: Incoming, request: Request) -> Response:
    call.part(request.path_params.get("memory"))
    pairs = ([code.replace("-", "_") for code in pair] for pair in call.server.memories.pairs)
    return _envelope([{"sourceLanguage": s, "targetLanguage": t} for s, t in pairs])


def _keys(request: Request) -> list[str]:
    """OmegaT puts the key last and does not escape it, so `+`, `%` and `&` may be its own."""
    spelt = f"&{request.scope['query_string'].decode('latin-1')}".partition("&key=")[2]
    return [spelt, unquote(spelt.partition("&")[0]), key_in(request.headers)]


def _failure(error: RequestError) -> Response:
    """With status 200, or OmegaT would only say that it cannot find the server."""
    return _envelope(None, error.status, str(error))


def _envelope(data: object, status: int = 200, details: str | None = None) -> Response:
    body = {"responseStatus": status, "responseData": data, "responseDetails": details}
    return JSONResponse(body)


DIALECT = Dialect("/apertium/", _keys, _failure)
