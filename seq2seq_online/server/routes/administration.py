"""What only the server's key may do: make and revoke memories' keys, and erase text."""

import base64
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, BeforeValidator, Field

from seq2seq_online.server.incoming.calls import Incoming
from seq2seq_online.server.incoming.fields import Fields, Name, Verbatim, checked
from seq2seq_online.server.replies import RequestError, invalid, success

router = APIRouter(prefix="/memories/{id}")
Ids = Annotated[
    list[Annotated[Verbatim, Field(coerce_numbers_to_str=True)]],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
]


class NewKey(BaseModel):
    name: Name | None = None  # whom it is for


class Erasure(BaseModel):
    id: Ids = []
    document: Ids = []
    all: bool = False


@router.get("/keys")
async def list_keys(call: Incoming, id: str) -> Response:
    return success([key.described() for key in call.server.keys.of(call.memory_with_model(id))])


@router.post("/keys")
async def make_key(call: Incoming, id: str, fields: Fields) -> Response:
    memory, name = call.memory_with_model(id), checked(NewKey, fields).name
    secrets = call.server.secrets
    if not secrets.api_key:
        message = (
            "This server has no key of its own, so any word opens every memory. "
            "Start it with one, in SEQ2SEQ_API_KEY or --api_key_file."
        )
        raise RequestError(403, "Forbidden", message)

    def make() -> dict[str, Any]:
        key, text = call.server.keys.make(memory, name or "")
        shown = key.described() | {"key": text}
        if secrets.webhook:
            secret = base64.b64encode(key.webhook_secret(secrets.webhook)).decode()
            shown["webhook"] = {"path": f"/webhooks/weblate?key_id={key.id}", "secret": secret}
        return shown

    return await call.answer(call.lanes.administration, memory, make)


@router.delete("/keys/{key_id}")
async def revoke_key(call: Incoming, id: str, key_id: str) -> Response:
    memory, revoke = call.memory_with_model(id), call.server.keys.revoke
    return await call.answer(
        call.lanes.administration, memory, lambda: revoke(memory, key_id).described()
    )


@router.post("/erase")
async def erase(call: Incoming, id: str, fields: Fields) -> Response:
    memory, asked, eraser = call.memory_with_model(id), checked(Erasure, fields), call.server.eraser
    if bool(asked.id or asked.document) == asked.all:
        raise invalid("Give either id or document, each one or a list, or else all=true.")
    if asked.all and "." in id:
        raise invalid(f"all=true erases every language pair of a memory. To do so, give {memory}.")

    def erased() -> dict[str, Any]:
        if asked.all:
            return eraser.erase_all(memory).described()
        return eraser.erase(memory, asked.id, asked.document).described()

    return await call.answer(call.lanes.administration, memory, erased)
