"""A request's fields, which clients send in the query, as JSON or as a form."""

import json
import unicodedata
from collections.abc import AsyncIterator, Iterable
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from seq2seq_online.server import limits
from seq2seq_online.server.replies import invalid, too_large

M = TypeVar("M", bound=BaseModel)
_FORMS = ("multipart/form-data", "application/x-www-form-urlencoded")


def composed(text: str) -> str:
    text.encode()  # JSON can spell half a character, which this refuses
    return unicodedata.normalize("NFC", text)  # as training data is


Text = Annotated[str, AfterValidator(composed)]
Name = Annotated[  # a segment's number serves as well as its name
    str, Field(min_length=1, max_length=limits.NAME_CHARACTERS, coerce_numbers_to_str=True)
]
# Not put in NFC, since it must match what a file or a journal holds. A limit makes pydantic
# refuse half a character.
Verbatim = Annotated[str, Field(max_length=2**20)]
Count = Annotated[int, Field(ge=0, lt=2**63)]


class InMemory(BaseModel):
    memory: Name | None = None


def query_of(request: Request) -> dict[str, Any]:
    try:  # Starlette would put U+FFFD for a bad byte, and the model would learn that
        return _unpacked(parse_qsl(request.scope["query_string"].decode(), True, errors="strict"))
    except UnicodeDecodeError:
        raise invalid("The query is not UTF-8.") from None


async def _read(request: Request) -> AsyncIterator[dict[str, Any]]:
    query = query_of(request)
    if request.headers.get("content-type", "").startswith(_FORMS):
        async with request.form(max_files=2) as form:
            yield query | _unpacked(form.multi_items())
    else:
        yield query | json_object(await request.body() or b"{}")


Fields = Annotated[dict[str, Any], Depends(_read)]


def json_object(body: bytes) -> dict[str, Any]:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise invalid(f"The body is not JSON ({error}).") from None
    if not isinstance(found, dict):
        raise invalid("The body must be a JSON object.")
    return found


def checked(model: type[M], fields: dict[str, Any]) -> M:
    try:
        return model.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise invalid(f"{first['loc'][0]}: {first['msg']}.") from None


def check_batch(texts: object) -> None:
    if isinstance(texts, list) and len(texts) > limits.SEGMENTS_A_CALL:
        raise too_large(f"Send at most {limits.SEGMENTS_A_CALL} segments a call, not {len(texts)}.")


def _unpacked(items: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A field that is repeated becomes a list."""
    lists: dict[str, list[Any]] = {}
    for name, value in items:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}
